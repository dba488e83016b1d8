"""What a program did on one row."""

from typing import NamedTuple

from burnish.core.messages import Messages, Reply, Status
from burnish.core.usage import Usage


class Step(NamedTuple):
    """One call to a model."""

    messages: Messages
    reply: Reply
    usage: Usage


class Rollout(NamedTuple):
    """One run of a program on one row."""

    output: str  # if a call gave no answer, the cause
    trace: tuple[Step, ...]

    @property
    def status(self) -> Status:
        """How the last call ended."""
        return self.trace[-1].reply.status if self.trace else "ok"

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.trace), Usage())
