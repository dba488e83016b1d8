"""Carries out a plan: each model's search and test, and then the files that the user takes away."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from burnish.core.errors import RunStopped
from burnish.core.events import Announcer, Estimate, Stage
from burnish.core.results import Details
from burnish.core.usage import Budget, Usage
from burnish.data.files import write_text
from burnish.run.context import open_context
from burnish.run.forecaster import Forecaster
from burnish.run.plan import Plan
from burnish.run.result import Result
from burnish.run.shared import find_shared
from burnish.run.storage import folder
from burnish.run.target_run import TargetRun
from burnish.runtime.journal import Journal


async def execute(
    plan: Plan,
    journal: Journal,
    place: Path,
    budgets: Sequence[Budget],
    guess: Estimate,
    emit: Announcer,
    *,
    new: bool,
) -> Result:
    """Run or replay each leg.

    Args:
        plan: What to do.
        journal: The run's own.
        place: The run's folder.
        budgets: Each that the run has been given, oldest first.
        guess: What it is thought to cost, before any call.
        emit: Told of progress.
        new: Whether the journal is empty. A replay may need no model, so it starts none ahead of time.
    """
    emit(guess)
    forecaster = Forecaster(plan, budgets[-1], guess, emit)
    async with open_context(plan, journal, budgets[-1], emit) as context:
        runs = [TargetRun(context, target, number, forecaster) for number, target in enumerate(plan.targets)]
        try:
            if new:
                await context.start_models()
            for leg, budget in enumerate(budgets):
                for run in runs:
                    if len(runs) > 1:
                        emit(Stage(run.target.config.backend.name))
                    await run.run(leg, budget, last=leg + 1 == len(budgets))
            shared = await find_shared(context, runs, budgets[-1]) if plan.shares_a_prompt else {}
        except BaseException as error:
            if isinstance(error, RunStopped):
                error.add_note(f"All answers so far are saved. Go on with: {folder.resume_command(place)}")
            if runs[0].search and not (place / folder.RESULT).exists():
                with suppress(OSError):
                    write_text(place / "candidate.txt", plan.task.show(runs[0].finalist))
            raise
    notices = list(dict.fromkeys([*emit.notices, *(journal.recall("notices") or ())]))
    return _write_results(runs, shared, journal.spent(), notices, budgets[-1], place)


def _write_results(
    runs: Sequence[TargetRun],
    shared: dict[str, Any],
    spent: dict[str, Usage],
    notices: list[str],
    budget: Budget,
    place: Path,
) -> Result:
    results = []
    for number, run in enumerate(runs):
        fields = run.fields()
        part = run.budget.search.used + run.budget.test.used if len(runs) > 1 else None
        details = fields.pop("details", Details()).model_copy(
            update={"usage_by_role": spent, "model_usage": part, "notices": notices}
        )
        own = place if len(runs) == 1 else folder.model_folder(place, number, fields["model"])
        result = Result(
            **fields, details=details, usage=sum(spent.values(), Usage()), budget=budget, run_dir=str(own)
        )
        if run.search:
            folder.write_rounds(own, run.search)
        folder.write_result(own, result)
        results.append(result)
    if len(runs) == 1:
        return results[0]

    for_all = None
    if shared:
        for_all = results[0].model_copy(update=shared | {"run_dir": str(place / "shared")})
        folder.write_result(place / "shared", for_all)
    result = results[0].model_copy(update={"models": results, "shared": for_all, "run_dir": str(place)})
    folder.write_result(place, result)
    return result
