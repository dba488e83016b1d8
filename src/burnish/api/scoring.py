"""The commands that score prompts without searching: evaluate, compare and probe."""

import os
from statistics import fmean
from typing import Any, Unpack

from burnish.api.blocking import blocking
from burnish.api.calling import PromptSource, names_a_file, read_settings
from burnish.api.keywords import CompareKeywords, Keywords
from burnish.core.errors import InputError, OutOfBudget
from burnish.core.events import Announcer, Listener, Notice, Stage
from burnish.core.prompts import Prompts
from burnish.core.results import Comparison, Details, Evaluation, Probe
from burnish.data.files import expand_user, read_text
from burnish.data.split import stratified
from burnish.evaluation.held_out import HeldOutTest
from burnish.run.choose import make_plan
from burnish.run.context import open_evaluator
from burnish.search.shaping.probe import question_cost, run_probe
from burnish.task.chat import SYSTEM, USER
from burnish.task.settings import Settings
from burnish.task.task import load_rival

_PROBE_QUESTIONS = 20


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
    task, budget = plan.task, plan.settings.budget
    # In stratified order, any first rows are a fair sample.
    rows = stratified(task.rows) if budget else task.rows
    async with open_evaluator(plan, emit, "test", budget) as (context, evaluator):
        objective = plan.objective(evaluator)
        covered = await _cover(HeldOutTest(evaluator, objective, rows), task.prompts, emit)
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
    first: PromptSource,
    second: PromptSource,
    data: object = None,
    *,
    on_event: Listener | None = None,
    **settings: Unpack[CompareKeywords],
) -> Comparison:
    """A paired test of one prompt against another, on all the rows.

    They are user messages, unless `edit` is "system" or a `prompt` setting already gives the user message.

    Args:
        first: The prompt in use, as text or as the `Path` of a file.
        second: The one that is to replace it.
        data: The rows: a file's path, a list of dicts or a data frame.
        on_event: Called with each notice and stage.
        settings: Those of a task file.
    """
    emit, old, new = Announcer(on_event), _text(first), _text(second)
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    read = read_settings(
        given.get("prompt"), data, {key: given[key] for key in given if key != "prompt"}, emit
    )
    part = _compared_part(read, set(given))
    setting = "system" if part == SYSTEM else "prompt"
    plan = make_plan(read.model_copy(update={setting: old, f"{setting}_file": None}), "compare", emit)
    if not plan.task.file:
        emit(Notice(f"Comparing them as {part} messages{'' if read.edit else ' (see --edit)'}."))
    after = load_rival(plan.whole, setting, new)
    if fault := plan.targets[0].program.fault(after):
        raise InputError(fault)

    async with open_evaluator(plan, emit, "test", plan.settings.budget) as (context, evaluator):
        test = HeldOutTest(evaluator, plan.objective(evaluator), plan.task.rows)
        tested = await _cover(test, after, emit)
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
    async with open_evaluator(plan, emit, "search", plan.settings.budget) as (context, evaluator):
        emit(Stage("Style probe"))
        affordable = evaluator.meter.left.fits(question_cost(evaluator))
        found = await run_probe(evaluator, plan.task.rows[: int(max(1, min(_PROBE_QUESTIONS, affordable)))])
    return found.model_copy(update={"usage": context.gateway.spend.total})


evaluate = blocking(evaluate_async)
compare = blocking(compare_async)
probe = blocking(probe_async)


async def _cover(test: HeldOutTest, prompts: Prompts, emit: Listener) -> int:
    """Score as many rows as the budget covers, and say how many that was."""
    emit(Stage("Scoring"))
    done = await test.run(prompts)
    if not done:
        raise OutOfBudget
    if done < len(test.rows):
        emit(Notice(f"The budget covers {done:,} of the {len(test.rows):,} rows."))
    return done


def _compared_part(settings: Settings, given: set[str]) -> str:
    """The message that the caller did not give; in a task file, the one that a search would rewrite."""
    taken = {USER: given & {"prompt", "prompt_file"}, SYSTEM: given & {"system", "system_file"}}
    in_file = (settings.system or settings.system_file) and not taken[SYSTEM]
    part = settings.edit or (SYSTEM if taken[USER] or in_file else USER)
    if part == "both" or taken[part]:
        raise InputError("The two prompts are one message, user or system. Give only the other beside them.")
    return part


def _text(prompt: PromptSource) -> str:
    if names_a_file(prompt):
        raise InputError(f"{prompt} is a file. To use what it holds, pass it as a Path.")
    text = read_text(expand_user(prompt)) if isinstance(prompt, os.PathLike) else prompt or ""
    if not text.strip():
        raise InputError(f"{prompt or 'A prompt to compare'} is empty. Write the prompt in it.")
    return text.rstrip("\n")
