"""A search for each turn of one conversation, as in Appendix D of the entropy paper."""

from dataclasses import replace

from burnish.core.errors import OutOfBudget, RunStopped
from burnish.core.events import Listener, Notice, Stage
from burnish.core.messages import Message, Messages
from burnish.core.results import Rewrite, Turn
from burnish.core.rows import Row
from burnish.core.usage import Budget, Usage
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Outcome, Paired
from burnish.evaluation.verdict import change, paired_test, verdict_of, win_rate
from burnish.programs.template import TemplateProgram
from burnish.run.budget import allow_all, allow_turn
from burnish.run.context import RunContext, open_evaluator
from burnish.run.estimate import UnitCosts, estimate_turns
from burnish.run.plan import Plan
from burnish.scoring.judge import Asked, Judge
from burnish.scoring.scorer import Pairing
from burnish.search.search import Search
from burnish.task.chat import USER
from burnish.task.template import Template

_TEST_ROW_COSTS = 3  # both conversations, and about as much as one more to compare them


async def rewrite_conversation(plan: Plan, budget: Budget, emit: Listener) -> Rewrite:
    [row], [target] = plan.task.rows, plan.targets
    originals, turns = [row.input, *row.follow_ups], []
    rewritten = asked = row.history  # the conversation so far, with the winning turns and with the user's own
    async with open_evaluator(plan, emit, "search", budget) as (context, evaluator):
        for number, text in enumerate(originals):
            emit(Stage(f"Turn {number + 1}"))
            test_cost = _test_cost(plan, evaluator)
            allow_turn(evaluator.meter, budget, len(originals) - number, test_cost)
            asked += (Message("user", text),)
            turn = await _rewrite_turn(context, evaluator, text, rewritten, asked)
            asked += (Message("assistant", turn.answer),)
            rewritten += (Message("user", turn.rewritten), Message("assistant", turn.answer))
            turns.append(turn)
        allow_all(evaluator.meter, budget)
        return await _fresh_test(
            context, await context.evaluator(target, "test", evaluator.meter), row, turns
        )


def _test_cost(plan: Plan, evaluator: Evaluator) -> Usage:
    """A guess, with the replies as long as they have been so far."""
    [target], judge = plan.targets, evaluator.scorer
    assert isinstance(judge, Judge), "a conversation has no right answers"
    turns, samples = 1 + len(plan.task.rows[0].follow_ups), plan.samples(target, "test")
    rollout = evaluator.target.measured.call_cost(*plan.lengths(target)) * turns
    return (rollout + judge.cost(1, answers=1)) * (samples * _TEST_ROW_COSTS)


async def _rewrite_turn(
    context: RunContext, evaluator: Evaluator, text: str, history: Messages, asked: Messages
) -> Turn:
    """A search whose prompt is the turn, and whose only row is the conversation so far."""
    plan, row = context.plan, Row(1, "", None, {}, history)
    assert plan.optimizer, "a plan to search has an optimizer"
    # A turn has no placeholders, so its braces are text.
    task = replace(
        plan.task, prompts=plan.task.prompts.with_text(USER, text), template=Template(), rows=[row]
    )
    evaluator = replace(
        _judging_as(evaluator, Asked(asked)), task=task, program=TemplateProgram(task.template)
    )
    optimizer = context.bind(plan.optimizer, evaluator.meter)
    search = Search(evaluator, optimizer, plan.objective(evaluator), plan.procedure)
    ran_out = False
    try:
        await search.scoreboard.measure([search.seed], [row])
        if history == plan.task.rows[0].history:
            _estimate_again(plan, search)
        await plan.method.run(search)
    except OutOfBudget:
        ran_out = True
    if row not in (outcomes := search.scoreboard.outcomes(search.best)):
        raise OutOfBudget
    if ran_out and not search.history:
        evaluator.emit(Notice("The budget is too small to try a rewrite of every turn. Raise it."))
    return Turn(
        original=text,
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


async def _fresh_test(context: RunContext, evaluator: Evaluator, row: Row, turns: list[Turn]) -> Rewrite:
    """Both conversations from their start, on samples that had no part in choosing."""
    evaluator.emit(Stage("Test"))
    prompts = evaluator.task.prompts
    evaluator = _judging_as(evaluator, Asked(evaluator.program.preview(prompts, row), row.follow_ups))
    first, *later = (turn.rewritten for turn in turns)
    [[old, new]] = await evaluator.measure(
        [prompts], [row, replace(row, input=first, follow_ups=tuple(later))]
    )
    pairings = [Pairing(row, *outputs) for outputs in zip(new.outputs, old.outputs, strict=False)]
    if not pairings:
        raise RunStopped(
            f"The conversation could not be scored: {old.feedback if new.outputs else new.feedback}"
        )
    matches = await evaluator.scorer.matches(pairings)

    # With one conversation, each sample counts as a row.
    pairs = [Paired(row, *samples) for samples in zip(_each_sample(old), _each_sample(new), strict=False)]
    same = old.outputs == new.outputs
    verdict = verdict_of(paired_test(Objective(), pairs, same=same))
    return Rewrite(
        verdict=verdict,
        # A few samples can seldom prove a gain, and no production prompt is at stake, so being ahead will do.
        conversation=[turn.original if verdict == "no_gain" else turn.rewritten for turn in turns],
        turns=turns,
        score=change(old.values[: len(pairs)], new.values[: len(pairs)], same=same),
        win_rate=win_rate(matches, pairings),
        entropy=(old.entropy or 0.0, new.entropy or 0.0),
        samples=(list(old.outputs), list(new.outputs)),
        usage=context.gateway.spend.total,
    )


def _judging_as(evaluator: Evaluator, asked: Asked) -> Evaluator:
    """One whose judge is shown the user's own turns, whatever the target was sent."""
    judge = evaluator.scorer
    assert isinstance(judge, Judge), "a conversation has no right answers"
    return replace(evaluator, scorer=replace(judge, request=lambda _: asked))


def _each_sample(outcome: Outcome) -> list[Outcome]:
    samples = zip(outcome.rollouts, outcome.scores, strict=True)
    return [Outcome((rollout,), (score,)) for rollout, score in samples if score.value is not None]
