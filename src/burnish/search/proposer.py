"""Asks the optimizer for rewrites until enough of them are sound."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from burnish.core.errors import OutOfBudget
from burnish.core.events import Notice
from burnish.core.messages import Reply
from burnish.core.prompts import Prompts
from burnish.search.candidate import Candidate
from burnish.search.pool import Pool
from burnish.search.procedure import Procedure
from burnish.search.proposing.edits import Edit, apply_edits, as_text, by_prompt, read_edits
from burnish.search.proposing.optimizer import Ask, MetaPrompt, Optimizer, fixed_wording
from burnish.search.proposing.vetting import CUT_OFF, REPEAT, Rejected, Vetting, read_proposal

_SENTENCE = r"[^\n.]+\."
_LONGEST_LINE = 60  # words
_TOKENS_A_WORD, _PROSE_TOKENS = 2, 50  # of a reply with edits, at most
_TAGGED = re.compile(r"<(?:add|old|prompt)>|<add to=")
_ATTEMPTS = 3  # at one round's proposals


class SmallQuestion(NamedTuple):
    """A small question, whose answer becomes a line of a prompt."""

    values: Mapping[str, Any]  # for the request
    part: str  # the name of the prompt that gets the line
    prefix: str = ""


class Proposer:
    def __init__(
        self, optimizer: Optimizer, pool: Pool, vetting: Vetting, procedure: Procedure, rng: random.Random
    ) -> None:
        self.sound = self.unsound = 0  # proposals so far
        self._optimizer = optimizer
        self._pool = pool
        self._vetting = vetting
        self._procedure = procedure
        self._random = rng
        self._editable = optimizer.task.editable

    async def think(self, text: str | MetaPrompt, about: Prompts, values: Mapping[str, Any]) -> str:
        [[reply]] = await self._ask_freely([Ask(text, about, self._editable[0], values, wants_prompt=False)])
        return reply.text.strip() if reply.answered else ""

    async def draft(
        self,
        text: str | MetaPrompt,
        count: int,
        base: Prompts,
        parents: Sequence[Candidate],
        values: Mapping[str, Any],
        nonce: bool = False,
    ) -> list[Prompts]:
        """Up to `count` sound rewrites of `base`. The unsound are recorded, and asked for again."""
        self._vetting.showing(example.row for example in values["examples"])
        self._vetting.asking(fixed_wording(text))
        drafts: list[Prompts] = []
        count = self._optimizer.affordable(base, count)
        trial = self._trial_size(count)
        if (safe := self._optimizer.first_calls(base)) < count:
            trial = int(min(trial or count, safe))
        for attempt in range(_ATTEMPTS + bool(trial)):
            wanted = trial if trial and not attempt else count - len(drafts)
            asks = [
                Ask(text, base, part, {**values, "nonce": f"{self._random.getrandbits(32):08x}"}, times)
                for part, times in self._divide(wanted, singly=nonce)
            ]
            try:
                batches = await self._optimizer.ask(asks)
            except OutOfBudget:
                if attempt:
                    break
                raise
            faults: Counter[str] = Counter()
            for ask, replies in zip(asks, batches, strict=True):
                for reply in replies:
                    if fault := self._take(reply, ask, parents, drafts):
                        faults[fault] += 1
            if faults[CUT_OFF] * 2 > count:
                self._tell("Most proposals were cut off. Raise the optimizer's max_tokens in a task file.")
            if trial and not attempt:  # only now is it known what a rewrite costs
                count = trial + self._optimizer.affordable(base, count - trial)
            if len(drafts) >= count * self._procedure.enough_proposals:
                break
            if faults[REPEAT] < faults.total():
                self._optimizer.coach()
        if not drafts and faults:
            self._tell(f"A round had no usable proposal. The commonest cause: {faults.most_common(1)[0][0]}.")
        return drafts

    async def edit(
        self,
        text: MetaPrompt,
        count: int,
        base: Prompts,
        part: str,
        parent: Candidate,
        values: Mapping[str, Any],
    ) -> tuple[list[Prompts], str]:
        """Ask for `count` sets of edits, of `values["most_words"]` words at most.

        They are for the prompt named `part`, unless they name or quote another.
        Gives the sound results, and the first reply's reasoning.
        """
        longest = _TOKENS_A_WORD * (values["most_words"] + len(base[part].split())) + _PROSE_TOKENS
        ask = Ask(text, base, part, values, count, wants_prompt=False, longest=longest)
        [replies] = await self._ask_freely([ask])
        drafts: list[Prompts] = []
        for reply in replies:
            edits = read_edits(reply.text) if reply.status == "ok" else []  # half of the edits may mislead
            self._take(reply, ask, [parent], drafts, edits)
        return drafts, _TAGGED.split(replies[0].text, maxsplit=1)[0].strip() if replies[0].answered else ""

    async def add_lines(
        self,
        text: MetaPrompt,
        base: Prompts,
        parent: Candidate,
        questions: Sequence[SmallQuestion],
    ) -> list[Prompts]:
        """Ask each small question for one sentence, and add them all to `base`."""
        asks = [
            Ask(
                text,
                base,
                question.part,
                question.values,
                wants_prompt=False,
                pattern=_SENTENCE,
                longest=_LONGEST_LINE,
            )
            for question in questions
        ]
        drafts: list[Prompts] = []
        edits = []
        for [reply], ask, question in zip(await self._ask_freely(asks), asks, questions, strict=True):
            if "</prompt>" in reply.text:  # a whole prompt is welcome, whatever was asked
                self._take(reply, ask, [parent], drafts)
            elif reply.status == "ok":
                line = reply.text.strip().partition("\n")[0].strip('"')
                if 0 < len(line.split()) <= _LONGEST_LINE:
                    edits.append(Edit("", question.prefix + line, question.part))
        if edits:
            self._take(Reply(""), asks[0], [parent], drafts, edits)
        return drafts

    async def _ask_freely(self, asks: Sequence[Ask]) -> list[list[Reply]]:
        self._vetting.showing(example.row for ask in asks for example in ask.values["examples"])
        self._vetting.asking(fixed_wording(asks[0].text))
        return await self._optimizer.ask(asks)

    def _edited(self, ask: Ask, edits: Sequence[Edit]) -> dict[str, str]:
        """The new text of each prompt that the edits are for. A line that may not be used is left out."""
        template, texts = self._optimizer.task.template, {name: ask.prompts[name] for name in self._editable}
        edited = {}
        for name, own_edits in by_prompt(edits, texts, ask.part).items():
            usable = []
            for old, new, _ in own_edits:
                own = [line for line in new.splitlines() if not self._vetting.copied(line)]
                escaped = (as_text(line, texts[name], template) for line in own)
                lines = [line for line in escaped if line is not None]
                if lines or not new:
                    usable.append(Edit(old, "\n".join(lines)))
            edited[name] = apply_edits(texts[name], usable, template).strip()
        return edited

    def _trial_size(self, count: int) -> int:
        """An optimizer that ignores the format can write at length, so it is first tried on a few."""
        first = self._procedure.first_proposals
        untried = not (self._optimizer.is_coached or self.sound or self.unsound)
        return first if untried and count > 2 * first else 0

    def _take(
        self,
        reply: Reply,
        ask: Ask,
        parents: Sequence[Candidate],
        drafts: list[Prompts],
        edits: Sequence[Edit] = (),
    ) -> str | None:
        """Add the proposal to `drafts`, or record it as dropped and say why.

        It is the `edits`, if there are any, and else the whole prompt in the reply.
        """
        texts = {ask.part: reply.text}
        try:
            texts = (
                self._edited(ask, edits) if edits else {ask.part: read_proposal(reply, ask.prompts[ask.part])}
            )
            repaired = {name: self._vetting.repair(text, name) for name, text in texts.items()}
            prompts = self._vetting.mend(Prompts({**ask.prompts, **repaired}))
            self._pool.check(prompts, [ask.prompts, *drafts])
        except Rejected as why:
            origin = ask.text.name if isinstance(ask.text, MetaPrompt) else "proposal"
            self._pool.drop(Prompts({**ask.prompts, **texts}), origin, parents, str(why))
            self.unsound += 1
            return str(why)
        drafts.append(prompts)
        self.sound += 1
        return None

    def _divide(self, count: int, singly: bool) -> list[tuple[str, int]]:
        """How many proposals each call asks for, and of which of the texts that may be rewritten."""
        parts = [self._editable[(self._pool.round + number) % len(self._editable)] for number in range(count)]
        if singly:
            return [(part, 1) for part in parts]
        return list(Counter(parts).items())

    def _tell(self, text: str) -> None:
        self._optimizer.model.gateway.emit(Notice(text))
