"""How often the verdict is `better` when the finalist is truly no better, and when it truly is.

python benchmarks/false_verdicts.py [--runs 1000]

Scores are simulated, so no model is called. Exits with 1 if a false rate is over 5%.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
from scipy import special, stats

from burnish.evaluation.stats import look_alpha, paired_interval

# Scores of the original and of two finalists, on the same rows: an array of 3 by rows.
Scenario = Callable[[np.random.Generator, int], np.ndarray]
SIZES = (20, 100, 1000)


def ability(rng: np.random.Generator, rows: int, correlation: float) -> np.ndarray:
    """Standard normal values that share each row's difficulty."""
    return correlation**0.5 * rng.normal(size=rows) + (1 - correlation) ** 0.5 * rng.normal(size=(3, rows))


def right_or_wrong(accuracy: float, correlation: float, gain: float = 0) -> Scenario:
    cuts = special.ndtri([[accuracy], [accuracy + gain], [accuracy + gain]])
    return lambda rng, rows: (ability(rng, rows, correlation) < cuts).astype(float)


def smooth(spread: float, gain: float = 0) -> Scenario:
    means = np.array([[0.5], [0.5 + gain], [0.5 + gain]])
    return lambda rng, rows: (means + spread * ability(rng, rows, 0.5)).clip(0, 1)


def rare_failures(share: float) -> Scenario:
    """The finalists are a little better on most rows, and lose all of that on a few that score 0."""

    def draw(rng: np.random.Generator, rows: int) -> np.ndarray:
        scores = rng.uniform(0.9, 1, size=(3, rows))
        scores[0] *= 1 - share
        scores[1:] *= rng.random((2, rows)) > share
        return scores

    return draw


def mostly_low(rng: np.random.Generator, rows: int) -> np.ndarray:
    """The original has a long upper tail, and the finalists have its mean without the tail."""
    return np.vstack([rng.beta(0.2, 1.8, rows), rng.beta(5, 45, (2, rows))])


NO_GAIN = {
    "0/1, accuracy 50%, correlation 0": right_or_wrong(0.5, 0),
    "0/1, accuracy 50%, correlation 0.8": right_or_wrong(0.5, 0.8),
    "0/1, accuracy 75%, correlation 0.5": right_or_wrong(0.75, 0.5),
    "0/1, accuracy 95%, correlation 0.5": right_or_wrong(0.95, 0.5),
    "smooth": smooth(0.2),
    "skewed, long tail": mostly_low,
    "skewed, 3% of rows fail": rare_failures(0.03),
    "skewed, 15% of rows fail": rare_failures(0.15),
}
# For each size, a gain that the usual test finds most of the time.
GAIN = {
    "0/1, accuracy 50%, correlation 0.5": (lambda gain: right_or_wrong(0.5, 0.5, gain), (0.4, 0.16, 0.05)),
    "smooth": (lambda gain: smooth(0.2, gain), (0.13, 0.055, 0.018)),
}


def simulate(scenario: Scenario, rows: int, runs: int) -> np.ndarray:
    rng = np.random.default_rng(rows)
    return np.array([scenario(rng, rows) for _ in range(runs)])


def says_better(scores: np.ndarray, look: int) -> np.ndarray:
    return np.array([paired_interval(run[0], run[look], alpha=look_alpha(look))[0] > 0 for run in scores])


def usual_test(scores: np.ndarray) -> float:
    """The share of runs that McNemar's exact test (on 0/1 scores) or a paired t test calls better."""
    changes = scores[:, 1] - scores[:, 0]
    if np.isin(scores, (0, 1)).all():
        p = stats.binom.cdf((changes < 0).sum(axis=1), (changes != 0).sum(axis=1), 0.5)
    else:
        p = stats.ttest_1samp(changes, 0, axis=1, alternative="greater").pvalue
    return float((p < 0.025).mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs

    print("No true gain. Said `better`: with one look / extended once (exact McNemar or t test, one look)\n")
    print("| Scores |", " | ".join(f"{rows:,} rows" for rows in SIZES), "|\n|---|---|---|---|")
    worst = 0.0
    for name, scenario in NO_GAIN.items():
        cells = []
        for rows in SIZES:
            scores = simulate(scenario, rows, runs)
            once = says_better(scores, 1)
            extended = once | says_better(scores, 2)
            worst = max(worst, extended.mean())
            cells.append(f"{once.mean():.1%} / {extended.mean():.1%} ({usual_test(scores):.1%})")
        print(f"| {name} |", " | ".join(cells), "|")

    print("\nA true gain. Said `better`, with one look\n")
    print("| Scores | Rows | Gain | burnish | Exact McNemar or t test |\n|---|---|---|---|---|")
    for name, (with_gain, gains) in GAIN.items():
        for rows, gain in zip(SIZES, gains, strict=True):
            scores = simulate(with_gain(gain), rows, runs)
            ours = says_better(scores, 1).mean()
            print(f"| {name} | {rows:,} | {gain} | {ours:.0%} | {usual_test(scores):.0%} |")
    return int(worst > 0.05)


if __name__ == "__main__":
    sys.exit(main())
