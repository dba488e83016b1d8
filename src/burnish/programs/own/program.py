"""What a Python function and a command have in common: each rollout is limited, traced and journaled."""

import json
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import fields
from functools import cache
from typing import Any

from burnish.core.concurrent import gather
from burnish.core.errors import RunStopped
from burnish.core.events import Notice
from burnish.core.messages import Message, Messages, Reply, as_dicts
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.traces import Step
from burnish.core.usage import Usage
from burnish.data.nested import holds
from burnish.data.values import ABSENT, Fields, value_of
from burnish.programs.call import Call, ProgramFailed
from burnish.programs.llm import Llm, NoReply
from burnish.programs.own.matching import Swap
from burnish.programs.own.recording import Recording, Sent, as_reply, read_recording
from burnish.programs.own.session import Limits, Session
from burnish.programs.own.steps import with_what_is_new
from burnish.programs.program import Program
from burnish.programs.proxy.embeddings import EmbeddingCall, Vectors
from burnish.providers.caching import FixedTextFinder
from burnish.runtime.model import ModelConfig
from burnish.task.task import Task

OpenByName = Callable[[str], ModelConfig]
OpenEncoder = Callable[[str, int | None], ModelConfig]


class OwnProgram(Program):
    """A program whose steps burnish sees only as they happen.

    Args:
        task: With the original prompts.
        open_model: Gives the model that a call names, where that is not the target.
        open_encoder: Gives the embedding model that a call names, with the dimensions that it asks for.
    """

    rows_a_call = 1  # the user's --concurrency then also bounds how many copies of their program run
    identity: str  # changes with the program, as far as that can be told

    def __init__(self, task: Task, open_model: OpenByName, open_encoder: OpenEncoder) -> None:
        self._task = task
        self._open_model = cache(open_model)
        self._open_encoder = cache(open_encoder)
        self._limits = Limits(task.settings.program_seconds, task.settings.program_calls)
        self._fixed_text = FixedTextFinder()
        self._swap_for = cache(lambda prompts: Swap(self._written(prompts), prompts, task.template))

    @abstractmethod
    def _start(self, prompts: Prompts, row: dict[str, Any], session: Session) -> Awaitable[str]:
        """Run the program on one row. It makes its calls through the session."""

    @abstractmethod
    def _written(self, prompts: Prompts) -> Prompts:
        """The texts that the program puts into its calls, when these prompts are being scored."""

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        model = llm.model
        rollout = [model.backend.identity, model.phase, llm.index, row.number, row.input, dict(prompts)]
        try:
            stored = await model.gateway.once(
                model.meter, ["program", self.identity, rollout], lambda: self._record(prompts, row, llm)
            )
            recording = read_recording(stored)
            if not llm.trace:
                llm.trace += [await self._send(sent, llm) for sent in recording.calls]
                for call in recording.embedded:  # so that a replay is charged for them too
                    await self._embed(call, llm)
        finally:
            llm.trace = with_what_is_new(llm.trace, prompts)
        if recording.failed:
            raise ProgramFailed(f"The program failed. {recording.output}")
        return recording.output

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        """Only running the program would tell, so these are its prompts, the row and what it retrieved."""
        asked = row.input
        if row.retrieved:
            asked += f"\n\n[What the application looked up]\n{row.retrieved}"
        return Message("system", self._task.wording(prompts)), *row.history, Message("user", asked)

    def calls(self, prompts: Prompts, row: Row) -> int:
        return len(prompts)

    def fault(self, prompts: Prompts) -> str | None:
        return None

    def describe(self, prompts: Prompts) -> dict[str, object]:
        return {"template": self._task.template.syntax.name}

    async def _record(self, prompts: Prompts, row: Row, llm: Llm) -> Reply:
        calls: list[Sent] = []
        embedded: list[EmbeddingCall] = []
        steps: dict[int, Step] = {}  # by the order in which they were asked for, as a replay will have them

        async def ask(call: Call, model: str | None) -> Step:
            swapped, uses = self._swap_for(prompts).apply(call, row.fields)
            place = len(calls)
            calls.append(Sent(swapped, model, uses))
            step = steps[place] = await self._send(calls[place], llm)
            if not step.reply.answered:
                raise NoReply(step.reply.text)
            return step

        async def embed(call: EmbeddingCall) -> Vectors:
            vectors = await self._embed(call, llm)
            embedded.append(call)
            return vectors

        session = Session(ask, embed, self._limits)
        try:
            output = await session.run(self._start(prompts, self._shown(row), session))
            return as_reply(Recording(calls, output, failed=False, embedded=embedded))
        except ProgramFailed as error:
            return as_reply(Recording(calls, str(error), failed=True, embedded=embedded))
        finally:
            llm.trace += [steps[place] for place in sorted(steps)]

    async def _send(self, sent: Sent, llm: Llm) -> Step:
        call = sent.call
        settings = {each.name: getattr(call, each.name) for each in fields(call) if each.name != "messages"}
        settings = {name: value for name, value in settings.items() if value is not None}
        model = llm.model.beside(self._open_model(sent.model)) if sent.model else llm.model
        step = await llm.draw(model, call.messages, settings, self._fixed_text.find(call.messages))
        return step._replace(uses=sent.uses)

    async def _embed(self, call: EmbeddingCall, llm: Llm) -> Vectors:
        """Each text is stored alone, so it is paid for once, in whichever batch it comes."""
        encoder = llm.model.beside(self._open_encoder(call.model, call.dimensions))
        encoder.gateway.emit(Notice(f"The program's texts are embedded by {encoder.backend.name}."))
        samples = await gather(lambda text: encoder.sample((Message("user", text),), [0]), call.texts)
        values, total = [], Usage()
        for [(reply, usage)] in samples:
            if reply.status == "too_long":  # the program would have had this error in production too
                raise ProgramFailed(f"It sent a text that is too long for {call.model} to embed.")
            if not reply.answered:
                raise RunStopped(f"The program's encoder {call.model} gave no vector: {reply.text}")
            values.append(json.loads(reply.text))
            total += usage
        return Vectors(values, total)

    def _shown(self, row: Row) -> dict[str, Any]:
        """The row as the program gets it: every field but those that would give the answer away."""
        columns = self._task.columns
        shown = {}
        for name, text in row.fields.items():
            is_typed = isinstance(row.fields, Fields) and row.fields.typed
            value = value_of(row.fields, name) if is_typed else text
            if value is not ABSENT and not (columns.target and holds(name, columns.target)):
                shown[name] = value
        if columns.conversation and (row.history or row.tool_turns):
            shown[columns.conversation] = as_dicts(
                (*row.history, Message("user", row.input), *row.tool_turns)
            )
        return shown
