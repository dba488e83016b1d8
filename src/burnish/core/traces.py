"""What a program did on one row."""

import json
from collections.abc import Callable
from typing import NamedTuple

from burnish.core.messages import Messages, Reply, Status
from burnish.core.usage import Usage


class Step(NamedTuple):
    """One call to a model."""

    messages: Messages
    reply: Reply
    usage: Usage
    # Only a user's own program has these three.
    uses: tuple[str, ...] = ()  # the names of the prompts that were in the call
    given: str = ""  # what else it showed the model, that no earlier call had
    call_cost: Callable[[int, int], Usage] | None = None  # at today's price of the model that was called

    @property
    def written(self) -> str:
        """The reply's text. Where it calls tools, the calls, as JSON like `[{"name": {"argument": 1}}]`."""
        calls = [f"{{{json.dumps(call.name)}: {call.arguments or '{}'}}}" for call in self.reply.tool_calls]
        return f"[{', '.join(calls)}]" if calls else self.reply.text


class Rollout(NamedTuple):
    """One run of a program on one row."""

    output: str  # if a call gave no answer, the cause
    trace: tuple[Step, ...]
    failed: bool = False  # whether the program itself crashed, hung or looped

    @property
    def status(self) -> Status:
        """How the last call ended; or any that got no answer, since that ends the program."""
        for step in self.trace:
            if not step.reply.answered:
                return step.reply.status
        return self.trace[-1].reply.status if self.trace else "ok"

    @property
    def program_steps(self) -> list[Step]:
        """The calls of a user's own program. A template's have nothing to show beside the output."""
        return [step for step in self.trace if step.uses or step.given]

    @property
    def retrieved(self) -> str:
        """All that a program showed the model beside its prompts, such as passages and tools' results."""
        return "\n".join(step.given for step in self.trace if step.given)

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.trace), Usage())
