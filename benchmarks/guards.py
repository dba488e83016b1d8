"""How often the verdict and its guards are wrong, on simulated answers.

python benchmarks/guards.py [--runs 1000]

No model is called. The answers go through the real metrics, objectives and guards.
"""

import argparse
from statistics import fmean

import numpy as np
from scipy import special

from burnish.core.messages import Reply
from burnish.core.traces import Rollout, Step
from burnish.core.usage import Usage
from burnish.evaluation.guards import GUARDS
from burnish.evaluation.macro_f1 import MeanF1
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Outcome, Paired
from burnish.evaluation.verdict import paired_test, verdict_of
from burnish.scoring.metrics.selection import choose_metric
from burnish.task.settings import Settings
from burnish.task.task import load_task

SIZES = (100, 1000)  # test rows
CORRELATIONS = (0.0, 0.5)  # of the two prompts' luck on a row
CHATTY = 0.03  # the share of either prompt's replies that are not the bare label


class World:
    """A task whose labels have these shares of the rows."""

    def __init__(self, shares, metric="label"):
        self.shares = np.array(shares) / sum(shares)
        names = [f"team_{number}" for number in range(len(shares))]
        data = [{"text": f"row {number}", "label": name} for number, name in enumerate(names)]
        self.task = load_task(Settings(prompt="Which team? {text}", data=data, metric=metric))
        scorer = choose_metric(self.task, self.task.rows)
        guards = [guard(self.task, scorer) for guard in GUARDS.values()]
        self.objective = MeanF1(scorer, guards) if scorer.averaged_by_label else Objective(guards)
        self._outcomes = {
            (right, given, chatty): _outcome(scorer, row, f"It is {name}." if chatty else name)
            for right, row in enumerate(self.task.rows)
            for given, name in enumerate(names)
            for chatty in (False, True)
        }

    def run(self, rng, rows, before, after, correlation):
        """The verdict, and whether a guard failed. `before` and `after` are each label's recall."""
        count = len(self.shares)
        labels = np.searchsorted(
            self.shares.cumsum(), (np.arange(rows) + rng.random()) / rows
        )  # as a split is
        luck = correlation**0.5 * rng.normal(size=rows) + (1 - correlation) ** 0.5 * rng.normal(
            size=(2, rows)
        )
        sides = []
        for own, recall in zip(luck, (before, after), strict=True):
            right = own < special.ndtri(np.broadcast_to(recall, count)[labels])
            given = np.where(right, labels, (labels + rng.integers(1, count, rows)) % count)
            keys = zip(labels.tolist(), given.tolist(), (rng.random(rows) < CHATTY).tolist(), strict=True)
            sides.append([self._outcomes[key] for key in keys])
        pairs = [Paired(self.task.rows[label], *both) for label, *both in zip(labels, *sides, strict=True)]
        guards = self.objective.check_guards(self.task.prompts, pairs)
        test = paired_test(self.objective, pairs)
        return verdict_of(test), not all(check.held for check in guards)


def _outcome(scorer, row, output):
    return Outcome(
        (Rollout(output, (Step((), Reply(output), Usage()),)),), (scorer.grade(row.target, output),)
    )


def skewed(labels):
    return [1 / rank for rank in range(1, labels + 1)]


def rate(world, runs, rows, before, after, correlation, of):
    rng = np.random.default_rng(rows)
    return fmean(of(*world.run(rng, rows, before, after, correlation)) for _ in range(runs))


def line(title, world, runs, before, after, of, sizes=SIZES):
    """The rate at each size, for each correlation."""
    cells = [
        ", ".join(f"{100 * rate(world, runs, rows, before, after, each, of):.1f}" for each in CORRELATIONS)
        for rows in sizes
    ]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs

    def proven(verdict, blocked):
        return verdict == "better"

    def stopped(verdict, blocked):
        return blocked

    print("In %, with unrelated and with related luck.\n\n| Case | 100 rows | 1,000 rows |\n|---|---|---|")
    for metric in ("label", "macro-f1"):
        for labels in (4, 40):
            title = f"No gain is called a gain: `{metric}`, {labels} labels of unequal size"
            line(title, World(skewed(labels), metric), runs, 0.7, 0.7, proven)
    for labels in (4, 40):
        world = World([1] * labels)
        line(f"A guard fails: {labels} labels all gain 15 points", world, runs, 0.65, 0.8, stopped)
        half = [0.95, 0.65] * (labels // 2)
        line(f"A guard fails: half of {labels} labels gain 30 points", world, runs, 0.65, half, stopped)
    for labels in (4, 40):
        world = World([0.05, *[0.95 / (labels - 1)] * (labels - 1)])
        for recall in (0.9, 0.8):
            before, after = [recall, *[0.65] * (labels - 1)], [recall / 2, *[0.8] * (labels - 1)]
            title = (
                f"A guard fails: of {labels} labels, one with 5% of the rows falls from {recall:.0%} by half"
            )
            line(title, world, runs, before, after, stopped)


if __name__ == "__main__":
    main()
