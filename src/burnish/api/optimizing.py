"""The main job: split, search, test. Resuming is the same job, replayed from its journal."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, Unpack

from burnish.api import runs
from burnish.api.blocking import blocking
from burnish.api.calling import PromptSource, as_settings, read_settings
from burnish.api.keywords import Keywords
from burnish.api.tracking import check_tracker, tracking
from burnish.core import __version__
from burnish.core.errors import InputError
from burnish.core.events import Announcer, Listener, Notice
from burnish.core.usage import Budget, Usage
from burnish.data.files import expand_user
from burnish.run import estimate as estimating
from burnish.run.choose import make_plan
from burnish.run.execute import execute
from burnish.run.result import Result
from burnish.run.storage import folder, snapshot, trust
from burnish.task.settings import Settings, check

_BUDGET_SETTINGS = tuple(as_settings(Budget()))


async def optimize_async(
    prompt: PromptSource = None,
    data: object = None,
    *,
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Result:
    """Search for a better prompt, and test it on rows that the search never saw.

    Args:
        prompt: The user message, with {column} placeholders; or the `Path` of a file that holds it. For a
            `program`, a dict of its prompts by name.
        data: The rows: a file's path, a list of dicts or a data frame.
        on_event: Called with each notice, stage and new leader.
        settings: Those of a task file, such as `model`, `metric` and `budget_calls`. `task` names one.

    Raises:
        InputError: The input is at fault. No model has been called.
        RunStopped: The run cannot go on now, but `resume` can continue it.
    """
    emit = Announcer(on_event)
    plan = make_plan(read_settings(prompt, data, settings, emit), "optimize", emit)
    check_tracker(plan.settings.track)
    budget, place = estimating.budget_for(plan), folder.new_folder(plan.settings.out)
    unused = False
    try:
        with folder.open_journal(place, new=True) as journal:
            began = snapshot.save(journal, plan, budget)
            trust.remember(plan.settings, began)
            runs.register(place, began)
            guess = replace(estimating.estimate(plan, budget), run_dir=str(place))
            try:
                async with tracking(plan.settings.track, began, place, emit):
                    return await execute(plan, journal, place, [budget], guess, emit, new=True)
            except InputError:
                unused = not journal.spent()
                raise
    finally:
        if unused:
            folder.discard(place)


async def resume_async(
    run_dir: str | os.PathLike[str], *, on_event: Listener | None = None, **settings: Unpack[Keywords]
) -> Result:
    """Go on with a run. A finished one gives its stored result, unless its budget is raised.

    Args:
        run_dir: The run's folder.
        on_event: Called with each notice, stage and new leader.
        settings: A larger `budget_calls`, `budget_tokens` or `budget_usd`; `concurrency`; `track`; `trust`;
            and any Python functions that the run used, which are not stored.
    """
    emit, place = Announcer(on_event), expand_user(run_dir)
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    trusted = given.pop("trust", False) is True
    tracker = check(Settings, {"track": given.pop("track", None)}).track
    check_tracker(tracker)
    raised = check(Settings, {name: given.pop(name) for name in _BUDGET_SETTINGS if name in given}).budget
    if not trusted and (place / folder.JOURNAL).exists():
        trust.check_links(place)
    with folder.open_journal(place, new=False) as journal:
        began, budgets = snapshot.load(journal)
        began.check_given(given)
        runs.register(place, began)
        was_default = not any(began.settings.get(name) for name in _BUDGET_SETTINGS)
        budget = _raised_budget(
            budgets, raised, sum(journal.spent().values(), Usage()), was_default=was_default
        )
        with suppress(InputError):  # a result that is missing or damaged is made anew
            if (finished := runs.load(place)).budget == budget:
                async with tracking(tracker, began, place, emit):
                    return finished

        stored = began.restore(given, place)
        if not trusted:
            trust.check_run(place, stored, began)
        plan = make_plan(stored, "optimize", emit)
        began.check_unchanged(plan)
        plan = began.with_program_files(plan)
        trust.remember(stored, began)
        if raised.usd:
            plan.require_prices()
        if began.version != __version__:
            emit(Notice(f"burnish {began.version} began this run. This release may ask other questions."))
        folder.keep_result(place, journal)
        if budget != budgets[-1]:
            budgets.append(budget)
            snapshot.save_budgets(journal, budgets)
        guess = replace(estimating.estimate(plan, budget), run_dir=str(place), default_budget=False)
        async with tracking(tracker or stored.track, began, place, emit):
            return await execute(plan, journal, place, budgets, guess, emit, new=False)


optimize = blocking(optimize_async)
resume = blocking(resume_async)


def _raised_budget(budgets: Sequence[Budget], new: Budget, spent: Usage, *, was_default: bool) -> Budget:
    """A budget that the user set stays until they raise it. The default budget gives way to any of theirs."""
    old = budgets[-1]
    amounts = {kind: amount for kind, amount in asdict(new).items() if amount is not None}
    if any(amount < (getattr(old, kind) or 0) for kind, amount in amounts.items()):
        raise InputError(
            f"This run's budget is {old}. It counts the whole run, so give a larger one, or none."
        )
    if new.fits(spent) < 1:
        raise InputError(f"This run has already spent more than {new}. Give a larger budget, or none.")
    if amounts and was_default and len(budgets) == 1:
        return new
    return replace(old, **amounts)
