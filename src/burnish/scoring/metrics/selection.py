"""Which metric scores a task: the one that was named, or the one that its rows call for."""

import re
from collections.abc import Sequence
from typing import Any

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.scoring.metrics import JUDGE, METRICS
from burnish.scoring.metrics.custom import CustomMetric
from burnish.scoring.metrics.custom.loading import load_function, names_a_function
from burnish.scoring.metrics.inference import infer_metric
from burnish.scoring.metrics.metric import Metric, unusable
from burnish.scoring.metrics.structured.tool_call import ToolCalls, calls_an_offered_tool
from burnish.scoring.metrics.targets import is_list_of_texts, parsed
from burnish.task.settings import Settings
from burnish.task.task import Task

_ASSERTION = re.compile(
    r"(?:not-)?(?:i?contains(?:-\w+)?|equals|starts-with|regex|similar|levenshtein|llm-rubric|grade|factuality"
    r"|model-graded-\w+|g-eval|javascript|python|fn|eval|file|rouge-n|bleu|latency|cost)(?:\([\d.]+\))?:"
    r'|(?:not-)?(?:is|contains)-(?:json|sql|xml|refusal)\b|\[\{"type": "[\w-]+", "(?:value|threshold)"'
)


def choose_metric(task: Task, visible: Sequence[Row]) -> Metric[Any] | CustomMetric | None:
    """The task's metric, or None if a judge is to score it.

    Args:
        task: With all its rows, each of which must be scorable.
        visible: The rows that a search may see.
    """
    settings = task.settings
    rows = [*task.rows, *(task.test_rows or ())]
    if callable(settings.metric):
        return CustomMetric(settings.metric, visible)
    if settings.metric and names_a_function(settings.metric):
        return CustomMetric(load_function(settings.metric, "metric"), visible)
    _refuse_assertions(task)
    name = settings.metric or _inferred(task, rows)
    if name == JUDGE:
        return None
    kind = METRICS.find(name, JUDGE, "FILE.py:FUNCTION")
    if task.columns.target is None and not kind.works_without_targets(settings):
        raise InputError(f"The metric {name} needs right answers. Name their column with --target.")
    try:
        as_sent = {"prompt": _wording(task), "system": None, "target": task.columns.target}
        return make_metric(name, rows, visible, settings.model_copy(update=as_sent))
    except InputError as error:
        raise InputError(f"{settings.data.origin}: {error}") from None


def make_metric(name: str, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> Metric[Any]:
    """A built-in metric. Raises `InputError` if it cannot use some row's target."""
    kind = METRICS.find(name)
    for other in METRICS.values():
        for option in other.options:
            if option not in kind.options and getattr(settings, option) is not None:
                raise InputError(
                    f"The metric {name} takes no {option}. Remove it, or use the metric {other.name}."
                )
    metric = kind(rows, visible, settings)
    for row in rows:
        metric.expect(row)
    return metric


def plain_metric(task: Task) -> str | None:
    """The name of the metric that the task's right answers plainly call for, if there is one."""
    rows = [*task.rows, *(task.test_rows or ())]
    if task.settings.tools and any(calls_an_offered_tool(task.settings.tools, row) for row in rows):
        return ToolCalls.name
    return infer_metric(rows, (task.columns.target or "").rpartition(".")[2], _wording(task))


def _wording(task: Task) -> str:
    return "\n".join(task.prompts.values())


def _refuse_assertions(task: Task) -> None:
    """A cell such as `contains: Paris` is an order to another tool, and no right answer."""
    column = task.columns.target or ""
    assertions = [row for row in task.rows if _ASSERTION.match(row.target or "")]
    in_their_column = column.startswith("__expected")
    mostly = 2 * len(assertions) > len(task.rows) and not task.settings.metric
    if assertions and (in_their_column or mostly):
        raise unusable(
            assertions[0],
            "is an assertion of promptfoo's",
            f"Put plain answers in {column!r} and choose a metric such as contains or regex, "
            "or read the cells in a metric of your own",
        )


def _inferred(task: Task, rows: Sequence[Row]) -> str:
    for name, kind in METRICS.items():
        if any(getattr(task.settings, option) for option in kind.options):
            return name
    if task.columns.target is None or not any(row.target for row in rows):
        return JUDGE
    if task.columns.log and not all(row.target for row in rows):
        return JUDGE  # the few corrections are its references
    if inferred := plain_metric(task):
        return inferred
    settings = task.settings
    if settings.requirements or settings.rubric or settings.criterion or task.columns.log:
        return JUDGE
    if any(is_list_of_texts(parsed(row.target or "")) for row in rows):
        raise InputError(
            f"{task.settings.data.origin}: the lists in {task.columns.target!r} could mean all "
            "their items, or any one. "
            "For all, pass --metric set. For any one, pass --metric exact, contains or f1."
        )
    raise InputError(
        f"{task.settings.data.origin}: the answers in {task.columns.target!r} are free text, "
        "so it is unclear how to score them. Pass --metric f1, contains, exact or judge."
    )
