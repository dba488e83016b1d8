"""A run's report: what its template is given."""

from typing import NamedTuple

from burnish.core.results import Details, Optimization, Round, Tried
from burnish.core.usage import Usage
from burnish.report.html import evidence
from burnish.report.html.charts import Axis
from burnish.report.html.diff import word_diff
from burnish.report.html.page import render
from burnish.report.phrases import count, describe_evidence, describe_verdict, dollars, is_worse, points

_NOTEBOOK_ROWS = 500  # a notebook stores its outputs, and is slow to save when they are large
_VERDICTS = {
    "better": "Better",
    "risky": "Risky",
    "unproven": "Unproven",
    "no_gain": "No gain",
    "untested": "Untested",
}


class Figure(NamedTuple):
    title: str
    value: str
    detail: str


class RoundView(NamedTuple):
    number: int
    ended: Round | None  # None if the budget ran out in it
    candidates: list[Tried]


def render_run(result: Optimization, most_rows: int | None = None) -> str:
    runs = [_view(each, result, most_rows) for each in result.parts]
    return render("run.html", runs=runs, models=result.models, points=points, count=count)


def render_inline(result: Optimization) -> str:
    """For a notebook: the report in a frame of its own, so that neither can restyle or script the other."""
    summaries = [
        " ".join(
            [f"{each.model}:"] * bool(result.models) + [describe_verdict(each), *describe_evidence(each)]
        )
        for each in result.parts
    ]
    return render("inline.html", summaries=summaries, page=render_run(result, _NOTEBOOK_ROWS))


def _view(result: Optimization, whole: Optimization, most_rows: int | None) -> dict[str, object]:
    details = result.details
    headline, *more = describe_verdict(result).replace(". ", ".\n").splitlines()
    rows = Details(pairs=details.pairs[:most_rows]).model_dump_json(exclude_defaults=True)
    low, high = result.test.interval or (0, 0)
    return {
        "result": result,
        "verdict": _VERDICTS[result.verdict],
        "tone": "worse" if is_worse(result) else result.verdict,
        "headline": headline,
        "more": more,
        # The first line of evidence is the scores, which the page shows as figures.
        "notes": describe_evidence(result)[bool(result.test.interval) :] + evidence.unanswered(result),
        "changed": evidence.changed(result),
        "gains": Axis.over([low, high, -0.02, 0.02], format=".0%"),
        "costs": [_run_cost(whole), *_call_cost(result)],
        "diff": word_diff(result.original_prompt, result.candidate),
        "rows": rows.replace("<", r"\u003c"),  # nothing in a script element may look like a tag
        "shown": len(details.pairs[:most_rows]),
        "confusions": evidence.slices(result) + evidence.confusions(result),
        "progress": [*evidence.progress(details), *evidence.spending(whole)],
        "judging": evidence.judging(result),
        "stages": _stages(details),
        "finalist": details.rounds[-1].best if details.rounds else 0,
    }


def _run_cost(result: Optimization) -> Figure:
    usage, title = result.usage, "Cost of the run" + ", all models" * bool(result.models)
    if usage.usd:
        return Figure(
            title, dollars(usage.usd), f"{count(usage.calls, 'call')}, {count(usage.tokens, 'token')}"
        )
    price = "price unknown" if usage.usd is None else "no charge"
    return Figure(title, count(usage.tokens, "token"), f"{count(usage.calls, 'call')}, {price}")


def _call_cost(result: Optimization) -> list[Figure]:
    if not result.details.per_1000_calls:
        return []
    before, after = result.details.per_1000_calls
    priced = bool(before.usd and after.usd)

    def size(usage: Usage) -> float:
        return (usage.usd or 0.0) if priced else usage.tokens

    old, new = (dollars(size(each)) if priced else f"{each.tokens:,}" for each in (before, after))
    unit, title = "" if priced else " tokens", "Cost per 1,000 calls"
    if size(before) == size(after) or not size(before):
        return [Figure(title, "No change" if old == new else new + unit, f"{old} → {new}{unit}")]
    share = size(after) / size(before) - 1
    return [Figure(title, f"{share:+,.{0 if abs(share) >= 0.01 else 1}%}", f"{old} → {new}{unit}")]


def _stages(details: Details) -> list[RoundView]:
    """The candidates by the round that made them. The original is in round 0."""
    ended = {each.number: each for each in details.rounds}
    return [
        RoundView(number, ended.get(number), [each for each in details.candidates if each.round == number])
        for number in sorted({*ended, *(each.round for each in details.candidates)})
    ]
