"""How good one output is."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Score:
    """What a metric or a judge makes of one output.

    Args:
        value: From 0 to 1. None means that it could not be scored, which is neither right nor wrong.
        answer: What was read from the output. None means that it holds no answer.
        feedback: Why it got this value, in words that help an optimizer.
        criteria: A value from 0 to 1 for each thing that was scored alone, such as a field of a JSON reply.
        error: Whether it is 0 because something went wrong, such as a refusal or a metric that raised.
    """

    value: float | None
    answer: str | None = None
    feedback: str = ""
    criteria: tuple[tuple[str, float], ...] = ()
    error: bool = False
