"""One call that a user's own program makes, and the ways in which a program can fail."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from burnish.core.messages import Messages
from burnish.core.traces import Step
from burnish.programs.llm import NoReply
from burnish.task.model_spec import Effort


@dataclass(frozen=True, slots=True)
class Call:
    """Its fields are those of a `Request`. What it leaves unset is as in the run's settings."""

    messages: Messages
    tools: str | None = None
    tool_choice: str | None = None
    schema: str | None = None
    stop: tuple[str, ...] = ()
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    reasoning: Effort | None = None


Answer = Callable[[Call], Awaitable[Step]]
"""Gets a call's reply from the run: journaled, budgeted and traced. It may raise `CallRefused`."""


class CallRefused(Exception):
    """The program gets no reply, and asking again would not help. The message says why."""


class ProgramFailed(NoReply):
    """The program gave no output for this row. The message is its error, as the user is shown it."""
