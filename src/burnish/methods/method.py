"""What a run needs to know of a method before it starts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from burnish.search.schedule import Pace
from burnish.search.search import Search


@dataclass(frozen=True)
class Preset:
    """The settings that `--paper` stands for. The user's own win over them."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    target: Mapping[str, Any] = field(default_factory=dict)  # each role's decoding
    optimizer: Mapping[str, Any] = field(default_factory=dict)
    judge: Mapping[str, Any] = field(default_factory=dict)
    exam_target: Mapping[str, Any] = field(default_factory=dict)  # more, for a few-shot choice of one letter


@dataclass(frozen=True)
class Method:
    run: Callable[[Search], Awaitable[None]]
    rounds: Sequence[int] = (10, 10)  # proposals in each round, for the estimate
    paper: Preset | None = None
    shaping: Literal["always", "when judged", "on request"] = "on request"
    shares_a_prompt: bool = False  # whether, with several models, it also looks for one prompt for all
    pace: Pace | None = None  # for the estimate, where it is not the usual one
