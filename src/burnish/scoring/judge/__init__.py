"""A model that scores one answer, or compares two, against the user's original request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from burnish.core.concurrent import gather
from burnish.core.messages import Messages, Reply
from burnish.core.results import JudgeCheck
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.runtime.model import BoundModel, ModelConfig
from burnish.scoring.judge.grader import Asked, Form, Grader
from burnish.scoring.judge.replies import read_points, read_reasons, read_verdict
from burnish.scoring.judge.standard import Standard
from burnish.scoring.metrics import JUDGE
from burnish.scoring.scorer import Match, Pairing, Scorer

__all__ = ["REASONS_TOKENS", "Asked", "Form", "Judge", "Lengths", "first_form", "judging_cost"]

_BRIEF_TOKENS, REASONS_TOKENS = 150, 100
_LEVEL = 0.05  # log-odds; two orders that differ by less are a tie
_SHARE = {"A": 1.0, "T": 0.5, "B": 0.0}


class Lengths(NamedTuple):
    """The usual tokens of a task's request and of one answer."""

    request: int = 0
    answer: int = 0


def first_form(config: ModelConfig, chosen: Form | Literal["token"] | None) -> Form:
    """The form that a judge is tried in. An embedded model writes slowly, so it is weighed."""
    if chosen is None:
        return "yes_no" if config.backend.embedded else "written"
    return "yes_no" if chosen == "token" else chosen


def judging_cost(
    config: ModelConfig, form: Form, standard: Standard, lengths: Lengths, answers: int
) -> Usage:
    """About what one call costs that reads so many answers."""
    wanted = f"{standard.requirements or ''}{standard.rubric or ''}{standard.describe()}"
    read = _BRIEF_TOKENS + len(wanted) // 4 + lengths.request + answers * lengths.answer
    return config.call_cost(read, REASONS_TOKENS) if form == "written" else config.backend.call_cost(read, 1)


@dataclass(kw_only=True)
class Judge(Grader, Scorer):
    model: BoundModel
    lengths: Lengths = Lengths()  # noqa: RUF009 - a tuple cannot change
    checks: tuple[JudgeCheck, ...] = ()

    name = JUDGE
    has_answers = False
    first_rows = 6
    match_batches = 2
    sample_rewrite = (
        "Help me out with this one.\n\n{text}",
        "Read the request with care, and give a clear answer that does exactly what it asks.\n\n"
        "Request: {text}",
    )

    def __post_init__(self) -> None:
        self.rule = (
            f"A judge scores it from 0 to 100, against the original request.{self.standard.describe()}"
        )

    async def ask(self, messages: Messages, **settings: Any) -> Reply:
        return await self.model.ask(messages, **settings)

    def cost(self, calls: int, answers: int = 2) -> Usage:
        """About what so many calls cost, each of which reads so many answers."""
        return judging_cost(self.model.measured, self.form, self.standard, self.lengths, answers) * calls

    def score_cost(self) -> Usage:
        return self.cost(1 + self.standard.further_calls, answers=1)

    def match_cost(self, pairings: int) -> Usage:
        return self.cost(2 * pairings)

    async def matches(self, pairings: Sequence[Pairing], *, explained: bool = False) -> list[Match]:
        with self.model.meter.batch(self.cost(2 * len(pairings) + explained)):
            matches = await gather(lambda pairing: self.compare(*pairing), pairings)
            if explained and self.form != "written":  # these verdicts came without reasons
                matches += await self._explain_one(pairings, matches)
        return matches

    async def compare(self, row: Row, first: str, second: str) -> Match:
        """Judge the pair in both orders, so that a liking for one position cancels."""
        if first == second:
            return Match(0.5)
        orders = [
            self._text("compare", row, a=first, b=second),
            self._text("compare", row, a=second, b=first),
        ]
        if self.form != "written":
            ahead, behind = await gather(lambda order: self._weigh(order, ("A", "B")), orders)
            if ahead is None or behind is None:
                return Match(None)
            odds, swapped = ahead[0] - ahead[1], behind[0] - behind[1]
            return Match(0.5 if abs(odds - swapped) < _LEVEL else float(odds > swapped), odds * swapped < 0)
        (verdict, text), (other, _) = await gather(lambda order: self._read(order, read_verdict), orders)
        if verdict is None or other is None:
            return Match(None)
        shares = _SHARE[verdict], 1 - _SHARE[other]
        return Match(sum(shares) / 2, shares[0] == shares[1], read_reasons(text), read_points(text))

    async def _explain_one(self, pairings: Sequence[Pairing], matches: Sequence[Match]) -> list[Match]:
        """Reasons for the first match that was decided. They do not count as a verdict."""
        for (row, first, second), match in zip(pairings, matches, strict=True):
            if match.win not in (0, 1):
                continue
            winner, loser = (first, second) if match.win else (second, first)
            asked = self._text("explain", row, a=winner, b=loser)
            reply = await self.model.ask(asked, max_tokens=min(self.model.config.max_tokens, 80))
            reasons = read_reasons(reply.text) if reply.answered else ""
            return [Match(None, True, reasons, read_points(reply.text))]
        return []
