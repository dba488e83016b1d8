"""What the new prompt costs to use, and what the run cost."""

from typing import NamedTuple

from burnish.core.results import Optimization
from burnish.core.usage import Usage
from burnish.report.phrases import cost_unit, count, dollars, percent_change, two_sides
from burnish.report.sections import Cell, Section, Table

_ROLES = {
    "target": "Answering rows",
    "optimizer": "Writing prompts",
    "judge": "Judging",
    "test_judge": "Judging the test",
    "encoder": "Comparing meanings",
}


class Figure(NamedTuple):
    title: str
    value: str
    detail: str


def figures(result: Optimization) -> list[Figure]:
    """For the first screen."""
    return [*_use_figure(result), _run_figure(result)]


def tables(result: Optimization) -> list[Section]:
    return [*_use_table(result), *_run_table(result)]


def _use_figure(result: Optimization) -> list[Figure]:
    if not result.details.per_1000_calls:
        return []
    before, after = result.details.per_1000_calls
    title = f"Cost per {cost_unit(result)}"
    if before.usd and after.usd is not None:
        change, old, new = percent_change(before.usd, after.usd), dollars(before.usd), dollars(after.usd)
    else:
        change = percent_change(before.tokens, after.tokens)
        old, new = f"{before.tokens:,}", count(after.tokens, "token")
    return [Figure(title, change, f"{old} → {new}") if two_sides(result) else Figure(title, new, "")]


def _run_figure(result: Optimization) -> Figure:
    usage, title = result.usage, "Cost of the run"
    if result.details.model_usage:
        usage, title = result.details.model_usage, "This model's part of the run"
    elif result.by_model or result.models:
        title += ", all models"
    calls, tokens = count(usage.calls, "call"), count(usage.tokens, "token")
    if usage.usd:
        return Figure(title, dollars(usage.usd), f"{calls}, {tokens}")
    return Figure(title, tokens, f"{calls}, {'price unknown' if usage.usd is None else 'no charge'}")


def _use_table(result: Optimization) -> list[Section]:
    if not (result.details.per_1000_calls and two_sides(result)):
        return []
    before, after = result.details.per_1000_calls
    counts = {
        "Tokens in": (before.input_tokens, after.input_tokens),
        "Tokens out": (before.output_tokens, after.output_tokens),
    }
    if max(before.calls, after.calls) > 1000:
        counts["Calls"] = before.calls, after.calls
    rows: list[tuple[Cell, ...]] = [(name, *both, percent_change(*both)) for name, both in counts.items()]
    if before.usd and after.usd is not None:
        rows.append(("Price", dollars(before.usd), dollars(after.usd), percent_change(before.usd, after.usd)))
    columns = ("", "Original", "New prompt", "Change")
    return [
        Table(columns, rows, title=f"To use: per {cost_unit(result)}", note="Measured on the held-out rows.")
    ]


def _run_table(result: Optimization) -> list[Section]:
    details, whole = result.details, result.usage
    parts = {_ROLES.get(role, role.capitalize()): usage for role, usage in details.usage_by_role.items()}
    parts["Total"] = whole
    note = f"The test is included. Budget: {result.budget}."
    if details.model_usage:
        parts = {"This model": details.model_usage, "All models": whole}
        note += " A model's part also counts answers that were reused, and so not paid for."
    columns = ["For", "Calls", "Tokens in", "Tokens out"]
    rows: list[list[Cell]] = [
        [name, usage.calls, usage.input_tokens, usage.output_tokens] for name, usage in parts.items()
    ]
    if whole.known_usd:
        columns.append("Price")
        rows = [[*row, _price(usage)] for row, usage in zip(rows, parts.values(), strict=True)]
    return [Table(columns, rows, title="To find: what the run spent", note=note)]


def _price(usage: Usage) -> str:
    return "unknown" if usage.usd is None else dollars(usage.usd)
