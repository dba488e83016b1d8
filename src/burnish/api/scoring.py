"""The commands that score prompts without searching: evaluate, compare and probe."""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Unpack

from burnish.api.blocking import blocking
from burnish.api.calling import PromptSource, read_settings
from burnish.api.comparing import Side, plan_comparison
from burnish.api.keywords import CompareKeywords, Keywords
from burnish.core.errors import OutOfBudget
from burnish.core.events import Announcer, Estimate, Listener, Notice, Stage
from burnish.core.prompts import Prompts
from burnish.core.results import Comparison, Details, Evaluation, Probe
from burnish.core.rows import Row
from burnish.data.split import stratified
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.held_out import HeldOutTest
from burnish.run.choose import make_plan
from burnish.run.context import open_evaluator
from burnish.run.estimate import check_cost, estimate_rows, pair_cost
from burnish.run.plan import Plan
from burnish.search.reach import refuse_unreached
from burnish.search.shaping.probe import guided, question_cost, run_probe

_PROBE_QUESTIONS = 20
_FIRST_ROWS = 16  # that are scored to learn what a row costs


async def evaluate_async(
    prompt: PromptSource = None,
    data: object = None,
    *,
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Evaluation:
    """Score one prompt on all the rows, or on as many as the budget covers.

    Args:
        prompt: The user message, with {column} placeholders; or the `Path` of a file that holds it.
        data: The rows: a file's path, a list of dicts or a data frame.
        on_event: Called with each notice and stage.
        settings: Those of a task file.
    """
    emit = Announcer(on_event)
    plan = make_plan(read_settings(prompt, data, settings, emit), "eval", emit)
    task, guess = plan.task, first_guess(plan, "eval")
    emit(guess)
    rows = stratified(task.rows)  # so that however many the budget covers are a fair sample
    async with open_evaluator(plan, emit, "test", guess.budget) as (context, evaluator):
        objective = plan.objective(evaluator)
        covered = await _cover(plan, "eval", HeldOutTest(evaluator, objective, rows), task.prompts)
    outcomes = evaluator.known(task.prompts)
    rows = sorted(rows[:covered], key=lambda row: row.number)
    scored = {row: outcomes[row] for row in rows if outcomes[row].score is not None}
    score, interval = objective.summarize(scored)
    return Evaluation(
        score=score,
        interval=interval,
        rows=len(scored),
        unscored=len(rows) - len(scored),
        no_answer=sum(outcome.answer is None for outcome in scored.values()),
        model=evaluator.target.backend.name,
        metric=plan.grading.name,
        entropy=fmean(outcome.entropy or 0.0 for outcome in scored.values()) if evaluator.variety else None,
        usage=context.gateway.spend.total,
        answers={row.number: outcomes[row].record() for row in rows},
    )


async def compare_async(
    first: Side = None,
    second: Side = None,
    data: object = None,
    *,
    on_event: Listener | None = None,
    **settings: Unpack[CompareKeywords],
) -> Comparison:
    """A paired test of one prompt, model or run against another, on all the rows.

    Two prompts are user messages, unless `edit` is "system" or a `prompt` setting already gives that.

    Args:
        first: What is in use: a prompt, as text or as the `Path` of a file; a program's prompts, as a dict or
            the `Path` of a folder; or a run, as its result or the `Path` of its folder.
        second: What is to replace it. To compare two models on one prompt, leave it out.
        data: The rows: a file's path, a list of dicts or a data frame.
        on_event: Called with each notice and stage.
        settings: Those of a task file. `model` may name two. A `margin` allows the verdict `no_worse`.
    """
    emit = Announcer(on_event)
    plan, after = plan_comparison(first, second, data, settings, emit)
    emit(guess := first_guess(plan, "compare"))
    async with open_evaluator(plan, emit, "test", guess.budget) as (context, evaluator):
        # In stratified order, however many rows the budget covers are a fair sample.
        rows = stratified(plan.task.rows)
        test = HeldOutTest(evaluator, plan.objective(evaluator), rows, plan.goal, context.baseline(evaluator))
        tested = await _cover(plan, "compare", test, after)
    if plan.settings.has_program:  # a text that the program never sent would pass as no worse
        sides = after, plan.task.prompts
        changed = [
            name for name, text in plan.whole.prompts.items() if any(side[name] != text for side in sides)
        ]
        refuse_unreached(changed, list(test.baseline.known(plan.task.prompts).values()))
    test.rows = sorted(test.rows[:tested], key=lambda row: row.number)
    checks = list(evaluator.scorer.checks)
    return Comparison(
        **test.conclude(after, tested, look=1),
        model=evaluator.target.backend.name,
        metric=plan.grading.name,
        usage=context.gateway.spend.total,
        details=Details(**test.evidence(after, tested), judge_checks=checks, notices=emit.notices),
    )


async def probe_async(
    prompt: PromptSource = None,
    data: object = None,
    *,
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Probe:
    """Find out, on search rows, whether a task scores better with consistent or with varied answers.

    Args:
        prompt: The user message, with {column} placeholders; or the `Path` of a file that holds it.
        data: The questions: a file's path, a list of dicts or a data frame.
        on_event: Called with each notice and stage.
        settings: Those of a task file.
    """
    emit = Announcer(on_event)
    plan = make_plan(read_settings(prompt, data, settings, emit), "probe", emit)
    emit(guess := first_guess(plan, "probe"))
    async with open_evaluator(plan, emit, "search", guess.budget) as (context, evaluator):
        emit(Stage("Style probe"))
        found = await run_probe(evaluator, await _cover_questions(plan, evaluator))
    return found.model_copy(update={"usage": context.gateway.spend.total})


evaluate = blocking(evaluate_async)
compare = blocking(compare_async)
probe = blocking(probe_async)


def first_guess(plan: Plan, command: str) -> Estimate:
    """What "eval", "compare" or "probe" is thought to cost, before any call."""
    [target], rows = plan.targets, len(plan.task.rows)
    if command == "probe":
        rows = min(rows, _PROBE_QUESTIONS)
        each = plan.row_cost(target, "search") * sum(map(len, guided(plan.task).values()))
    elif command == "compare":
        each = pair_cost(plan, target)
    else:
        each = plan.row_cost(target, "test")
    return estimate_rows(plan, command, rows, each, check_cost(plan, target))


async def _cover(plan: Plan, command: str, test: HeldOutTest, prompts: Prompts) -> int:
    """Score as many rows as the budget covers, and say how many that was."""
    meter, emit = test.evaluator.meter, test.evaluator.emit
    emit(Stage("Scoring"))
    opening, first = meter.used, test.rows[:_FIRST_ROWS]
    with suppress(OutOfBudget):
        await test.score(prompts, first)
        each = (meter.used - opening) * (1 / len(first))
        emit(replace(estimate_rows(plan, command, len(test.rows), each, opening), measured=True))
    meter.recover()
    done = await test.run(prompts)
    if not done:
        raise OutOfBudget
    if done < len(test.rows):
        whose = "budget" if plan.settings.budget else "default budget"
        emit(Notice(f"The {whose} covers {done:,} of the {len(test.rows):,} rows."))
    return done


async def _cover_questions(plan: Plan, evaluator: Evaluator) -> list[Row]:
    """Answer as many of the probe's questions as the budget covers, under each guidance."""
    rows, meter = plan.task.rows[:_PROBE_QUESTIONS], evaluator.meter
    entrants = [prompts for style in guided(plan.task).values() for prompts in style]
    opening = meter.used
    await evaluator.measure(entrants, rows[:1])
    each = question_cost(evaluator)
    evaluator.emit(replace(estimate_rows(plan, "probe", len(rows), each, opening), measured=True))
    done = 1
    with suppress(OutOfBudget):
        while done < len(rows):
            # Half at a time, since questions may cost more than expected.
            affordable = meter.left.fits(question_cost(evaluator))
            more = rows[done : done + int(max(1, min(len(rows), affordable / 2)))]
            await evaluator.measure(entrants, more)
            done += len(more)
    return rows[:done]
