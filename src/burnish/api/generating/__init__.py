"""Starts a task from what a user has: rows, a log with comments, or only a prompt."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from burnish.api.blocking import blocking
from burnish.api.calling import read_settings
from burnish.api.generating.application import INPUT, Application, read_application
from burnish.api.generating.inputs import MOST_TRIES, InputWriting, Values
from burnish.api.generating.standards import Drafting
from burnish.api.generating.writer import ATTEMPTS, open_writer
from burnish.api.keywords import RewriteKeywords
from burnish.api.starter import ROWS, TASK, refuse_to_overwrite, write_own
from burnish.core.errors import BurnishError, InputError, OutOfBudget
from burnish.core.events import Announcer, Estimate, Listener, Notice
from burnish.core.usage import Budget, Usage
from burnish.data.columns import Columns
from burnish.data.files import expand_user
from burnish.data.split import find_units, split
from burnish.report.phrases import describe_usage
from burnish.run.choose import choose_task
from burnish.run.models import ModelResolver
from burnish.run.plan import require_price
from burnish.runtime.model import ModelConfig
from burnish.scoring.metrics import JUDGE
from burnish.task.task import Task
from burnish.task.template import Template

_DEFAULT_USD = 5.0
_OF_OWN_ROWS = ("sheet", "input", "target", "group", "feedback", "rating", "reply")
_FOR_INIT_ALONE = ("budget_calls", "budget_tokens", "budget_usd", "cache")


@dataclass(frozen=True)
class Writing:
    """What a model is to write before the task file can be written."""

    application: Application
    writer: ModelConfig
    inputs: InputWriting | None
    standards: Drafting | None

    def estimate(self) -> Estimate:
        given = self.application.settings.budget
        usage = sum((step.cost(self.writer) for step in (self.inputs, self.standards) if step), Usage())
        if given.usd:
            require_price(self.writer)
        rows = self.inputs.wanted if self.inputs else 0
        default = Budget(calls=MOST_TRIES * rows + 2 * ATTEMPTS, usd=_DEFAULT_USD if usage.usd else None)
        if self.standards and not rows:
            rows = len(self.standards.comments)
        return Estimate(usage, given or default, not given, test_rows=rows, command="init", rows=rows)


async def init_async(
    folder: str | os.PathLike[str] = ".",
    *,
    generate: int | None = None,
    on_event: Listener | None = None,
    **settings: Unpack[RewriteKeywords],
) -> Path:
    """Write a task file to review, and return its path.

    A model is called only to write inputs, and to draft criteria for those or for a log with comments.

    Args:
        folder: Where the files go. Nothing in it is overwritten.
        generate: How many inputs to write, for a prompt that has no `data`.
        on_event: Called with each notice and stage, and with the estimate.
        settings: Those of a task file. A budget is for this call alone.
    """
    emit = Announcer(on_event)
    place = expand_user(folder)
    given = {name: value for name, value in settings.items() if value is not None}
    rows: list[Values] = []
    drafted: dict[str, list[str]] = {}
    if writing := plan_writing(generate, given, emit):
        refuse_to_overwrite(place, [TASK, ROWS] if writing.inputs else [TASK])
        drafted, rows = await _write(writing, emit)
        application = writing.application
        given = {"metric": JUDGE} | given
        if rows and application.placeholders and application.takes_a_message:
            given.setdefault("prompt", f"{{{INPUT}}}")
    write_own(place, {key: given[key] for key in given if key not in _FOR_INIT_ALONE}, drafted, rows)
    return place / TASK


init = blocking(init_async)


def plan_writing(generate: int | None, given: Mapping[str, Any], emit: Listener) -> Writing | None:
    """Read and check everything. It gives None if the task needs nothing from a model."""
    if (generate is None) == (given.get("data") is None):
        raise InputError("Give your own rows with --data FILE, or have some written with --generate N.")
    if generate is not None and generate < 1:
        raise InputError(f"--generate should be 1 or more, not {generate}.")
    if generate and (of_rows := [name for name in _OF_OWN_ROWS if given.get(name)]):
        raise InputError(f"--{of_rows[0]} is for rows of your own. Leave it out with --generate.")
    if not isinstance(given.get("data", ""), str | os.PathLike):
        raise InputError("A task file needs its rows in a file. Save them, and give the path as `data`.")
    settings = read_settings(None, given.get("data"), given, emit)
    if generate is None and not settings.feedback:
        return None
    wants_standards = not settings.criterion and settings.metric in (None, JUDGE)

    if generate:
        application = read_application(settings)
        inputs, comments = InputWriting(application, generate), []
        task = Task(application.settings, application.prompts, (), Template(), Columns((), None), [])
    else:
        task = choose_task(settings)
        application = Application(task.settings, task.prompts)
        inputs, comments = None, _search_comments(task)
        if task.columns.target or not (comments and wants_standards):
            return None
    writer = replace(ModelResolver(settings, emit).optimizer(task, {}), role="writer")
    return Writing(application, writer, inputs, Drafting(application, comments) if wants_standards else None)


def _search_comments(task: Task) -> list[str]:
    """The criteria guide the search, so the comments on test rows stay out of them."""
    settings = task.settings
    units = find_units([*task.rows, *(task.test_rows or ())], settings.group)
    sides = split(task.rows, size=settings.test_size, seed=settings.seed, test=task.test_rows, units=units)
    return [row.comment for row in sides.search if row.comment]


async def _write(writing: Writing, emit: Listener) -> tuple[dict[str, list[str]], list[Values]]:
    """The drafted settings, and the rows."""
    estimate = writing.estimate()
    budget = estimate.budget
    emit(estimate)
    too_small = f"The budget of {budget} is too small for this. Raise it, or ask for fewer rows."
    if budget.fits(estimate.usage) < 1:
        raise InputError(too_small)
    async with open_writer(writing.writer, writing.application.settings, budget, emit) as writer:
        try:
            drafted = await writing.standards.run(writer) if writing.standards else {}
            rows = await writing.inputs.run(writer) if writing.inputs else []
        except OutOfBudget:
            raise BurnishError(too_small) from None
        emit(Notice(f"Spent: {describe_usage(writer.gateway.spend.total)}"))
    return drafted, rows
