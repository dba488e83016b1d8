"""From the user's settings to the plan of a search for a rubric."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from burnish.api.aligning.opinions import Opinion, find_pair, read_preferences, read_ratings
from burnish.api.aligning.task import ByAgreement, JudgeProgram
from burnish.core.errors import InputError
from burnish.core.events import Event, Listener, Notice
from burnish.core.rows import Row
from burnish.core.texts import render
from burnish.data.nested import find
from burnish.data.split import identity
from burnish.data.tables import DataTable, read_table
from burnish.providers.function import FunctionBackend
from burnish.run.choose import make_plan
from burnish.run.grading import original_request
from burnish.run.plan import Plan, Target
from burnish.scoring.judge import first_form
from burnish.scoring.judge.grader import as_words
from burnish.scoring.judge.standard import standard_of
from burnish.scoring.metrics import JUDGE
from burnish.task.settings import Model, Settings
from burnish.task.template import slots

_CASE, _VERDICT, _REQUEST = "case", "verdict", "request"  # the columns of the search's own rows
_PASSED_ON = (
    *("optimizer", "rounds", "candidates", "max_length", "lock", "no_examples", "test_size"),
    *("flex", "price", "seed", "cache", "concurrency", "budget_usd", "budget_tokens", "budget_calls", "out"),
)
# No verdict's text is parsed by the user's code, and a judge that called everything good must lose some.
_SKIPPED_GUARDS = ("form", "coverage")


class AlignmentPlan(NamedTuple):
    search: Plan
    program: JudgeProgram
    independent: list[Row]  # of the search rows, one for each request
    rated: bool  # else the opinions are preferences


def plan_alignment(
    settings: Settings, pair: Sequence[str], winner: str | None, emit: Listener
) -> AlignmentPlan:
    """Read and check everything. The arguments are those of `align`."""
    judged, opinions = _read(settings, pair, winner, emit)
    if left_out := len(judged.task.rows) - len(opinions):
        emit(Notice(f"Leaving out {left_out:,} of the rows, where people gave no verdict either way."))
    rated = bool(settings.rating)

    def pass_on(event: Event) -> None:
        if not (isinstance(event, Notice) and event.text.startswith("Rows:")):  # the user's have been told
            emit(event)

    plan = make_plan(_search_settings(settings, judged, opinions), "optimize", pass_on)
    judge = plan.targets[0].config
    program = JudgeProgram(
        {opinion.row.number: opinion for opinion in opinions},
        original_request(judged.task, judged.targets[0].program),
        standard_of(settings)._replace(rules=()),  # they are no part of a score
        first_form(judge, settings.judge_form),
    )
    plan = replace(
        plan,
        targets=[Target(judge, program)],
        grading=ByAgreement(program, judge, rated=rated),
        test_rows=_one_for_each_request(plan.test_rows, plan.whole.rows),
    )
    return AlignmentPlan(plan, program, _one_for_each_request(plan.task.rows, plan.task.rows), rated)


def _read(
    settings: Settings, pair: Sequence[str], winner: str | None, emit: Listener
) -> tuple[Plan, list[Opinion]]:
    """The user's task as a judged one, which gives the judge and what it is shown; and the opinions."""
    if settings.data is None:
        raise InputError("There are no rows. Pass --data FILE, or set `data` in a task file.")
    if settings.rating and (pair or winner):
        raise InputError("Give ratings with --rating, or preferences with --pair, but not both.")
    unused = {"test_data": None, "test_judge": None, "method": None, "paper": False, "budget_usd": None}
    settings = settings.model_copy(update=unused | {"metric": JUDGE, "model": settings.model[:1]})
    if settings.rating:
        judged = make_plan(settings, "eval", emit)
        return judged, read_ratings(judged.task.rows)
    table = read_table(settings.data, sheet=settings.sheet, expected=pair)
    columns = find_pair(table, pair, winner)
    judged = make_plan(settings.model_copy(update={"data": columns.left_out_of(table)}), "eval", emit)
    return judged, read_preferences(judged.task.rows, table, columns)


def _search_settings(settings: Settings, judged: Plan, opinions: Sequence[Opinion]) -> Settings:
    [judge], rows = judged.grading.models, judged.whole.settings.data
    model: Model = judge.spec
    if isinstance(judge.backend, FunctionBackend):
        model = next(each for each in (settings.judge, *settings.model) if callable(each))
    group = settings.group and find(rows, settings.group).name
    records = [
        {
            _CASE: _as_text(opinion),
            _VERDICT: opinion.verdict,
            _REQUEST: (group and opinion.row.fields[group]) or identity(opinion.row),
        }
        for opinion in opinions
    ]
    return Settings(
        **{name: getattr(settings, name) for name in _PASSED_ON},
        system=settings.rubric,
        edit="system",
        template="plain",
        literal=tuple(slot.name for slot in slots(settings.rubric or "")),
        data=DataTable(rows.origin, tuple(records[0]), records, [each.row.number for each in opinions]),
        input=(_CASE,),
        target=_VERDICT,
        group=_REQUEST,
        metric="label",
        skip_guard=_SKIPPED_GUARDS,
        model=(model,),
        temperature=judge.temperature,
    )


def _as_text(opinion: Opinion) -> str:
    """What the optimizer reads. It leaves out the task's prompt, which is the same for every row."""
    row = opinion.row
    history = [(turn.role, as_words(turn)) for turn in row.history if turn.role != "system"]
    return render(
        __package__, "case", history=history, request=row.input, replies=opinion.replies, comment=row.comment
    )


def _one_for_each_request(rows: Sequence[Row], among: Sequence[Row]) -> list[Row]:
    """Opinions on one request are not independent. Which stands for it must not depend on the verdict."""
    shuffled = random.Random(0).sample(among, len(among))
    chosen = {row.fields[_REQUEST]: row for row in shuffled}
    return list(dict.fromkeys(chosen[row.fields[_REQUEST]] for row in rows))
