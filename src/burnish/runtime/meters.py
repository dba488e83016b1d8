"""Two counts of cost.

Methods plan by a `Meter`, which reads the same whether replies were stored or paid for, so that a resume
makes the same choices. `Spend` counts what was really sent, and can only halt a run.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from burnish.core.errors import OutOfBudget
from burnish.core.usage import Budget, Usage
from burnish.runtime.journal import Journal
from burnish.runtime.store import StoredReply


class Allowance(NamedTuple):
    """A share of the budget. `run/budget.py` hands these out."""

    limit: Budget = Budget()  # on all that the meter has used, from its start
    ceiling: Budget = Budget()  # the whole run's real spend at which this meter's calls stop
    halt_at: int | None = None  # in a replay, the step in which the real spend ran out
    on_halt: Callable[[int], None] = lambda step: None


class Meter:
    """Charges each distinct request once, stored or not, when a step ends. A replay reads the same."""

    def __init__(self, limit: Budget | None = None) -> None:
        self.used = Usage()
        self.steps = 0
        self._allowance = Allowance(limit or Budget())
        self._held_back = Usage()
        self._halt_at: int | None = None
        self._charged: set[bytes] = set()
        self._pending: dict[bytes, Usage] = {}

    @property
    def total(self) -> Budget:
        """All that may be used, from the meter's start."""
        return self._allowance.limit - self._held_back

    @property
    def left(self) -> Budget:
        return self.total - self.used

    @property
    def spend_ceiling(self) -> Budget:
        return self._allowance.ceiling - self._held_back

    def covers(self, cost: Usage) -> bool:
        return self.left.fits(cost) >= 1

    def allow(self, allowance: Allowance) -> None:
        """Go on under a new share of the budget, with nothing held back."""
        self._allowance = allowance
        self._held_back = Usage()
        self._halt_at = allowance.halt_at

    def hold_back(self, cost: Usage) -> None:
        """Keep this much for work that comes later, such as the test."""
        self._held_back = cost

    def recover(self) -> None:
        """After a step has run out of budget, let a smaller one be tried."""
        self._halt_at = None

    def charge(self, key: bytes, usage: Usage) -> None:
        if key not in self._charged:
            self._pending[key] = usage

    @contextmanager
    def step(self, expected: Usage) -> Iterator[None]:
        """A batch of calls. One that does not finish leaves no trace, so arrival order cannot matter."""
        if self.steps == self._halt_at or not self.covers(expected):
            raise OutOfBudget("The budget is spent.")
        try:
            yield
            self.used = sum(self._pending.values(), self.used)
            self._charged.update(self._pending)
            self.steps += 1
        except OutOfBudget:
            self._halt_at = self.steps
            self._allowance.on_halt(self.steps)
            raise
        finally:
            self._pending.clear()


class Reservation(NamedTuple):
    entry: int
    bound: Usage


class Spend:
    """What has really been sent. Each call is written to the journal, at its upper bound, before it goes."""

    def __init__(self, journal: Journal, cap: Budget) -> None:
        self.cap = cap
        self.total = sum(journal.spent().values(), Usage())
        self.journal = journal
        self._reserved = Usage()
        self._settled = asyncio.Event()
        self._unsaved: Exception | None = None

    async def reserve(self, role: str, bound: Usage, ceiling: Budget) -> Reservation:
        least = Usage(1, 1, 0, 1e-12 if bound.usd else 0.0)
        while self.cap:
            held = self.total + self._reserved
            if (self.cap - held).fits(bound) >= 1 and (ceiling - held).fits(least) >= 1:
                break
            if not self._reserved.calls:
                raise OutOfBudget(f"The budget of {self.cap} is spent.")
            # Calls in flight will mostly cost less than they reserved.
            self._settled.clear()
            await self._settled.wait()
        if self._unsaved:  # a disk that lost one reply would lose this one too
            raise self._unsaved
        entry = self.journal.reserve(role, bound)
        self._reserved += bound
        return Reservation(entry, bound)

    def settle(
        self, held: Reservation, usage: Usage, records: Iterable[tuple[bytes, StoredReply]] = ()
    ) -> None:
        self._reserved -= held.bound
        self.total += usage
        self._settled.set()
        try:
            self.journal.settle(held.entry, usage, records)
        except sqlite3.Error as error:
            self._unsaved = error
            raise
