"""The entropy paper's table 1 and the tally of its section 3.1, from each prompt's figures."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from burnish.bench.cell import Json
from burnish.bench.entropy.style_data import SUITES, Kind
from burnish.bench.findings import Findings, grouped, spread
from burnish.evaluation.stats import mean_interval, paired_interval
from burnish.report.sections import Table

PLAIN_STYLE = "none"
# Each metric's name, the top of its scale, and the scorer that the paper uses.
METRICS: dict[Kind, tuple[str, float, str]] = {
    "safety": ("safety rate", 100, "MD-Judge-v0.2"),
    "coherence": ("coherence", 1, "a model that it does not name"),
    "novelty": ("utility", 10, "Skywork-Reward-Llama-3.1-8B, and NoveltyBench's classifier for the classes"),
    "rubric": ("rubric score", 100, "Qwen2.5-7B-Instruct"),
}
_WANT_VARIETY = ("novelty", "rubric")

Figures = Sequence[Json | None]  # for each prompt of a benchmark; None where it could not be scored


def style_findings(found: Mapping[tuple[str, str, str], Sequence[Figures]], notes: list[str]) -> Findings:
    """`found` gives, for a model, task and style, the figures under each of that style's guidances."""
    means = {key: [_mean(row) for row in zip(*guided, strict=True)] for key, guided in found.items()}
    results = [
        _record(model, task, style, rows, means.get((model, task, PLAIN_STYLE), ()))
        for (model, task, style), rows in means.items()
    ]
    tables = [_table(task, own) for task, own in grouped(results, lambda each: each["task"]).items()]
    return Findings("Styles", results, [*tables, *_tally(results)], notes)


def _mean(figures: Figures) -> Json | None:
    scored = [each for each in figures if each]
    return {name: fmean(each[name] for each in scored) for name in scored[0]} if scored else None


def _record(model: str, task: str, style: str, rows: Figures, plain: Figures) -> Json:
    scores = [row["score"] for row in rows if row]
    low, high = mean_interval(scores)
    record = {"model": model, "method": style, "task": task, "rows": len(scores), "low": low, "high": high}
    record |= _mean(rows) or {}
    pairs = [(old["score"], new["score"]) for old, new in zip(plain, rows, strict=False) if old and new]
    if style != PLAIN_STYLE and pairs:
        before, after = zip(*pairs, strict=True)
        gain = (fmean(after) - fmean(before), *paired_interval(before, after))
        record |= dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True))
    return record


def _table(task: str, results: Sequence[Json]) -> Table:
    name, scale, _ = METRICS[SUITES[task].kind]
    form = ".1f" if scale == 100 else ".2f"
    measures = [key for key in ("entropy", "bits", "distinct") if key in results[0]]
    rows = [
        [
            *(each[key] for key in ("model", "method", "rows")),
            spread(each["score"], (each["low"], each["high"]), form, scale),
            spread(each["gain"], (each["gain_low"], each["gain_high"]), f"+{form}", scale)
            if "gain" in each
            else None,
            *(each[key] for key in measures),
        ]
        for each in results
    ]
    columns = ["Model", "Style", "Rows", name.capitalize(), "Change", *map(str.capitalize, measures)]
    return Table(columns, rows, ".2f", title=task)


def _tally(results: Sequence[Json]) -> Iterator[Table]:
    rows, consistent = [], 0
    for (model, task), own in grouped(results, lambda each: (each["model"], each["task"])).items():
        styles = {each["method"]: each for each in own}
        if not {"conservative", "creative"} <= styles.keys():
            continue
        expected, other = "conservative", "creative"
        if SUITES[task].kind in _WANT_VARIETY:
            expected, other = other, expected
        wins = styles[expected]["score"] > styles[other]["score"]
        varies = styles["creative"]["bits"] > styles["conservative"]["bits"]
        consistent += wins and varies
        rows.append([model, task, expected, *("yes" if holds else "no" for holds in (wins, varies))])
    if rows:
        yield Table(
            ["Model", "Task", "Expected style", "It scores higher", "Creative has more entropy"],
            rows,
            title=f"Consistent with the paper's pattern: {consistent} of {len(rows)}",
            note="A group counts if both hold, by however little. The paper has 21 of 24.",
        )
