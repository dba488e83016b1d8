"""What scores outputs: a metric, the user's own function, or a judge."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from burnish.core.messages import Status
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
    """Only `name` and `score` are needed. The rest tells a search and the guards about the task."""

    name: str
    rule: str = ""  # how a reply is scored, in a sentence for the optimizer
    labels: tuple[str, ...] = ()  # the answers that are allowed, where they are few
    named_labels: tuple[str, ...] = ()  # those of them that a prompt should list: "billing", but not "B"
    averaged_by_label: bool = False  # whether the task's score is the mean F1 over labels, and not over rows
    has_answers: bool = True  # whether a row has one right answer, which a reply could give alone
    explains: bool = True  # whether its feedback says more than the right answer does
    scores_keys: bool = False  # whether the right answers decide which keys a JSON reply should have
    failures: tuple[Status, ...] = ("too_long", "filtered", "refused")  # replies that score 0 unread
    first_rows: int = 12  # the rows that a race starts on; finer scores than right or wrong need fewer
    # Where matches decide a bracket, the scores only seed it, and so many first batches of rows will do.
    match_batches: int | None = None
    # A prompt for this kind of task and its rewrite, for an optimizer that needs to see a worked reply.
    sample_rewrite: tuple[str, str] = (
        "Is the writer happy or upset?\n\n{text}",
        "Read the text and decide how its writer feels.\n\nText: {text}\n\n"
        "Answer with one word, happy or upset.",
    )
    checks: tuple[JudgeCheck, ...] = ()  # that it passed before the run

    @abstractmethod
    async def score(self, row: Row, output: str) -> Score: ...

    def label_of(self, row: Row) -> str | None:
        """The row's right label, if this scorer sorts rows into labels."""
        return None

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
