"""A model that scores one answer, or compares two, against the user's original request."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from burnish.core.concurrent import gather
from burnish.core.messages import Message, Messages
from burnish.core.results import JudgeCheck
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.texts import render
from burnish.core.usage import Usage
from burnish.runtime.model import BoundModel, ModelConfig
from burnish.scoring.judge.replies import read_points, read_reasons, read_score, read_verdict, read_yes_or_no
from burnish.scoring.metrics import JUDGE
from burnish.scoring.scorer import Match, Pairing, Scorer

Form = Literal["written", "yes_no", "rating"]
"""Reasons and a tag; or, where the model gives token probabilities, one weighed token."""


_ASKS = 3
_HARD = re.compile(r"\b(?:never|must)\b", re.IGNORECASE)
_BRIEF_TOKENS, _REASONS_TOKENS = 150, 100
_LEVEL = 0.05  # log-odds; two orders that differ by less are a tie
_SCALES = {"yes_no": ("No", "Yes"), "rating": tuple("0123456789")}
_SHARE = {"A": 1.0, "T": 0.5, "B": 0.0}


class Asked(NamedTuple):
    """What the user asked for, before any rewriting."""

    messages: Messages
    follow_ups: tuple[str, ...] = ()


class Lengths(NamedTuple):
    """The usual tokens of a task's request and of one answer."""

    request: int = 0
    answer: int = 0


@cache
def hard_rules(requirements: str | None) -> tuple[str, ...]:
    """The sentences of the requirements that say "never" or "must"."""
    sentences = re.split(r"(?<=[.!;])\s+|\n", requirements or "")
    return tuple(sentence.strip(" .;-*") for sentence in sentences if _HARD.search(sentence))


def judging_cost(config: ModelConfig, lengths: Lengths, answers: int, form: Form | None = None) -> Usage:
    """About what one call costs that reads so many answers. Before its check, a judge's form is a guess."""
    writes = form == "written" if form else not config.backend.embedded
    read = _BRIEF_TOKENS + lengths.request + answers * lengths.answer
    return config.call_cost(read, _REASONS_TOKENS) if writes else config.backend.call_cost(read, 1)


@dataclass
class Judge(Scorer):
    model: BoundModel
    request: Callable[[Row], Asked]
    requirements: str | None = None
    rubric: str | None = None
    form: Form = "written"
    lengths: Lengths = Lengths()  # noqa: RUF009 - a tuple cannot change
    checks: tuple[JudgeCheck, ...] = ()

    name = JUDGE
    rule = "A judge scores it from 0 to 100, against the original request."
    has_answers = False
    first_rows = 6
    match_batches = 2
    sample_rewrite = (
        "Help me out with this one.\n\n{text}",
        "Read the request with care, and give a clear answer that does exactly what it asks.\n\n"
        "Request: {text}",
    )

    def cost(self, calls: int, answers: int = 2) -> Usage:
        """About what so many calls cost, each of which reads so many answers."""
        return judging_cost(self.model.measured, self.lengths, answers, self.form) * calls

    def match_cost(self, pairings: int) -> Usage:
        return self.cost(2 * pairings)

    async def matches(self, pairings: Sequence[Pairing], *, explained: bool = False) -> list[Match]:
        with self.model.meter.batch(self.cost(2 * len(pairings) + explained)):
            matches = await gather(lambda pairing: self.compare(*pairing), pairings)
            if explained and self.form != "written":  # these verdicts came without reasons
                matches += await self._explain_one(pairings, matches)
        return matches

    async def score(self, row: Row, output: str) -> Score:
        score, rules = await self.quality(row, output), hard_rules(self.requirements)
        if not rules or score.value is None:
            return score
        # Each is asked alone, since a judge of overall quality forgives a broken rule in a pleasing answer.
        kept = zip(rules, await gather(lambda rule: self._keeps(row, output, rule), rules), strict=True)
        criteria = {rule: float(verdict) for rule, verdict in kept if verdict is not None}
        broken = [f"It breaks the rule: {rule}." for rule, value in criteria.items() if not value]
        return replace(
            score,
            feedback=" ".join([*broken, score.feedback]).strip(),
            criteria=tuple((f"rule {rule!r}", value) for rule, value in criteria.items()),
        )

    async def quality(self, row: Row, output: str) -> Score:
        if not output.strip():
            return Score(0.0, None, "The answer is empty.")
        if self.form == "written":
            value, text = await self._read(self._text("score", row, answer=output), read_score)
            return Score(value, output, read_reasons(text) if value is not None else _unreadable(text))
        weights = await self.weigh(row, output)
        if weights is None:
            return Score(None, output, "The judge gave no probabilities.")
        return Score(_expectation(weights), output)

    async def weigh(self, row: Row, output: str) -> Sequence[float] | None:
        """The log-probability of each step of this form's scale, worst first."""
        return await self._weigh(self._text("score", row, answer=output), _SCALES[self.form])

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

    async def _keeps(self, row: Row, output: str, rule: str) -> bool | None:
        asked = self._text("rule", row, answer=output, rule=rule)
        if self.form == "written":
            return read_yes_or_no((await self.model.ask(asked)).text)
        weights = await self._weigh(asked, _SCALES["yes_no"])
        return weights[1] > weights[0] if weights else None

    def _text(self, name: str, row: Row, **answers: Any) -> Messages:
        request, follow_ups = self.request(row)
        text = render(
            __name__,
            name,
            form=self.form,
            requirements=self.requirements,
            rubric=self.rubric,
            request=request,
            follow_ups=follow_ups,
            reference=row.target,
            **answers,
        )
        return (Message("user", text),)

    async def _weigh(self, asked: Messages, options: tuple[str, ...]) -> Sequence[float] | None:
        return (await self.model.ask(asked, options=options, max_tokens=1, temperature=0.0)).logprobs

    async def _read[Value](
        self, asked: Messages, read: Callable[[str], Value | None]
    ) -> tuple[Value | None, str]:
        """Ask again while the reply is unreadable, with a reminder, since a repeat may get the same reply."""
        for attempt in range(_ASKS):
            reminder = "\n\nBe very brief, and do not leave out the closing tag." if attempt else ""
            reply = await self.model.ask((Message("user", asked[0].text + reminder),), index=attempt)
            if not reply.answered:
                break
            if (value := read(reply.text)) is not None:
                return value, reply.text
        return None, reply.text


def _expectation(logprobs: Sequence[float]) -> float:
    weights = [math.exp(value - max(logprobs)) for value in logprobs]
    return sum(step * weight for step, weight in enumerate(weights)) / sum(weights) / (len(weights) - 1)


def _unreadable(text: str) -> str:
    return f"The judge gave no score: {text[:120]!r}"
