"""Confidence intervals for scores from 0 to 1, and how many rows they need.

All rest on Gaffke's bound for a bounded mean (Learned-Miller and Thomas, arXiv:1905.06208): add one
row with the worst possible value, weight the rows at random (flat Dirichlet), and take a quantile
of the weighted mean. The added row stands for rare failures that a small sample has not met, which
is where a t test and the bootstrap go wrong. On 0/1 scores this is the Clopper-Pearson interval,
and for pairs it agrees with McNemar's exact test.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Array = NDArray[float64]

_BINS = 4096
_MOST_ROWS = 10**9
_USUALLY_CHANGED = 0.05  # the share of rows on which two equally good prompts differ
_FOUR_TIMES_IN_FIVE = 0.84  # standard errors


def paired_interval(
    before: Sequence[float], after: Sequence[float], *, alpha: float = 0.05
) -> tuple[float, float]:
    """A two-sided interval for the mean of `after - before`, scored on the same rows."""
    low, high = _interval(*_tally(_changes(before, after)), alpha)
    return 2 * low - 1, 2 * high - 1


def mean_interval(scores: Sequence[float], *, alpha: float = 0.05) -> tuple[float, float]:
    """A two-sided interval for the mean score."""
    return _interval(*_tally(_checked(scores)), alpha)


def look_alpha(look: int) -> float:
    """The level for a run's first, second... look at its test rows.

    Only the interval's lower end can say `better` or `no_worse`, so all looks together do so falsely under
    5% of the time.
    """
    if look < 1:
        raise ValueError("Looks are counted from 1.")
    return 0.05 * 0.5 ** (look - 1)


@cache
def smallest_provable_gain(rows: int, *, alpha: float = 0.05) -> float | None:
    """The smallest gain in 0/1 scores that this many rows could prove, if no row gets worse."""
    fixed = bisect_left(range(rows + 1), True, key=lambda wins: _proves(wins, 0, rows, alpha))
    return fixed / rows if fixed <= rows else None


@cache
def typical_provable_gain(rows: int, *, alpha: float = 0.05) -> float:
    """The same if about a quarter of the rows change, some for the worse. 1.0 if none could be proved."""

    def proves(net: int) -> bool:
        losses = max(0.0, (rows / 4 - net) / 2)
        return _proves(net + losses, losses, rows, alpha)

    return min(1.0, bisect_left(range(rows + 1), True, key=proves) / rows) if rows else 1.0


@cache
def fewest_rows_within(margin: float, *, alpha: float = 0.05) -> int:
    """The rows that prove a loss to be under `margin`, if the two prompts score the same on every one."""
    return bisect_left(range(_MOST_ROWS), True, lo=1, key=lambda rows: _proves(0, 0, rows, alpha, -margin))


@cache
def typical_rows_within(margin: float, *, alpha: float = 0.05) -> int:
    """The rows that prove it four times in five, for equally good prompts that differ on 1 row in 20."""

    def proves(rows: int) -> bool:
        each_way = rows * _USUALLY_CHANGED / 2
        bad_luck = _FOUR_TIMES_IN_FIVE * math.sqrt(_USUALLY_CHANGED / rows)
        return _proves(each_way, each_way, rows, alpha, bad_luck - margin)

    return bisect_left(range(_MOST_ROWS), True, lo=1, key=proves)


def rows_to_settle(
    before: Sequence[float], after: Sequence[float], *, alpha: float = 0.05, margin: float = 0.0
) -> int | None:
    """About how many rows in all would prove a gain above `-margin`, if it held. None if there is none."""
    values, counts = _tally(_changes(before, after))
    rows = len(before)

    def proves(total: int) -> bool:
        return _lower_bound(values, counts * (total / rows), alpha / 2) > (1 - margin) / 2

    if not rows or not proves(_MOST_ROWS):
        return None
    return bisect_left(range(_MOST_ROWS), True, lo=rows, key=proves)


def _proves(wins: float, losses: float, rows: int, alpha: float, gain: float = 0.0) -> bool:
    import numpy as np

    counts = np.array([losses, rows - wins - losses, wins], dtype=float)
    return _lower_bound(np.array([0, 0.5, 1]), counts, alpha / 2) > (1 + gain) / 2


def _checked(scores: Sequence[float]) -> Array:
    import numpy as np

    values = np.asarray(scores, dtype=float)
    if not ((values >= -1e-9) & (values <= 1 + 1e-9)).all():
        raise ValueError("Scores must be from 0 to 1.")
    return values.clip(0, 1)


def _changes(before: Sequence[float], after: Sequence[float]) -> Array:
    """Each row's change, moved into 0..1, so that 0.5 is no change."""
    if len(before) != len(after):
        raise ValueError("Paired scores must be for the same rows.")
    return (_checked(after) - _checked(before) + 1) / 2


def _tally(values: Array) -> tuple[Array, Array]:
    """The mean and count of each narrow bin, so that the work does not grow with the rows."""
    import numpy as np

    bins = (values * _BINS).astype(int)
    counts, sums = np.bincount(bins).astype(float), np.bincount(bins, values)
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0]


def _interval(values: Array, counts: Array, alpha: float) -> tuple[float, float]:
    return _lower_bound(values, counts, alpha / 2), 1 - _lower_bound(1 - values, counts, alpha / 2)


def _lower_bound(values: Array, counts: Array, tail: float) -> float:
    """Gaffke's lower bound, by a saddlepoint approximation (Barndorff-Nielsen's r*) instead of sampling.

    Weighting each value by 1 / (value + shift) gives a mean whose saddlepoint is known in closed
    form. That mean and its tail probability both rise with the shift, so one bisection finds it.
    """
    from statistics import NormalDist

    import numpy as np

    if not 0 < tail < 0.5:
        raise ValueError("alpha must be between 0 and 1.")
    if not counts @ values > 0:
        return 0.0
    values, counts = np.append(values, 0.0), np.append(counts, 1.0)
    z = -NormalDist().inv_cdf(tail)
    low, high, mean = -40.0, 16.0, 0.0  # the shift's logarithm
    for _ in range(36):
        middle = (low + high) / 2
        shift = math.exp(middle)
        shifted = values + shift
        weights = counts / shifted
        mean = float(weights @ values / weights.sum())
        r = math.sqrt(max(0.0, 2 * float(counts @ np.log(shifted / (mean + shift)))))
        u = math.sqrt(counts @ ((values - mean) / shifted) ** 2)
        if r > 0.01 and r + math.log(u / r) / r > z:
            low = middle
        else:
            high = middle
    return mean
