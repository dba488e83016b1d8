"""A search for each turn of one conversation, as in Appendix D of the entropy paper."""

from dataclasses import replace
from pathlib import Path

from burnish.core.errors import OutOfBudget
from burnish.core.events import Listener, Notice, Stage
from burnish.core.messages import Message, Messages
from burnish.core.results import Rewrite, Turn
from burnish.core.rows import Row
from burnish.core.usage import Budget, Usage
from burnish.data.files import write_text
from burnish.evaluation.evaluator import Evaluator
from burnish.programs.template import TemplateProgram
from burnish.run.budget import allow_all, allow_turn
from burnish.run.context import RunContext, open_evaluator
from burnish.run.conversation.fresh import fresh_test
from burnish.run.conversation.stand_in import StandIn
from burnish.run.estimate import UnitCosts, estimate_turns
from burnish.run.plan import Plan
from burnish.run.storage.folder import write_rounds
from burnish.search.search import Search
from burnish.task.chat import USER
from burnish.task.template import Template

_RESULT = "rewrite.json"
_TEST_ROW_COSTS = 3  # both conversations, and about as much as one more to compare them


async def rewrite_conversation(
    plan: Plan, budget: Budget, emit: Listener, place: Path | None = None
) -> Rewrite:
    """Search each turn, and test the winners together.

    Args:
        plan: Its one row is the conversation.
        budget: For all of it.
        emit: Told of progress.
        place: A folder for the result, and for each round's winner and answers.
    """
    [row], [target] = plan.task.rows, plan.targets
    originals, turns, searches = [row.input, *row.follow_ups], [], []
    rewritten = asked = row.history  # the conversation so far, with the winning turns and with the user's own
    async with open_evaluator(plan, emit, "search", budget) as (context, evaluator):
        for number, text in enumerate(originals):
            emit(Stage(f"Turn {number + 1}"))
            allow_turn(evaluator.meter, budget, len(originals) - number, _test_cost(plan, evaluator))
            own_turn = replace(row, input=text, target=None, history=asked, follow_ups=())
            searches.append(search := _turn_search(context, evaluator, own_turn, rewritten))
            turns.append(turn := await _rewrite_turn(plan, search, first=not number))
            asked += (Message("user", text), Message("assistant", turn.answer))
            rewritten += (Message("user", turn.rewritten), Message("assistant", turn.answer))
        allow_all(evaluator.meter, budget)
        testing = await context.evaluator(target, "test", evaluator.meter)
        result = await fresh_test(context, testing, row, turns)
    return _keep(result, searches, place) if place else result


def _test_cost(plan: Plan, evaluator: Evaluator) -> Usage:
    """A guess, with the replies as long as they have been so far."""
    [target] = plan.targets
    turns, samples = 1 + len(plan.task.rows[0].follow_ups), plan.samples(target, "test")
    lengths = plan.lengths(target)
    rollouts = evaluator.target.measured.call_cost(*lengths) * (2 * turns * samples)
    # One call about each conversation costs about as much as comparing them in both orders.
    calls_a_score = plan.grading.call_cost("test", lengths, 1).calls
    return rollouts + evaluator.scorer.match_cost(samples) * (calls_a_score + 1)


def _turn_search(context: RunContext, evaluator: Evaluator, own_turn: Row, rewritten: Messages) -> Search:
    """Its prompt is the turn. The judge sees `own_turn`, and the target the `rewritten` history."""
    plan = context.plan
    assert plan.optimizer, "a plan to search has an optimizer"
    task = replace(
        plan.task,
        prompts=plan.task.prompts.with_text(USER, own_turn.input),
        template=Template(),  # a turn has no placeholders, so its braces are text
        rows=[own_turn],
        earlier_turns=rewritten,
    )
    program = StandIn(TemplateProgram(task.template), {own_turn: Row(1, "", None, {}, rewritten)})
    evaluator = replace(evaluator, task=task, program=program)
    optimizer = context.bind(plan.optimizer, evaluator.meter)
    return Search(evaluator, optimizer, plan.objective(evaluator), plan.procedure)


async def _rewrite_turn(plan: Plan, search: Search, *, first: bool) -> Turn:
    [row] = search.rows
    ran_out = False
    try:
        await search.scoreboard.measure([search.seed], [row])
        if first:
            _estimate_again(plan, search)
        await plan.method.run(search)
    except OutOfBudget:
        ran_out = True
    if row not in (outcomes := search.scoreboard.outcomes(search.best)):
        raise OutOfBudget
    if ran_out and not search.history:
        search.evaluator.emit(Notice("The budget is too small to try a rewrite of every turn. Raise it."))
    return Turn(
        original=row.input,
        rewritten=search.best.prompts[USER],
        preference=search.objective.preference or 0,
        rounds=[search.candidates[ended.best].prompts[USER] for ended in search.history],
        answer=outcomes[row].outputs[0],
    )


def _estimate_again(plan: Plan, search: Search) -> None:
    """From what the first turn's own answers have cost."""
    evaluator, seed = search.evaluator, search.seed.prompts
    conversation = evaluator.forecast.cost(seed, 1 + len(plan.task.rows[0].follow_ups))
    test = conversation * _TEST_ROW_COSTS
    costs = UnitCosts(conversation, test, search.optimizer.cost(seed), evaluator.meter.used)
    evaluator.emit(estimate_turns(plan, costs))


def _keep(result: Rewrite, searches: list[Search], place: Path) -> Rewrite:
    result = result.model_copy(update={"run_dir": str(place)})
    for number, search in enumerate(searches, 1):
        write_rounds(place / f"turn-{number}", search)
    write_text(place / _RESULT, result.model_dump_json())
    return result
