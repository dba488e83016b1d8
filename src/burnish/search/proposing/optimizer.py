"""Writes requests to the optimizer, and sends them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from burnish.core.concurrent import gather
from burnish.core.messages import Message, Messages, Reply
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.texts import is_chinese, literal, quoted, render, render_source, sources_in
from burnish.core.usage import Usage
from burnish.evaluation.evaluator import Evaluator
from burnish.providers.backend import estimate_tokens
from burnish.runtime.model import LONG_REASONING, BoundModel, ModelConfig
from burnish.search.proposing.vetting import GAP
from burnish.task.chat import SYSTEM, USER, is_turn, with_headings

_EVIDENCE_SHARES = (1.0, 0.5, 0.2, 0.0)  # how much is sent, as the optimizer finds requests too long
_EXAMPLE_CHARACTERS, _WHOLE_CHARACTERS = 600, 20_000
_FREE_REPLY_TOKENS = 150
_UNMEASURED_SHARE, _MOST_FOR_WRITING = 0.25, 0.9  # of what is left of the budget
_JINJA_VALUE, _JINJA_TAG = re.compile(r"\{\{.*?\}\}"), re.compile(r"\{[%#].*?[%#]\}")
_SAMPLE_PLACEHOLDER = re.compile(r"\n\n.*\{text\}\n*")


class MetaPrompt(NamedTuple):
    """The file `name`.txt in the `prompts` folder of a method's package."""

    package: str
    name: str


class Example(NamedTuple):
    """A search row as the optimizer sees it, perhaps with what a prompt made of it."""

    row: Row
    output: str | None = None
    feedback: str = ""
    score: float | None = None


class Ask(NamedTuple):
    text: str | MetaPrompt
    prompts: Prompts
    part: str  # the name of the one that it concerns
    values: Mapping[str, Any]
    times: int = 1
    wants_prompt: bool = True
    pattern: str | None = None  # for a reply that is not a prompt, where the model can be held to one
    longest: int | None = None  # tokens, beyond which the reply cannot be what was asked for


class _Request(NamedTuple):
    messages: Messages
    draws: range
    settings: dict[str, Any]


def prompt_tokens(prompts: Prompts) -> int:
    """About how long all these texts are."""
    return estimate_tokens(tuple(Message("user", text) for text in prompts.values() if text))


def proposal_cost(optimizer: ModelConfig, prompts: Prompts) -> Usage:
    """About what it costs to have these prompts rewritten once."""
    length = prompt_tokens(prompts)
    return optimizer.call_cost(300 + 2 * length, _rewrite_tokens(prompts))


def _rewrite_tokens(prompts: Prompts) -> int:
    return 60 + 2 * prompt_tokens(prompts)


@lru_cache(maxsize=32)
def fixed_wording(text: str | MetaPrompt) -> str:
    """Our own words, in a method's meta-prompts and the shared pieces, with a `GAP` for each value."""
    own = sources_in(text.package) if isinstance(text, MetaPrompt) else [text]
    source = "\n".join([*own, *sources_in(__package__)])
    return _JINJA_TAG.sub(" ", _JINJA_VALUE.sub(GAP, source))


class Optimizer:
    def __init__(self, model: BoundModel, evaluator: Evaluator) -> None:
        task = self.task = evaluator.task
        self.model = model
        self._evaluator = evaluator
        self._coached = model.backend.constrains
        self._chinese = is_chinese("".join(task.prompts.values()) or task.rows[0].input)
        self._shortened = 0  # a place in _EVIDENCE_SHARES
        self._drawn: Counter[Messages] = Counter()

    @property
    def is_coached(self) -> bool:
        return self._coached

    def coach(self) -> None:
        """From now on, open each request for a prompt with a worked reply."""
        self._coached = True

    def cost(self, prompts: Prompts) -> Usage:
        return proposal_cost(self.model.measured, prompts)

    def first_calls(self, prompts: Prompts) -> float:
        """How many rewrites may be asked for while it is not known how long the model reasons."""
        config = self.model.measured
        if config.reply_tokens is not None or not config.backend.remote:
            return math.inf
        dear = proposal_cost(replace(config, reasoning_tokens=LONG_REASONING), prompts)
        at_risk = dear - self.cost(prompts)
        return max(1, (self.model.meter.left * _UNMEASURED_SHARE).fits(at_risk))

    def affordable(self, prompts: Prompts, wanted: int) -> int:
        """As many rewrites as are wanted, unless they would leave too little of the budget to score them."""
        fitting = self.model.meter.left.fits(self.cost(prompts))
        if wanted <= fitting * _MOST_FOR_WRITING:
            return wanted
        return min(wanted, max(1, int(fitting / 2)))

    async def ask(self, asks: Sequence[Ask]) -> list[list[Reply]]:
        """Each ask's replies. Asking the same again draws anew."""
        while True:
            calls = [self._write(ask) for ask in asks]
            expected = sum(map(self._expected_cost, asks, calls, strict=True), Usage())
            with self.model.meter.batch(expected):
                replies = await gather(self._send, calls)
            too_long = any(batch[0].status == "too_long" for batch in replies)
            if not too_long or self._shortened + 1 == len(_EVIDENCE_SHARES):
                return replies
            self._shortened += 1

    def _expected_cost(self, ask: Ask, call: _Request) -> Usage:
        written = _rewrite_tokens(ask.prompts) if ask.wants_prompt else _FREE_REPLY_TOKENS
        return self.model.measured.call_cost(estimate_tokens(call.messages), written) * ask.times

    def _write(self, ask: Ask) -> _Request:
        values = self._values(ask)
        if isinstance(ask.text, MetaPrompt):
            request = render((ask.text.package, __package__), ask.text.name, chinese=self._chinese, **values)
        else:
            request = render_source(__package__, ask.text, **values)
        messages: Messages = (Message("user", request),)
        pattern = ask.pattern if self.model.backend.constrains else None
        if ask.wants_prompt and self._coached:
            messages = self._worked_reply(values["placeholders"]) + messages
        if ask.wants_prompt and self.model.backend.constrains:
            pattern = _reply_pattern(values["prompt"], values["placeholders"])
        first = self._drawn[messages]
        self._drawn[messages] += ask.times
        settings: dict[str, Any] = {"pattern": pattern}
        config = self.model.config
        if ask.longest and self.model.backend.embedded and config.default_cap and not config.reasoning:
            # On a CPU, a model that runs on would take many minutes to reach the usual cap.
            settings |= {"max_tokens": ask.longest, "reasoning": "none"}
        return _Request(messages, range(first, first + ask.times), settings)

    def _values(self, ask: Ask) -> dict[str, Any]:
        """What a meta-prompt can use."""
        text, share = ask.prompts[ask.part], _EVIDENCE_SHARES[self._shortened]
        is_message = ask.part in (SYSTEM, USER) and not self.task.settings.has_program
        others = {name: each for name, each in ask.prompts.items() if name != ask.part and not is_turn(name)}
        return {
            "settings": self.task.settings,
            "scorer": self._evaluator.scorer,
            "layout_rule": self._evaluator.program.layout_rule,
            "prompt": text,
            "part": ask.part,
            "is_message": is_message,
            "has_program": self.task.settings.has_program,
            "other": ask.prompts[USER if ask.part == SYSTEM else SYSTEM]
            if is_message
            else with_headings(others.items()),
            "others": others,
            "bare_tools": self.task.definitions.bare_tools,
            "bare_schema": self.task.definitions.bare_schema,
            "editable": self.task.editable,
            "earlier_turns": self.task.earlier_turns,
            "original": self.task.prompts.get(ask.part, ""),
            "placeholders": list(dict.fromkeys(slot.spelling for slot in self.task.template.names(text))),
            "locks": [passage for passage in self.task.settings.lock if passage in text],
            "fewer": lambda items: items[: math.ceil(len(items) * share)],
            "clip": lambda text: _clipped(text, int(_EXAMPLE_CHARACTERS * share)),
            "whole": lambda text, most=_WHOLE_CHARACTERS: _clipped(
                text, max(int(most * share), _EXAMPLE_CHARACTERS)
            ),
            **ask.values,
        }

    def _worked_reply(self, placeholders: Sequence[str]) -> Messages:
        before, after = self._evaluator.scorer.sample_rewrite
        if not placeholders:
            before, after = (_SAMPLE_PLACEHOLDER.sub(" ", text).strip() for text in (before, after))
        asked = render(__package__, "coach_ask", before=before, placeholders=placeholders)
        return Message("user", asked), Message("assistant", f"<prompt>\n{after}\n</prompt>")

    async def _send(self, call: _Request) -> list[Reply]:
        return [
            stored.reply for stored in await self.model.sample(call.messages, call.draws, **call.settings)
        ]


def _clipped(text: str, most: int) -> str:
    if len(text) > most:
        text = f"{text[: most * 2 // 3]} [...] {text[len(text) - most // 3 :]}"
    return quoted(text)


def _reply_pattern(text: str, placeholders: Sequence[str]) -> str:
    """A reply in tags that has each placeholder, and no brace or tag unless the prompt has them."""
    rest = re.sub("|".join(map(re.escape, placeholders)), "", text)
    banned = "".join(character for character in "<{}" if character not in rest)
    # Unbounded, because a counted repeat takes the engine most of a minute to compile.
    free = f"[^{banned}]*" if banned else r"[\s\S]*"
    return f"<prompt>\n{free.join(['', *map(literal, placeholders), ''])}</prompt>"
