"""Measures the judge against people's ratings or preferences, and searches for a rubric that agrees more."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from burnish.api.aligning.agreement import Alignment, agreement, always_the_commonest, the_longer_one
from burnish.api.aligning.opinions import Opinion
from burnish.api.aligning.plan import AlignmentPlan, plan_alignment
from burnish.api.blocking import blocking
from burnish.api.calling import PromptSource, read_settings
from burnish.api.keywords import Keywords
from burnish.core.errors import InputError, RunStopped
from burnish.core.events import Announcer, Estimate, Listener, Notice, Stage
from burnish.core.results import Answered
from burnish.core.usage import Budget
from burnish.data.files import expand_user
from burnish.providers.function import FunctionBackend
from burnish.run import estimate as estimating
from burnish.run.execute import execute
from burnish.run.result import Result
from burnish.run.storage import folder, snapshot, trust
from burnish.run.storage.judge_file import save_judge
from burnish.runtime.journal import Journal
from burnish.search.search import Search

__all__ = ["Alignment", "align", "align_async", "estimate_alignment"]

JUDGE_FILE = "judge.yaml"
_MEASURING_SHARE, _MOST_MEASURED = 0.3, 200  # of the search's budget and rows, for the judge as it is


async def align_async(
    prompt: PromptSource = None,
    data: object = None,
    *,
    pair: Sequence[str] = (),
    winner: str | None = None,
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Alignment:
    """Measure how often the judge agrees with people, improve its rubric, and save it as a file.

    Args:
        prompt: The user message that the replies were written for; or the `Path` of a file that holds it.
        data: The rows, with replies: a file's path, a list of dicts or a data frame.
        pair: For preferences, the columns of the two replies. By default `chosen` and `rejected`.
        winner: The column that says which of those won. Without it, the first did.
        on_event: Called with each notice, stage and new leader.
        settings: Those of a task file. `rating` names the column of ratings. If `out` is the folder of an
            earlier call with the same settings, that goes on.
    """
    emit = Announcer(on_event)
    plan = plan_alignment(read_settings(prompt, data, settings, emit), pair, winner, emit)
    place = _folder(plan.search.settings.out, trusted=settings.get("trust") is True)
    emit(Notice(f"Saving to {place}. If this stops, give the same command with that as --out."))
    measured: dict[int, Answered] = {}

    async def measure_original(search: Search) -> None:
        emit(Stage("Measuring the judge"))
        # A new evaluator, since `auto` takes its examples from rows that it has not met. No call is repeated.
        evaluator, original = replace(search.evaluator), search.seed.prompts
        affordable = (evaluator.meter.left * _MEASURING_SHARE).fits(
            search.evaluator.forecast.cost(original, 1)
        )
        rows = plan.independent[: int(min(_MOST_MEASURED, affordable))]
        [outcomes] = await evaluator.measure([original], rows)
        measured.update((row.number, outcome.record()) for row, outcome in zip(rows, outcomes, strict=True))

    search = replace(plan.search, openings=[measure_original])
    with folder.open_journal(place, new=True) as journal:
        is_new = journal.recall("alignment") is None
        budgets = _begin(plan, journal, place)
        try:
            guess = estimating.estimate(search, budgets[-1])
            result = await execute(search, journal, place, budgets, guess, emit, new=is_new)
        except RunStopped as error:
            error.__notes__ = [
                f"All answers so far are saved. To go on, give the same command with --out {place}"
            ]
            raise
    found = _conclude(plan, result, measured, place / JUDGE_FILE)
    _save(plan, found)
    return found


align = blocking(align_async)


def estimate_alignment(
    prompt: PromptSource = None,
    data: object = None,
    *,
    pair: Sequence[str] = (),
    winner: str | None = None,
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Estimate:
    """What `align` would cost. This calls no model, and writes nothing."""
    emit = Announcer(on_event)
    search = plan_alignment(read_settings(prompt, data, settings, emit), pair, winner, emit).search
    return estimating.estimate(search, estimating.budget_for(search))


def _folder(out: Path | None, *, trusted: bool) -> Path:
    if not (out and (expand_user(out) / folder.JOURNAL).is_file()):
        return folder.new_folder(out)
    if not trusted:
        trust.check_links(expand_user(out))
    return expand_user(out)


def _begin(plan: AlignmentPlan, journal: Journal, place: Path) -> list[Budget]:
    """Each budget that this folder has had. As in a resume, the earlier ones are replayed."""
    search, program = plan.search, plan.program
    asked = [program.preview(search.task.prompts, row) for row in search.whole.rows]
    models = [config.backend.identity for config in search.models]
    digest = hashlib.sha256(repr((search.whole.settings.data.records, asked, models)).encode()).hexdigest()
    if journal.recall("alignment") not in (None, digest) and journal.spent():
        raise InputError(f"{place} holds the work for other rows, or another judge. Choose another --out.")
    journal.note("alignment", digest)
    budgets = [Budget(**each) for each in journal.recall("budgets") or ()]
    if (budget := estimating.budget_for(search)) not in budgets[-1:]:
        budgets.append(budget)
        snapshot.save_budgets(journal, budgets)
    return budgets


def _conclude(plan: AlignmentPlan, result: Result, measured: Mapping[int, Answered], file: Path) -> Alignment:
    def verdicts(answers: Mapping[int, Answered]) -> tuple[list[Opinion], list[str]]:
        given = {number: each.answer for number, each in answers.items() if each.answer}
        return [plan.program.opinions[number] for number in given], list(given.values())

    pairs = result.details.pairs
    both = [pair for pair in pairs if pair.before.answer and pair.after.answer]
    # The original was fitted to none of the rows, so the search rows count for it too.
    opinions, original = verdicts({**measured, **{pair.row: pair.before for pair in pairs}})
    return Alignment(
        judge=agreement(opinions, original),
        commonest=agreement(opinions, always_the_commonest(opinions)),
        longer=agreement(opinions, the_longer_one(opinions)),
        verdict=result.verdict,
        test=result.test,
        metric=result.metric,
        guards=result.guards,
        before=agreement(*verdicts({pair.row: pair.before for pair in both})),
        after=agreement(*verdicts({pair.row: pair.after for pair in both})),
        rubric=result.prompt,
        candidate=result.candidate,
        judge_file=str(file),
        model=result.model,
        run_dir=result.run_dir,
        usage=result.usage,
    )


def _save(plan: AlignmentPlan, found: Alignment) -> None:
    judge, standard = plan.search.targets[0].config, plan.program.standard
    spec = judge.spec.model_dump(mode="json", exclude_defaults=True)
    if spec.get("temperature") == 0:  # as every judge has by default
        del spec["temperature"]
    heading = ["A judge that `burnish align` saved. Use it with --judge and this file's name."]
    if held := found.after if found.verdict == "better" else found.before:
        heading.append(f"It agreed with people on {held.rate:.1%} of {held.rows:,} held-out rows.")
    values = {
        "judge": spec if len(spec) > 1 else spec["model"],
        "judge_form": plan.program.form,
        "requirements": standard.requirements,
        "criterion": list(standard.criteria),
        "rubric": found.rubric,
    }
    if isinstance(judge.backend, FunctionBackend):
        heading.append("Its model was a Python function, which a file cannot name.")
        del values["judge"]
    save_judge(Path(found.judge_file), values, heading)
