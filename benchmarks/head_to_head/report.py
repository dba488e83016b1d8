"""Turn the recorded runs into table.md and chart.svg, beside them.

python -m benchmarks.head_to_head.report
"""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean, variance
from typing import NamedTuple

from benchmarks.head_to_head import chart, grid
from burnish.evaluation.stats import mean_interval, paired_interval

NOTE = (
    "A cell is the test score in %, averaged over seeds, with its 95% interval over the test rows, and the "
    "search tokens spent by then. The intervals leave out the spread between seeds."
)


class Point(NamedTuple):
    """One tool on one task at one share of the budget, averaged over seeds."""

    rows: list[float]
    tokens: float

    @property
    def score(self):
        return fmean(self.rows)

    def __str__(self):
        low, high = mean_interval(self.rows)
        return f"**{100 * self.score:.1f}** ({100 * low:.0f}–{100 * high:.0f}), {self.tokens / 1000:.0f}k"


def shares_of(record):
    """Each checkpoint, by its share of the full budget. A run with a tenth of it stands for that tenth."""
    if not record["budget"]:
        return {0.0: record["checkpoints"]["100%"]}
    if record["budget"] < grid.TOKENS:
        return {record["budget"] / grid.TOKENS: record["checkpoints"]["100%"]}
    has_own_small_run = len(grid.budgets(record["tool"], grid.TOKENS)) > 1
    shares = grid.SHARES[1:] if has_own_small_run else grid.SHARES
    return {share: record["checkpoints"][f"{share:.0%}"] for share in shares}


def points_of(records):
    """By task, tool and share."""
    grouped = defaultdict(list)
    for record in records:
        for share, checkpoint in shares_of(record).items():
            grouped[record["task"], record["tool"], share].append(checkpoint)
    points = {}
    for key, checkpoints in grouped.items():
        seeds = [map(float, each["outcomes"].split()) for each in checkpoints]
        rows = [fmean(row) for row in zip(*seeds, strict=True)]
        points[key] = Point(rows, fmean(each["tokens"] for each in checkpoints))
    return points


def table(points, tasks):
    yield f"| Tool | Share of the budget | {' | '.join(tasks)} | Mean |"
    yield "|---" * (len(tasks) + 3) + "|"
    for tool in grid.TOOLS:
        for share in (0.0, *grid.SHARES):
            row = [points.get((task, tool, share)) for task in tasks]
            if any(row):
                cells = " | ".join(str(point or "not run") for point in row)
                mean = f"{100 * fmean(point.score for point in row):.1f}" if all(row) else ""
                yield f"| {tool} | {share:.0%} | {cells} | {mean} |"


def difference(pairs):
    """The mean over tasks of a paired difference, with a normal interval over the test rows."""
    changes = [[a - b for a, b in zip(ours.rows, theirs.rows, strict=True)] for ours, theirs in pairs]
    mean = 100 * fmean(map(fmean, changes))
    margin = 196 * math.sqrt(sum(variance(each) / len(each) for each in changes)) / len(changes)
    return f"{mean:+.1f} points ({mean - margin:+.1f} to {mean + margin:+.1f})"


def comparisons(points, tasks):
    """`auto` against each other tool's final prompt, on the tasks that both have run."""
    others = [(tool, 0.0) for tool in grid.CONTROLS] + [(tool, 1.0) for tool in grid.RIVALS]
    for share in (0.1, 1.0):
        for other in others:
            both = [task for task in tasks if {(task, "auto", share), (task, *other)} <= points.keys()]
            if both:
                pairs = [(points[task, "auto", share], points[task, *other]) for task in both]
                where = ", ".join(both)
                yield f"- `auto` at {share:.0%} against `{other[0]}`, on {where}: {difference(pairs)}."


def proofs(points, tasks):
    """Whether the test rows prove the gain of `auto`'s finalist, as its verdict would need."""
    for task in tasks:
        seed = points.get((task, "seed", 0.0))
        for share in (0.1, 1.0):
            if seed and (ours := points.get((task, "auto", share))):
                is_proven = paired_interval(seed.rows, ours.rows)[0] > 0
                yield f"- On {task} at {share:.0%}, the gain is {'proven' if is_proven else 'not proven'}."


def report(records):
    """The Markdown and the SVG."""
    points = points_of(records)
    lines = [NOTE]
    groups = {"Development tasks": grid.DEVELOPMENT, "Tasks kept for the end": grid.FINAL}
    for title, group in groups.items():
        if tasks := [task for task in group if any(task in key for key in points)]:
            lines += [f"\n### {title}\n", *table(points, tasks), ""]
            lines += [*comparisons(points, tasks), *proofs(points, tasks)]
    lines += [
        f"\n`{each['tool']}` ended early on {each['task']}, with {each['failure']}."
        for each in records
        if each["failure"]
    ]
    panels = defaultdict(lambda: defaultdict(list))
    for (task, tool, _), point in sorted(points.items()):
        panels[task][tool].append((point.tokens, point.score, *mean_interval(point.rows)))
    return "\n".join(lines) + "\n", chart.draw(panels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--results", type=Path, default=grid.RESULTS)
    given = parser.parse_args()
    if not (found := [json.loads(path.read_bytes()) for path in sorted(given.results.glob("*.json"))]):
        parser.error(f"{given.results} holds no runs")
    markdown, svg = report(found)
    (given.results / "table.md").write_text(markdown, "utf-8")
    (given.results / "chart.svg").write_text(svg, "utf-8")
    print(markdown)
