"""One rollout of a user's program: the calls that it makes, within its limits."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from burnish.core.messages import Message, ToolCall
from burnish.core.traces import Step
from burnish.programs.call import Call, CallRefused, ProgramFailed
from burnish.programs.proxy.embeddings import Embed, EmbeddingCall, Vectors


class Limits(NamedTuple):
    """For one row."""

    seconds: float  # of the program's own work. Waiting for the model does not count
    calls: int


class Session:
    """Answers a program's calls, and ends the program when it must.

    A program may catch any error, and try again for ever. So whatever should end it, such as a spent budget,
    is kept here and raised from `run`.

    Args:
        ask: Gets one call's reply. Its second argument names another model than the target, if any.
        embed: Gets the vectors of texts.
        limits: What the program may take.
    """

    def __init__(
        self, ask: Callable[[Call, str | None], Awaitable[Step]], embed: Embed, limits: Limits
    ) -> None:
        self.is_over = False
        self._ask = ask
        self._embed = embed
        self._limits = limits
        self._states: dict[str, str] = {}  # by each tool call's id
        self._calls = 0
        self._waiting = 0
        self._seconds_left = limits.seconds
        self._error: Exception | None = None
        self._clock = asyncio.timeout(limits.seconds)
        self._under_way = asyncio.TaskGroup()

    async def run(self, program: Awaitable[str]) -> str:
        """The program's output. Calls that are under way when it ends still finish: they are paid for."""
        output = ""
        async with self._under_way:
            try:
                async with self._clock:
                    output = await program
            except TimeoutError:
                self._end(ProgramFailed(f"It took over {self._limits.seconds:g} s (see --program-seconds)."))
            except Exception as error:
                self._end(error)
            finally:
                self.is_over = True
        if self._error:
            raise self._error
        return output

    async def answer(self, call: Call, model: str | None = None) -> Step:
        """The reply to one of the program's calls."""
        call = replace(call, messages=tuple(map(self._with_states, call.messages)))
        step = await self._within_limits(lambda: self._ask(call, model))
        tool_calls = tuple(map(self._hand_out, step.reply.tool_calls))
        return step._replace(reply=replace(step.reply, tool_calls=tool_calls))

    async def embed(self, call: EmbeddingCall) -> Vectors:
        return await self._within_limits(lambda: self._embed(call))

    async def _within_limits[T](self, send: Callable[[], Awaitable[T]]) -> T:
        self._calls += 1
        if self._calls > self._limits.calls:
            self._stop(ProgramFailed(f"It made over {self._limits.calls} calls (see --program-calls)."))
        reply = None
        if not self.is_over:
            reply = await asyncio.shield(self._under_way.create_task(self._with_clock_stopped(send)))
        if reply is None:
            raise CallRefused(str(self._error or "This row is over."))
        return reply

    def _hand_out(self, call: ToolCall) -> ToolCall:
        """Some servers number each reply's calls from 0, and agent frameworks refuse an id twice."""
        if call.id in self._states:
            call = call._replace(id=f"{call.id}_{len(self._states)}")
        self._states[call.id] = call.state
        return call

    def _with_states(self, message: Message) -> Message:
        """A provider wants its signed reasoning back with each tool call. The program never sees that."""
        if isinstance(message.content, str):
            return message
        parts = list(message.content)
        for place, part in enumerate(parts):
            if isinstance(part, ToolCall):
                parts[place] = part._replace(state=self._states.get(part.id, ""))
        return Message(message.role, tuple(parts))

    async def _with_clock_stopped[T](self, send: Callable[[], Awaitable[T]]) -> T | None:
        now = asyncio.get_running_loop().time
        if not self._waiting:
            self._seconds_left = (self._clock.when() or now()) - now()
            self._set_deadline(None)
        self._waiting += 1
        try:
            return await send()
        except Exception as error:
            self._stop(error)
            return None
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._set_deadline(now() + self._seconds_left)

    def _stop(self, error: Exception) -> None:
        """End the program now."""
        self._set_deadline(0)
        self._end(error)

    def _end(self, error: Exception) -> None:
        """The first cause counts, but one that concerns the whole run comes before the program's failure."""
        self.is_over = True
        outranks = isinstance(self._error, ProgramFailed) and not isinstance(error, ProgramFailed)
        if self._error is None or outranks:
            self._error = error

    def _set_deadline(self, when: float | None) -> None:
        if not (self.is_over or self._clock.expired()):
            self._clock.reschedule(when)
