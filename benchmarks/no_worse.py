"""How often a cheaper prompt passes as `no_worse`: when it is worse by the margin, and when it is as good.

python benchmarks/no_worse.py [--runs 1000] [--margin 2] [--only macro-F1]

Scores are simulated, so no model is called. Each look draws new scores, which is the worst case for
looking again. Exits with 1 if a false rate is over 5%.
"""

import argparse
import itertools
import sys
from collections import Counter
from functools import cache

import numpy as np

from burnish.core.results import SAFE_TO_SHIP, Test
from burnish.evaluation.macro_f1 import change_of_f1, macro_f1
from burnish.evaluation.stats import look_alpha, paired_interval
from burnish.evaluation.verdict import verdict_of

SIZES = (200, 500, 1500)
LOOKS = 3


def right_or_wrong(accuracy, swapped):
    """The new prompt mends a share of the rows, and breaks as many, plus its loss."""

    @cache
    def interval(counts, alpha):
        before, after = (np.repeat(scores, counts) for scores in ([0, 1, 1, 0], [1, 0, 1, 0]))
        return paired_interval(before, after, alpha=alpha)

    def draw(rng, rows, loss, alpha):
        mended, broken = swapped / 2, swapped / 2 + loss
        counts = rng.multinomial(rows, [mended, broken, accuracy - broken, 1 - accuracy - mended])
        return interval(tuple(counts), alpha)

    return draw


def graded(rng, rows, loss, alpha):
    before = rng.uniform(0.3, 0.8, rows)
    return paired_interval(before, before + rng.uniform(-0.2, 0.2, rows) - loss, alpha=alpha)


def graded_with_failures(rng, rows, loss, alpha):
    """A point better on most rows, and 0 on a few."""
    before = rng.uniform(0.91, 0.99, rows)
    fails = rng.random(rows) < (0.01 + loss) / 0.96
    return paired_interval(before, np.where(fails, 0, before + 0.01), alpha=alpha)


def labelled(shares, accuracy, swapped, harmed):
    """Macro-F1. The new prompt mislabels rows of the `harmed` labels, until it has its loss."""
    names = [f"label {number}" for number in range(len(shares))]

    def population(harm):
        cells = Counter()
        for number, (right, share) in enumerate(zip(names, np.array(shares) / sum(shares), strict=True)):
            wrong = names[number - 1]
            both_right = accuracy - swapped / 2
            broken = both_right * harm * (number in harmed)
            cells[right, right, right] = share * (both_right - broken)
            cells[right, right, wrong] = share * (swapped / 2 + broken)
            cells[right, wrong, right] = share * swapped / 2
            cells[right, wrong, wrong] = share * (1 - accuracy - swapped / 2)
        return cells

    @cache
    def with_loss(loss):
        low, high = 0.0, 1.0
        for _ in range(30):
            harm = (low + high) / 2
            before, after = macro_f1(population(harm))
            low, high = (harm, high) if before - after < loss else (low, harm)
        return population(high)

    def draw(rng, rows, loss, alpha):
        cells = with_loss(loss)
        counts = rng.multinomial(rows, list(cells.values()))
        return change_of_f1(+Counter(dict(zip(cells, counts.tolist(), strict=True))), alpha).interval

    return draw


UNEQUAL = [1 / rank for rank in range(1, 11)]
SCENARIOS = {
    "0/1, accuracy 99%, no other row differs": right_or_wrong(0.99, 0),
    "0/1, accuracy 95%, 1% differ": right_or_wrong(0.95, 0.01),
    "0/1, accuracy 90%, 5% differ": right_or_wrong(0.9, 0.05),
    "0/1, accuracy 75%, 15% differ": right_or_wrong(0.75, 0.15),
    "0/1, accuracy 50%, 40% differ": right_or_wrong(0.5, 0.4),
    "graded": graded,
    "graded, a few rows fail": graded_with_failures,
    "macro-F1, 4 labels, no other row differs": labelled([1] * 4, 0.99, 0, range(4)),
    "macro-F1, 4 labels, 5% differ": labelled([1] * 4, 0.9, 0.05, range(4)),
    "macro-F1, 10 unequal labels, the rarest is harmed": labelled(UNEQUAL, 0.95, 0, [9]),
    "macro-F1, 10 unequal labels, 2% differ": labelled(UNEQUAL, 0.9, 0.02, range(10)),
}


def passes(scenario, rows, loss, margin, runs, looks):
    """For each run and look, whether the new prompt would be shipped."""
    rng = np.random.default_rng(rows)
    shipped = np.zeros((runs, looks), dtype=bool)
    for run, look in itertools.product(range(runs), range(looks)):
        interval = scenario(rng, rows, loss, look_alpha(look + 1))
        test = Test(interval=interval, gain=sum(interval) / 2)
        shipped[run, look] = verdict_of(test, margin=margin) in SAFE_TO_SHIP
    return shipped


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--margin", type=float, default=2)
    parser.add_argument("--only", default="", help="the start of the scenarios' names")
    arguments = parser.parse_args()
    margin, runs = arguments.margin / 100, arguments.runs

    print(f"Passed, in %. Worse by the margin: one look / any of {LOOKS} looks (as good: one look)\n")
    print("| Scores |", " | ".join(f"{rows:,} rows" for rows in SIZES), "|\n|---|---|---|---|")
    worst = 0.0
    for name, scenario in SCENARIOS.items():
        if not name.startswith(arguments.only):
            continue
        cells = []
        for rows in SIZES:
            false = passes(scenario, rows, margin, margin, runs, LOOKS)
            once, ever = false[:, 0].mean(), false.any(axis=1).mean()
            power = passes(scenario, rows, 0.0, margin, runs, 1).mean()
            worst = max(worst, ever)
            cells.append(f"{100 * once:.1f} / {100 * ever:.1f} ({100 * power:.0f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    return int(worst > 0.05)


if __name__ == "__main__":
    sys.exit(main())
