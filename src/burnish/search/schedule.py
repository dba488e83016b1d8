"""Divides a search's budget into rounds, and says how many proposals each can afford."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from burnish.core.errors import OutOfBudget
from burnish.core.events import Notice, Stage
from burnish.core.prompts import Prompts
from burnish.core.usage import Budget, Usage
from burnish.search.pool import Pool
from burnish.search.procedure import Procedure
from burnish.search.scoreboard import Scoreboard
from burnish.task.settings import Settings

_FEWEST_PROPOSALS = 6  # a round with fewer teaches little
_MANY_SAMPLES, _FIRST_ROWS_OF_MANY = 4, 4
_SMALL_BUDGET_BATCHES = 10  # a first batch shrinks until the budget covers this many


class Pace(NamedTuple):
    """How hard a race is run."""

    first: int  # rows in the first batch
    batches: float = 2.5  # the fewest first batches' worth of rows that an entrant needs, on average


def usual_pace(procedure: Procedure, first_rows: int, samples: int, rows: int) -> Pace:
    """Repeated scores say more than one does, so fewer rows will do."""
    if not procedure.racing:
        return Pace(rows)
    return Pace(_FIRST_ROWS_OF_MANY if samples >= _MANY_SAMPLES else first_rows)


def round_sizes(usual: Sequence[int], settings: Settings) -> list[int]:
    """A method's usual rounds, with the user's number of rounds and of candidates."""
    scale = (settings.candidates or usual[0]) / usual[0]
    count = settings.rounds or len(usual)
    sizes = [*usual, *[usual[-1]] * count][:count]
    return [max(1, round(size * scale)) for size in sizes]


class Schedule:
    def __init__(
        self,
        procedure: Procedure,
        pool: Pool,
        scoreboard: Scoreboard,
        proposal_cost: Callable[[Prompts], Usage],
    ) -> None:
        evaluator = self._evaluator = scoreboard.evaluator
        self.pace = usual_pace(
            procedure, evaluator.scorer.first_rows, evaluator.samples, len(scoreboard.rows)
        )
        self.match_pairings = 0  # that a judge compares for each proposal, where the method plays matches
        self._procedure = procedure
        self._pool = pool
        self._scoreboard = scoreboard
        self._proposal_cost = proposal_cost
        self._meter = evaluator.meter
        self._round_ends_at = Budget()  # on the meter

    @property
    def first_batch(self) -> int:
        """The rows that every entrant of a race meets."""
        rows = min(len(self._scoreboard.rows), self.pace.first)
        if not self._procedure.racing:
            return rows
        ten_batches_of_one = self._evaluator.forecast.cost(
            self._evaluator.task.prompts, _SMALL_BUDGET_BATCHES
        )
        return int(min(rows, max(2, self._meter.total.fits(ten_batches_of_one))))

    def rounds(self, usual: Sequence[int], leader: Callable[[], Prompts]) -> Iterator[int]:
        """For each round, how many proposals its share of the budget can race."""
        sizes = round_sizes(usual, self._evaluator.task.settings)
        if self._pool.round:  # an extended run goes on with later rounds
            sizes = [sizes[-1]] * len(sizes)
        for index, size in enumerate(sizes):
            left = self._meter.left
            if not self._meter.covers(self._round_cost(leader(), 1, batches=1)):
                raise OutOfBudget("The budget is spent.")
            # A round that is too poor to learn from takes what later rounds would have had.
            small_rounds = left.fits(self._round_cost(leader(), min(size, _FEWEST_PROPOSALS)))
            allowed = left * max(size / sum(sizes[index:]), 1 / max(1, small_rounds))
            count = size
            while count > 1 and allowed.fits(self._round_cost(leader(), count)) < 1:
                count -= 1
            if count < size and self._procedure.short_round_notice:
                self._evaluator.emit(Notice(self._procedure.short_round_notice))
            self.begin_round(allowed)
            yield count

    def begin_round(self, allowed: Budget) -> None:
        self.allow(allowed)
        self._pool.round += 1
        self._evaluator.emit(Stage(f"Round {self._pool.round}"))

    def allow(self, allowed: Budget) -> None:
        """Set how much more this round's races may spend."""
        self._round_ends_at = allowed + self._meter.used

    def round_covers(self, cost: Usage) -> bool:
        return (self._round_ends_at - self._meter.used).fits(cost) >= 1 and self._meter.covers(cost)

    def _round_cost(self, leader: Prompts, count: int, batches: float | None = None) -> Usage:
        rows_each = min(len(self._scoreboard.rows), (batches or self.pace.batches) * self.first_batch)
        writing = self._proposal_cost(leader) * count
        matches = self._evaluator.scorer.match_cost(self.match_pairings * count)
        return writing + matches + self._evaluator.forecast.cost(leader, math.ceil(count * rows_each))
