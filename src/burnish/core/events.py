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

    usage: Usage  # the expected calls, tokens and dollars
    budget: Budget
    default_budget: bool = False
    proposals: int = 0
    search_rows: int = 0
    test_rows: int = 0
    smallest_gain: float | None = None  # the least gain that the test can prove, if no row gets worse
    typical_gain: float | None = None  # the least that it can prove if a quarter of the rows change
    margin: float = 0.0  # the loss that a cheaper prompt may have; 0 where only a gain counts
    fewest_rows: int | None = None  # the rows needed to prove the margin, if no row differs
    typical_rows: int | None = None  # the rows usually needed, for equal prompts that differ on 1 row in 20
    run_dir: str | None = None
    command: str = "optimize"
    rows: int = 0  # the rows or turns that another command has; the budget covers `test_rows` of them
    measured: bool = False  # whether it is based on real calls
    reasoning_tokens: int | None = None  # the reasoning assumed for each reply; None if there can be none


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
