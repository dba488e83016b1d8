"""What a run needs to know of a method before it starts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from burnish.search.search import Search
from burnish.task.task import Task


@dataclass(frozen=True)
class Preset:
    """The settings that `--paper` stands for. The user's own win over them."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    target: Mapping[str, Any] = field(default_factory=dict)  # each role's decoding
    optimizer: Mapping[str, Any] = field(default_factory=dict)
    judge: Mapping[str, Any] = field(default_factory=dict)
    exam_target: Mapping[str, Any] = field(default_factory=dict)  # more, for a few-shot choice of one letter


class Reading(NamedTuple):
    """What a method makes of the rows without running them, in tokens."""

    read: int = 0  # by the optimizer
    added: int = 0  # to the prompt, and so to every later call


@dataclass(frozen=True)
class Method:
    run: Callable[[Search], Awaitable[None]]
    rounds: Sequence[int] = (10, 10)  # proposals in each round, for the estimate
    paper: Preset | None = None
    shaping: Literal["always", "when judged", "on request"] = "on request"
    shares_a_prompt: bool = False  # whether, with several models, it also looks for one prompt for all
    race_rows: int | None = None  # that a round's best candidates meet, for the estimate; None: all
    plays_matches: bool = False  # whether each proposal also meets a rival before the judge, for the estimate
    reading: Callable[[Task], Reading] = lambda task: Reading()  # for the estimate
