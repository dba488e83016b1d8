"""The count of cost that methods plan by.

A `Meter` reads the same whether replies were stored or paid for, so that a resume makes the same choices.
What was really sent is counted apart, by `Spend`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from burnish.core.errors import BurnishError, OutOfBudget
from burnish.core.usage import Budget, Usage
from burnish.runtime.lengths import Asker, ReplyLengths
from burnish.runtime.store import StoredReply


class Allowance(NamedTuple):
    """A share of the budget. `run/budget.py` hands these out.

    Attributes:
        planned: All that the meter may use, counted from its start.
        stop_at: The whole run's real spend at which this meter's calls stop.
        halted_batch: In a replay, the batch in which the real spend ran out.
        on_halt: Called with a batch's number when the real spend runs out in it.
    """

    planned: Budget = Budget()
    stop_at: Budget = Budget()
    halted_batch: int | None = None
    on_halt: Callable[[int], None] = lambda batch: None


class Meter:
    """Charges each distinct request once, stored or not, when its batch ends.

    Args:
        planned: All that it may use, until it is given an allowance.
        lengths: Where it notes how long replies are. Meters may share one.
    """

    def __init__(self, planned: Budget | None = None, lengths: ReplyLengths | None = None) -> None:
        self.used = Usage()
        self.batches = 0  # that have finished
        self.lengths = lengths or ReplyLengths()
        self._allowance = Allowance(planned or Budget())
        self._held_back = Usage()
        self._halted_batch: int | None = None
        self._charged: set[bytes] = set()
        self._pending: dict[bytes, tuple[Asker | None, StoredReply]] = {}

    @property
    def total(self) -> Budget:
        """All that may be used, from the meter's start."""
        return self._allowance.planned - self._held_back

    @property
    def left(self) -> Budget:
        return self.total - self.used

    @property
    def stop_at(self) -> Budget:
        """The whole run's real spend at which this meter's calls stop."""
        return self._allowance.stop_at - self._held_back

    def covers(self, cost: Usage) -> bool:
        return self.left.fits(cost) >= 1

    def allow(self, allowance: Allowance) -> None:
        """Go on under a new share of the budget, with nothing held back."""
        self._allowance = allowance
        self._held_back = Usage()
        self._halted_batch = allowance.halted_batch

    def hold_back(self, cost: Usage) -> None:
        """Keep this much for work that comes later, such as the test."""
        self._held_back = cost

    def recover(self) -> None:
        """After a batch has run out of budget, let a smaller one be tried."""
        self._halted_batch = None

    def charge(self, key: bytes, stored: StoredReply, asker: Asker | None = None) -> None:
        """Count a reply in the batch under way. With an `asker`, its length is noted too."""
        if key not in self._charged:
            self._pending[key] = asker, stored

    @contextmanager
    def batch(self, expected: Usage) -> Iterator[None]:
        """Calls that are made together.

        A batch that does not finish leaves no trace, so the order in which replies came cannot matter.

        Args:
            expected: What they are thought to cost.

        Raises:
            OutOfBudget: That is more than is left, or the real spend ran out on the way.
        """
        if self.batches == self._halted_batch or not self.covers(expected):
            raise OutOfBudget("The budget is spent.")
        try:
            yield
        except OutOfBudget:
            self._halted_batch = self.batches
            self._allowance.on_halt(self.batches)
            raise
        except BurnishError:
            self.lengths.note(self._pending.values())  # a cap that is too low would be the deeper cause
            raise
        else:
            self.lengths.note(self._pending.values())
            self.used = sum((stored.usage for _, stored in self._pending.values()), self.used)
            self._charged.update(self._pending)
            self.batches += 1
        finally:
            self._pending.clear()
