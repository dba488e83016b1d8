"""The objective that is the mean F1 over labels, and its intervals.

F1 is not a mean over rows, but Gaffke's construction (see `stats.py`) carries over: add one row that is as
bad as a row can be, weight the rows at random, and take a quantile. Weights cannot move the F1 of a
label that has one row, so the interval of a gain is also at least as wide as a permutation test asks.
`benchmarks/guards.py` and `benchmarks/no_worse.py` measure how often it errs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from burnish.core.prompts import Prompts
from burnish.core.results import Change, Interval
from burnish.core.rows import Row
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Outcome, Outcomes, Paired, scores_of
from burnish.scoring.answers.extract import fold
from burnish.scoring.scorer import Scorer

Cell = tuple[str, str, str]  # a row's right label, and the labels that two prompts gave it
_DRAWS = 2000
_NO_LABEL = ""


class MeanF1(Objective):
    def __init__(self, scorer: Scorer, guards: Sequence[Guard] = ()) -> None:
        super().__init__(guards)
        self._scorer = scorer

    def penalty(self, prompts: Prompts, outcomes: Outcomes) -> float:
        """The gap from accuracy down to macro-F1, so that a race ranks by the second."""
        scored = {row: outcome for row, outcome in outcomes.items() if outcome.score is not None}
        if not scored:
            return 0.0
        cells = self._cells(Paired(row, outcome, outcome) for row, outcome in scored.items())
        return fmean(scores_of(scored.values())) - macro_f1(cells)[0]

    def summarize(self, outcomes: Outcomes) -> tuple[float, Interval]:
        # As the gain over a prompt that gives no label, and so scores 0.
        cells: Counter[Cell] = Counter()
        for (right, _, given), count in self._cells(
            Paired(row, each, each) for row, each in outcomes.items()
        ).items():
            cells[right, _NO_LABEL, given] += count
        low, high = _bounds(cells, 0.05, paired=False)
        return macro_f1(cells)[1], (low, high)

    def compare(self, pairs: Sequence[Paired], alpha: float) -> Change:
        return change_of_f1(self._cells(pairs), alpha)

    def rows_to_settle(self, pairs: Sequence[Paired], alpha: float, margin: float = 0.0) -> int | None:
        """The interval narrows with the square root of the rows, or faster where few of them differ."""
        found = self.compare(pairs, alpha)
        gain = found.after - found.before
        if gain <= -margin:
            return None
        too_wide = (gain - found.interval[0]) / (gain + margin)
        return math.ceil(len(pairs) * max(1.0, too_wide) ** 2)

    def _cells(self, pairs: Iterable[Paired]) -> Counter[Cell]:
        """A row with several samples counts once, by its first."""
        return Counter((self._right(row), _given(before), _given(after)) for row, before, after in pairs)

    def _right(self, row: Row) -> str:
        return self._scorer.label_of(row) or _NO_LABEL


def macro_f1(cells: Counter[Cell]) -> tuple[float, float]:
    """Each prompt's mean F1 over the labels that these rows have."""
    import numpy as np

    before, after = _weighted_f1(list(cells), np.array([list(cells.values())], dtype=float))
    return float(before[0]), float(after[0])


def change_of_f1(cells: Counter[Cell], alpha: float) -> Change:
    before, after = macro_f1(cells)
    low, high = _bounds(cells, alpha, paired=True)
    gain, chance = after - before, _gain_by_chance(cells, alpha)
    low, high = min(low, gain - chance), max(high, gain + chance)
    return Change(before=before, after=after, interval=(max(low, -1.0), min(high, 1.0)))


def _given(outcome: Outcome) -> str:
    return fold(outcome.answer or _NO_LABEL)


def _bounds(cells: Counter[Cell], alpha: float, *, paired: bool) -> Interval:
    """Of the gain in F1. A mistake costs two labels, so the added row confuses the two rarest."""
    import numpy as np

    rows: Counter[str] = Counter()
    for (right, _, _), count in cells.items():
        rows[right] += count
    rarest, wrong, *_ = *sorted(sorted(rows), key=rows.__getitem__), _NO_LABEL
    worst, best = (rarest, rarest, wrong), (rarest, wrong, rarest)
    if not paired:
        worst, best = (rarest, _NO_LABEL, wrong), (rarest, _NO_LABEL, rarest)
    bounds = []
    for added, quantile in ((worst, alpha / 2), (best, 1 - alpha / 2)):
        counts = dict(sorted((cells + Counter([added])).items()))
        weights = np.random.default_rng(0).gamma(list(counts.values()), size=(_DRAWS, len(counts)))
        before, after = _weighted_f1(list(counts), weights)
        bounds.append(float(np.quantile(after - before, quantile)))
    before, after = macro_f1(cells)
    return min(bounds[0], after - before), max(bounds[1], after - before)


def _gain_by_chance(cells: Counter[Cell], alpha: float) -> float:
    """The gain that two equal prompts seldom pass: the same rows, each with its answers swapped at random."""
    import numpy as np

    kept = sorted(cells)
    swapped = [(right, after, before) for right, before, after in kept]
    counts = np.array([cells[cell] for cell in kept])
    swaps = np.random.default_rng(0).binomial(counts, 0.5, size=(_DRAWS, len(kept)))
    before, after = _weighted_f1(kept + swapped, np.hstack([counts - swaps, swaps]).astype(float))
    return float(np.quantile(np.abs(after - before), 1 - alpha))


def _weighted_f1(cells: Sequence[Cell], weights: Any) -> list[Any]:
    """For each prompt, its macro-F1 under each row of `weights`, which has a column for each cell."""
    import numpy as np

    labels = sorted({cell[0] for cell in cells})
    right, *answers = (
        np.array([[cell[side] == label for label in labels] for cell in cells], dtype=float)
        for side in range(3)
    )
    return [(2 * weights @ (right * given) / (weights @ (right + given))).mean(axis=1) for given in answers]
