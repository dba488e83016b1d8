"""What a judge is asked about one answer, and how its replies become a score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal, NamedTuple

from burnish.core.messages import Image, Message, Messages, Reply, ToolCall, user_message
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.texts import render
from burnish.scoring.judge.replies import read_reasons, read_score, read_yes_or_no
from burnish.scoring.judge.standard import CRITERION, RULE, Standard

Form = Literal["written", "yes_no", "rating"]
"""Reasons and a tag; or, where the model gives token probabilities, one weighed token."""

_ASKS = 3
_REMINDER = "\n\nBe very brief, and do not leave out the closing tag."
_NO_PROBABILITIES = Score(None, None, "The judge gave no token probabilities. See --judge-form.")
_SCALES = {"yes_no": ("No", "Yes"), "rating": tuple("0123456789")}


class Asked(NamedTuple):
    """What the user asked for, before any rewriting."""

    messages: Messages
    follow_ups: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Grader(ABC):
    request: Callable[[Row], Asked]
    standard: Standard = Standard()  # noqa: RUF009 - a tuple cannot change
    form: Form = "written"

    @abstractmethod
    async def ask(self, messages: Messages, **settings: Any) -> Reply:
        """One reply of the judge's model. The arguments are those of `BoundModel.ask`."""

    async def score(self, row: Row, output: str) -> Score:
        """The mean of the overall quality and each criterion. A rule is a guard, so it is no part of that."""
        overall = await self.quality(row, output)
        score = await self.with_checklist(overall, row, output)
        if score.value is None:
            return score
        criteria = [value for _, value in score.criteria[: len(self.standard.criteria)]]
        return replace(score, value=fmean([score.value, *criteria]))

    async def with_checklist(self, score: Score, row: Row, output: str) -> Score:
        """`score` with each criterion and rule added. If one of them cannot be read, the answer is unscored.

        Each is asked alone, since a judge of overall quality forgives a broken rule in a pleasing answer.
        """
        if score.value is None:
            return score
        criteria, rules = self.standard.criteria, self.standard.rules
        # In turn, so that a provider finds the start of each request in its cache.
        scored = [await self.quality(row, output, criterion) for criterion in criteria]
        kept = [await self._keeps(row, output, rule) for rule in rules]
        names = [f"{CRITERION} {each!r}" for each in criteria] + [f"{RULE} {each!r}" for each in rules]
        values = []
        for name, each in zip(names, scored + kept, strict=True):
            if each.value is None:
                return replace(score, value=None, feedback=f"For the {name}: {each.feedback}")
            values.append((name, each.value))

        remarks = [
            f"It breaks the rule: {rule}. {each.feedback}"
            for rule, each in zip(rules, kept, strict=True)
            if not each.value
        ]
        remarks.append(score.feedback)
        remarks += [
            f"{criterion}: {100 * (each.value or 0):.0f} of 100. {each.feedback}"
            for criterion, each in zip(criteria, scored, strict=True)
        ]
        feedback = " ".join(remark.strip() for remark in remarks if remark)
        return replace(score, feedback=feedback, criteria=(*score.criteria, *values))

    async def quality(self, row: Row, output: str, criterion: str | None = None) -> Score:
        """How good the answer is overall, or in one respect."""
        if not output.strip():
            return Score(0.0, None, "The answer is empty.")
        asked = self._text("criterion" if criterion else "score", row, answer=output, criterion=criterion)
        if self.form == "written":
            value, text = await self._read(asked, read_score)
            return Score(value, output, read_reasons(text) if value is not None else _unreadable(text))
        weights = await self._weigh(asked, _SCALES[self.form])
        return Score(_expectation(weights), output) if weights else _NO_PROBABILITIES

    def preview(self, row: Row, output: str) -> Messages:
        """What the judge is asked first."""
        return self._text("score", row, answer=output)

    async def weigh(self, row: Row, output: str) -> Sequence[float] | None:
        """The log-probability of each step of this form's scale, worst first."""
        return await self._weigh(self.preview(row, output), _SCALES[self.form])

    async def _keeps(self, row: Row, output: str, rule: str) -> Score:
        asked = self._text("rule", row, answer=output, rule=rule)
        if self.form == "written":
            kept, text = await self._read(asked, read_yes_or_no)
            if kept is None:
                return Score(None, output, _unreadable(text))
            return Score(float(kept), output, read_reasons(text))
        weights = await self._weigh(asked, _SCALES["yes_no"])
        if not weights:
            return _NO_PROBABILITIES
        unbroken, broken = weights  # this form asks whether it breaks the rule
        return Score(float(unbroken > broken), output)

    def _text(self, name: str, row: Row, **answers: Any) -> Messages:
        request, follow_ups = self.request(row)
        text = render(
            __package__,
            name,
            form=self.form,
            standard=self.standard,
            request=[(message.role, as_words(message)) for message in request],
            follow_ups=follow_ups,
            reference=row.target,
            comment=row.comment,
            **answers,
        )
        return (user_message(text, [image for message in request for image in message.images]),)

    async def _weigh(self, asked: Messages, options: tuple[str, ...]) -> Sequence[float] | None:
        return (await self.ask(asked, options=options, max_tokens=1, temperature=0.0)).logprobs

    async def _read[Value](
        self, asked: Messages, read: Callable[[str], Value | None]
    ) -> tuple[Value | None, str]:
        """Ask again while the reply is unreadable, with a reminder, since a repeat may get the same reply."""
        reminded = (user_message(as_words(asked[0]) + _REMINDER, asked[0].images),)
        for attempt in range(_ASKS):
            reply = await self.ask(reminded if attempt else asked, index=attempt)
            if not reply.answered:
                break
            if (value := read(reply.text)) is not None:
                return value, reply.text
        return None, reply.text


def as_words(message: Message) -> str:
    """All that a message holds. An image stands as its marker."""
    words = []
    for part in message.parts:
        if isinstance(part, Image):
            words.append(part.marker)
        elif isinstance(part, ToolCall):
            words.append(f"\n{part.name}({part.arguments})")
        else:
            words.append(part if isinstance(part, str) else part.text)
    return "".join(words)


def _expectation(logprobs: Sequence[float]) -> float:
    weights = [math.exp(value - max(logprobs)) for value in logprobs]
    return sum(step * weight for step, weight in enumerate(weights)) / sum(weights) / (len(weights) - 1)


def _unreadable(text: str) -> str:
    return f"The judge gave no score: {text[:120]!r}"
