"""What scores outputs: a metric, the user's own function, or a judge."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from burnish.core.results import JudgeCheck
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.usage import Usage


class Pairing(NamedTuple):
    """Two outputs for one row."""

    row: Row
    first: str
    second: str


@dataclass(frozen=True, slots=True)
class Match:
    """A verdict on a pairing."""

    win: float | None  # 1 if the first output is better, 0 if the second, between for a tie; None: unreadable
    consistent: bool = True  # whether the judge named the same output in both orders
    reasons: str = ""
    points: tuple[str, ...] = ()  # what an output must do to meet the requirements


class Scorer(ABC):
    name: str
    labels: tuple[str, ...] = ()  # the answers that are allowed, where they are few
    named_labels: tuple[
        str, ...
    ] = ()  # the same, where a prompt must name them; options' letters need not be
    explains: bool = True  # whether its feedback says more than the right answer does
    first_rows: int = 12  # that a race needs before it drops anyone; graded scores need fewer than 0 or 1
    match_batches: int | None = None  # first batches to score before a bracket; None: the scores decide it
    # A prompt for this kind of task and its rewrite, for an optimizer that needs to see a worked reply.
    sample_rewrite: tuple[str, str] = (
        "Is the writer happy or upset?\n\n{text}",
        "Read the text and decide how its writer feels.\n\nText: {text}\n\n"
        "Answer with one word, happy or upset.",
    )
    checks: tuple[JudgeCheck, ...] = ()  # that it passed before the run

    @abstractmethod
    async def score(self, row: Row, output: str) -> Score: ...

    def instruction(self) -> str | None:
        """The plainest prompt that asks for what this scorer reads, if there is one."""
        return None

    async def matches(self, pairings: Sequence[Pairing], *, explained: bool = False) -> list[Match]:
        """A verdict on each pairing; or none, if this scorer has nothing to add to its scores.

        With `explained`, a further match may follow that holds only reasons.
        """
        return []

    def match_cost(self, pairings: int) -> Usage:
        return Usage()
