"""What has really been sent. It can only halt a run; methods plan by a `Meter`."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from burnish.core.errors import OutOfBudget
from burnish.core.usage import Budget, Usage
from burnish.runtime.journal import Journal, Reservation
from burnish.runtime.store import StoredReply

# Calls that are killed keep their reservations, so those in flight may hold only this share of what is left.
IN_FLIGHT_SHARE = 0.5


class Spend:
    """Each call is written to the journal, at the most that it can cost, before it goes.

    Args:
        journal: The run's own, with what earlier attempts at the run have spent.
        budget: What the total must never pass.
    """

    def __init__(self, journal: Journal, budget: Budget) -> None:
        self.budget = budget
        self.total = sum(journal.spent().values(), Usage())
        self.journal = journal
        self._reserved = Usage()
        self._settled = asyncio.Event()
        self._unsaved: Exception | None = None
        self._lost: dict[bytes, list[Reservation]] = defaultdict(list)  # by the key that each asked for
        for reservation in journal.unsettled():
            self._lost[reservation.key].append(reservation)

    @property
    def left(self) -> Budget:
        """What remains of the budget, if the calls in flight were free."""
        return self.budget - self.total

    def has_room(self, bound: Usage, stop_at: Budget) -> bool:
        """Whether a call may go now.

        Args:
            bound: The most that it can cost.
            stop_at: The spend at which calls for this piece of work stop.
        """
        if stop_at:
            least = Usage(1, 1, 0, 1e-12 if bound.usd else 0.0)
            if (stop_at - (self.total + self._reserved)).fits(least) < 1:
                return False
        left = self.left
        if self._reserved.calls:
            left = replace(left * IN_FLIGHT_SHARE, calls=left.calls)
        return left.fits(self._reserved + bound) >= 1

    async def wait_for_room(self) -> None:
        """Wait for a call in flight to end, since most cost far less than they reserved."""
        if not self._reserved.calls:
            raise OutOfBudget(f"The budget of {self.budget} is spent.")
        self._settled.clear()
        await self._settled.wait()

    def reserve(self, role: str, key: bytes, bound: Usage) -> Reservation:
        if self._unsaved:  # a disk that lost one reply would lose this one too
            raise self._unsaved
        reservation = self.journal.reserve(role, key, bound)
        self._reserved += bound
        return reservation

    def settle(
        self, reservation: Reservation, usage: Usage, records: Iterable[tuple[bytes, StoredReply]] = ()
    ) -> None:
        """Replace a reservation by what the call cost, and save its replies."""
        self._release(reservation, usage)
        self._save(reservation, usage, records)

    def write_off(self, reservation: Reservation) -> None:
        """A call that gave no account of itself may have been billed in full, so its reservation stands."""
        self._release(reservation, reservation.bound)
        self._lost[reservation.key].append(reservation)

    def correct_lost(self, key: bytes, input_tokens: int, price: Callable[[int, int], float | None]) -> None:
        """Once a request has been answered, it is known how much the lost attempts at it can have read."""
        for reservation in self._lost.pop(key, ()):
            bound = reservation.bound
            if input_tokens < bound.input_tokens:
                usage = Usage(1, input_tokens, bound.output_tokens, price(input_tokens, bound.output_tokens))
                self.total += usage - bound
                self._save(reservation, usage)

    def _release(self, reservation: Reservation, usage: Usage) -> None:
        self._reserved -= reservation.bound
        self.total += usage
        self._settled.set()

    def _save(
        self, reservation: Reservation, usage: Usage, records: Iterable[tuple[bytes, StoredReply]] = ()
    ) -> None:
        try:
            self.journal.settle(reservation, usage, records)
        except sqlite3.Error as error:
            self._unsaved = error
            raise
