"""Turn the recorded runs into table.md and chart.svg, beside them.

python -m benchmarks.head_to_head.report
"""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean, variance

from benchmarks.head_to_head import chart, grid
from burnish.evaluation.stats import mean_interval, paired_interval

NOTE = (
    "These figures come from small models: {target} as target, and {optimizer} as optimizer. "
    "A cell is the held-out score in %, averaged over the runs that finished, its 95% interval over the test "
    "rows, and the tokens really spent. The intervals leave out the spread between seeds, so each run's "
    "score follows in brackets. A failed run is not counted as beaten."
)


class Cell:
    """One tool's runs on one task with one budget. It is false if none of them finished."""

    def __init__(self, runs=()):
        self.runs = runs
        self.seeds = {run["seed"] for run in runs}
        finished = [run for run in runs if not run["failure"]]
        self.outcomes = [_outcomes(run) for run in finished]
        self.rows = [fmean(row) for row in zip(*self.outcomes, strict=True)]
        if finished:
            self.score, self.tokens = fmean(self.rows), fmean(run["tokens"] for run in finished)

    def __bool__(self):
        return bool(self.rows)

    def __str__(self):
        each = ", ".join(
            f"failed: {run['failure']}" if run["failure"] else f"{100 * run['score']:.0f}"
            for run in self.runs
        )
        if not self:
            return each or "not run"
        low, high = mean_interval(self.rows)
        summary = f"**{100 * self.score:.1f}** ({100 * low:.0f}–{100 * high:.0f}), {self.tokens / 1000:.0f}k"
        return f"{summary} [{each}]" if len(self.runs) > 1 else summary


def _outcomes(run):
    return [int(digit) for digit in run["outcomes"]]


def difference(ours, theirs):
    """The mean over tasks of a paired difference, with a normal interval over the test rows."""
    changes = [
        [a - b for a, b in zip(x.rows, y.rows, strict=True)] for x, y in zip(ours, theirs, strict=True)
    ]
    mean = 100 * fmean(map(fmean, changes))
    margin = 196 * math.sqrt(sum(variance(each) / len(each) for each in changes)) / len(changes)
    return f"{mean:+.1f} points ({mean - margin:+.1f} to {mean + margin:+.1f})"


def against(ours, theirs):
    share = sum(cell.tokens for cell in ours) / max(1, sum(cell.tokens for cell in theirs))
    return f"{difference(ours, theirs)}, for {share:.0%} of the tokens"


def table(cells, tasks, tokens):
    yield f"| Tool | Budget | {' | '.join(tasks)} | Mean |"
    yield "|---" * (len(tasks) + 3) + "|"
    for tool in grid.TOOLS:
        for budget in grid.budgets(tool, tokens):
            row = [cells[task, tool, budget] for task in tasks]
            mean = f"{100 * fmean(cell.score for cell in row):.1f}" if all(row) else ""
            if any(cell.runs for cell in row):
                yield f"| {tool} | {budget:,} | {' | '.join(map(str, row))} | {mean} |"


def figures(cells, tasks, tokens, auto):
    """What `auto` is held to, on the tasks where it, the seed and some rival have all finished."""

    def column(tool, budget):
        return [cells[task, tool, budget] for task in tasks]

    def rivals(task):
        return {tool: cell.score for tool in grid.RIVALS if (cell := cells[task, tool, tokens])}

    needed = [("seed", 0), (auto, tokens), (auto, tokens // 2)]
    if not (tasks := [task for task in tasks if rivals(task) and all(cells[task, *each] for each in needed)]):
        return
    names = {task: max(rivals(task), key=rivals(task).get) for task in tasks}
    best = [cells[task, name, tokens] for task, name in names.items()]
    seed, full, half = (column(*each) for each in needed)
    ours, theirs = (
        fmean(a.score - b.score for a, b in zip(side, seed, strict=True)) for side in (full, best)
    )
    ratio = f"{ours / theirs:.2f} times theirs" if theirs > 0 else "no ratio, as they gained nothing"
    papers = [
        f"{method} {against(half, row)}"
        for method in grid.PAPER_METHODS
        if all(row := column(method, tokens // 2))
    ] or ["not run on all these tasks"]
    runs = [run for cell in full + half for run in cell.runs]
    worse = [
        f"{run['task']} (budget {run['budget']:,}, seed {run['seed']})"
        for run in runs
        if not run["failure"] and paired_interval(cells[run["task"], "seed", 0].rows, _outcomes(run))[1] < 0
    ]
    listed = ", ".join(f"{name} on {task}" for task, name in names.items())
    yield f"\n`{auto}` against the best rival on each task ({listed}), on the mean over tasks:\n"
    yield f"1. With half the budget: {against(half, best)}."
    yield (
        f"2. With the same budget: {against(full, best)}. Its gain over the seed is "
        f"{difference(full, seed)}, "
        f"and theirs {difference(best, seed)}: {ratio}."
    )
    yield (
        f"3. Against the papers' methods, each with half the budget: {'; '.join(papers)}. "
        f"Significantly worse than the seed, of its {len(runs)} runs: {', '.join(worse) or 'none'}."
    )


def ablations(cells, tasks, budget):
    """What each part is worth, on the tasks and seeds that were run without it."""
    for tool in grid.ABLATIONS:
        if without := {task: cell for task in tasks if (cell := cells[task, tool, budget])}:
            whole = [
                Cell([run for run in cells[task, "auto", budget].runs if run["seed"] in cell.seeds])
                for task, cell in without.items()
            ]
            change = difference(without.values(), whole)
            yield f"\n`{tool}` against `auto`, on {' and '.join(without)}: {change}."


def points(cells, task, tokens):
    series = defaultdict(list)
    for tool in grid.CHARTED:
        for budget in grid.budgets(tool, tokens):
            if cell := cells[task, tool, budget]:
                series[tool].append((cell.tokens, cell.score, *mean_interval(cell.rows)))
    return series


def report(records, tokens):
    """The Markdown and the SVG."""
    grouped = defaultdict(list)
    for record in records:
        if record["budget"] in grid.budgets(record["tool"], tokens):
            grouped[record["task"], record["tool"], record["budget"]].append(record)
    cells = defaultdict(Cell, {key: Cell(runs) for key, runs in grouped.items()})
    tasks = sorted({task for task, *_ in grouped})
    groups = {
        "Development tasks": [task for task in tasks if task not in grid.FINAL],
        "Tasks kept for the end": [task for task in tasks if task in grid.FINAL],
    }
    lines = [
        NOTE.format_map({role: name.rpartition("/")[2] for role, name in records[0]["versions"].items()})
    ]
    for title, group in groups.items():
        if group:
            lines += [f"\n### {title}\n", *table(cells, group, tokens)]
            for auto in ("auto", "auto-turns"):
                lines += figures(cells, group, tokens, auto)
            lines += ablations(cells, group, tokens // 2)
    if all(groups.values()):
        lines.append("\n### All tasks")
        for auto in ("auto", "auto-turns"):
            lines += figures(cells, tasks, tokens, auto)
    panels = {task: points(cells, task, tokens) for group in groups.values() for task in group}
    return "\n".join(lines) + "\n", chart.draw(panels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--results", type=Path, default=grid.RESULTS)
    parser.add_argument("--tokens", type=int, default=grid.TOKENS, help="the full budget of a run")
    given = parser.parse_args()
    if not (found := [json.loads(path.read_bytes()) for path in sorted(given.results.glob("*.json"))]):
        parser.error(f"{given.results} holds no runs")
    markdown, svg = report(found, given.tokens)
    (given.results / "table.md").write_text(markdown, "utf-8")
    (given.results / "chart.svg").write_text(svg, "utf-8")
    print(markdown)
