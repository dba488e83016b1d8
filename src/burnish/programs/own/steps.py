"""What each of a program's calls gave the model that was new: retrieved passages, a tool's result."""

from collections.abc import Iterator, Sequence

from burnish.core.messages import Image, Message, ToolResult
from burnish.core.prompts import Prompts
from burnish.core.traces import Step


def with_what_is_new(trace: Sequence[Step], prompts: Prompts) -> list[Step]:
    """The steps with their `given`. An agent sends its whole history with each call, and that shows once."""
    seen = {line.strip() for text in prompts.values() for line in text.splitlines()}
    steps = []
    for step in trace:
        lines = [line for message in step.messages for line in _lines(message) if line.strip() not in seen]
        seen.update(line.strip() for line in lines)
        steps.append(step._replace(given="\n".join(line for line in lines if line.strip())))
    return steps


def _lines(message: Message) -> Iterator[str]:
    if message.role == "assistant":  # an earlier step's reply
        return
    for part in message.parts:
        if isinstance(part, str):
            yield from part.splitlines()
        elif isinstance(part, ToolResult):
            yield from part.text.splitlines()
        elif isinstance(part, Image):
            yield "[an image]"
