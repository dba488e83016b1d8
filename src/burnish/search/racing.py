"""Racing: entrants meet the same rows in growing batches, and those that cannot win stop being paid for."""

import math
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from burnish.core.errors import OutOfBudget

Scores = Sequence[float | None]

FINALISTS = 3  # halving stops at this many; only evidence thins them further
HOPELESS = 2.0  # standard errors behind the leader
_NO_BUDGET = "behind when the budget ran short"


class Standing[Entrant: Hashable](NamedTuple):
    entrant: Entrant
    rows: int
    fate: str  # why it left; "" for those that finished


@dataclass(frozen=True)
class Race[Entrant: Hashable]:
    measure: Callable[[Sequence[Entrant], int], Awaitable[Sequence[Scores]]]  # each one on the first n rows
    rows: int
    first: int  # rows in the first batch; all of them makes the scoring exhaustive
    handicap: Callable[[Entrant, int], float] = lambda entrant, rows: 0.0
    affordable: Callable[[Sequence[Entrant], int], bool] = lambda entrants, rows: True
    stuck: Callable[[Entrant], bool] = lambda entrant: False  # whether it gives every row the same answer

    async def run(
        self, entrants: Sequence[Entrant], holder: Entrant | None = None
    ) -> list[Standing[Entrant]]:
        """All the entrants, best first. Ties go to the earlier. Halving never drops the title's `holder`."""
        depth = min(self.first, self.rows)
        alive, scores = list(entrants), await self.measure(entrants, depth)
        out: list[Standing[Entrant]] = []
        while True:
            values = dict(zip(alive, _filled(scores), strict=True))
            ranked = self._rank(values)
            fates = self._thin(ranked, values, holder)
            staying, deeper = self._next_batch([entrant for entrant in ranked if entrant not in fates], depth)
            try:
                if deeper == depth:
                    break
                scores = await self.measure(staying, deeper)
            except OutOfBudget:
                break
            leaving = (entrant for entrant in ranked if entrant not in staying)
            out = [Standing(each, depth, fates.get(each, _NO_BUDGET)) for each in leaving] + out
            alive, depth = staying, deeper
        return [Standing(each, depth, "" if values[each] else fates[each]) for each in ranked] + out

    def _rank(self, values: Mapping[Entrant, Sequence[float]]) -> list[Entrant]:
        def merit(entrant: Entrant) -> float:
            own = values[entrant]
            return round(fmean(own) - self.handicap(entrant, len(own)), 9) if own else -math.inf

        return sorted(values, key=merit, reverse=True)

    def _thin(
        self, ranked: Sequence[Entrant], values: Mapping[Entrant, Sequence[float]], holder: Entrant | None
    ) -> dict[Entrant, str]:
        fates, places = {}, max(FINALISTS, math.ceil(len(ranked) / 2))
        # The rows are a fair sample, so more of them would only confirm such an entrant's score.
        stuck = [entrant for entrant in ranked if values[entrant] and self.stuck(entrant)]
        for entrant in stuck[1:]:
            if entrant != holder:
                fates[entrant] = "gave every row the same answer"
        ranked = [entrant for entrant in ranked if entrant not in fates]
        if holder in ranked[places:]:  # it stays anyway, and so takes a place
            places -= 1
        for place, entrant in enumerate(ranked):
            if not values[entrant]:
                fates[entrant] = "could not be scored"
            elif lead(values[ranked[0]], values[entrant]) > HOPELESS:
                fates[entrant] = "clearly behind the leader"
            elif place >= places and entrant != holder:
                fates[entrant] = "in the lower half"
        return fates

    def _next_batch(self, staying: list[Entrant], depth: int) -> tuple[list[Entrant], int]:
        """Twice the rows. Where that costs too much, fewer entrants, and then fewer rows."""
        if len(staying) < 2:
            return staying, depth
        deeper = min(self.rows, _doubled(depth))
        while deeper > depth and not self.affordable(staying, deeper):
            if len(staying) > FINALISTS:
                staying = staying[:-1]
            else:
                deeper = (depth + deeper) // 2 if deeper - depth > 4 else depth
        return staying, deeper


def _doubled(rows: int) -> int:
    """A race that starts on 12 rows goes on to 25, 50 and 100, which read better than 24, 48 and 96."""
    if rows == 12:
        return 25
    return 2 * rows


def lead(ahead: Sequence[float], behind: Sequence[float]) -> float:
    """How far one entrant is ahead of another on the same rows, in standard errors."""
    gaps = [a - b for a, b in zip(ahead, behind, strict=True)]
    # One imagined row that goes the other way keeps a few lucky ones from looking certain.
    gaps.append(-math.copysign(max(map(abs, gaps), default=0.0), sum(gaps)))
    mean = fmean(gaps)
    spread = math.sqrt(fmean([(gap - mean) ** 2 for gap in gaps]))
    return mean * math.sqrt(len(gaps)) / spread if spread else 0.0


def race_size(entrants: int, rows: int, first: int) -> int:
    """The most scorings that a race can take."""
    depth = min(first, rows)
    total = entrants * depth
    while depth < rows and entrants > 1:
        entrants = max(min(entrants, FINALISTS), math.ceil(entrants / 2))
        deeper = min(rows, _doubled(depth))
        total += entrants * (deeper - depth)
        depth = deeper
    return total


def _filled(scores: Sequence[Scores]) -> list[list[float]]:
    """A missing score counts as the others' mean on its row, so that it tilts nothing.

    An entrant that misses most rows gets no scores at all.
    """
    means = {}
    for row, column in enumerate(zip(*scores, strict=True)):
        if known := [value for value in column if value is not None]:
            means[row] = fmean(known)
    filled = []
    for own in scores:
        known_at = {row: value for row, value in enumerate(own) if value is not None}
        mostly_scored = 2 * len(known_at) >= len(means)
        filled.append(list((means | known_at).values()) if mostly_scored else [])
    return filled
