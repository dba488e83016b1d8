"""What a run tells its listeners while it works. The core prints nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from burnish.core.usage import Budget, Usage


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that was inferred, adapted or noticed, in a sentence."""

    text: str


@dataclass(frozen=True, slots=True)
class Estimate:
    """What a run is expected to cost. A dry run returns the first, which is a guess before any call."""

    usage: Usage
    budget: Budget
    default_budget: bool = False
    proposals: int = 0
    search_rows: int = 0
    test_rows: int = 0
    smallest_gain: float | None = None  # that the test rows could prove, if the new prompt broke none
    typical_gain: float | None = None  # that they could prove if it changed a quarter of them
    margin: float = 0.0  # the loss that a cheaper prompt may have; 0 where only a gain counts
    fewest_rows: int | None = None  # that prove the loss to be less, if no row differs
    typical_rows: int | None = None  # that mostly prove it, for equal prompts that differ on 1 row in 20
    run_dir: str | None = None
    command: str = "optimize"
    rows: int = 0  # that another command is to score, or its turns; the budget covers `test_rows` of them
    measured: bool = False  # whether it goes by real calls
    reasoning_tokens: int | None = None  # that a guess allows for each reply; None where there can be none


@dataclass(frozen=True, slots=True)
class Stage:
    """A new piece of work has begun, such as a round or the test."""

    title: str


@dataclass(frozen=True, slots=True)
class Leader:
    """The best prompt so far, with its score on search rows."""

    model: str
    round: int
    prompt: str
    score: float
    rows: int


@dataclass(frozen=True, slots=True)
class Progress:
    spent: Usage  # by the whole run, earlier attempts at it included
    answered: int  # calls answered so far, stored ones included
    stored: int  # of which from the journal or the cache


Event = Notice | Estimate | Stage | Leader | Progress
Listener = Callable[[Event], None]


class Announcer:
    """Passes events on to the caller's listener, each notice once."""

    def __init__(self, listener: Listener | None) -> None:
        self.notices: list[str] = []
        self.listeners = [listener] if listener else []

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            if event.text in self.notices:
                return
            self.notices.append(event.text)
        for listener in self.listeners:
            listener(event)
