"""Tests a rewritten conversation against the user's own, on samples that had no part in choosing."""

from dataclasses import replace
from statistics import fmean

from burnish.core.errors import RunStopped
from burnish.core.events import Stage
from burnish.core.results import Rewrite, Turn
from burnish.core.rows import Row
from burnish.evaluation.evaluator import Evaluator, Variety
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Outcome, Paired
from burnish.evaluation.verdict import change, paired_test, verdict_of, win_rate
from burnish.run.context import RunContext
from burnish.run.conversation.stand_in import StandIn
from burnish.scoring.scorer import Pairing


async def fresh_test(context: RunContext, evaluator: Evaluator, row: Row, turns: list[Turn]) -> Rewrite:
    """Both conversations are run from their start."""
    evaluator.emit(Stage("Test"))
    first, *later = (turn.rewritten for turn in turns)
    twin = replace(row)  # to the judge, the same conversation
    program = StandIn(evaluator.program, {twin: replace(row, input=first, follow_ups=tuple(later))})
    old, new = await measure_turns(replace(evaluator, program=program), [row, twin])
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


async def measure_turns(evaluator: Evaluator, rows: list[Row]) -> list[Outcome]:
    """Each conversation's outcome, whose entropy is taken for each turn and then averaged."""
    [outcomes] = await replace(evaluator, variety=None).measure([evaluator.task.prompts], rows)
    if not (variety := evaluator.variety):
        return outcomes
    return [each._replace(entropy=await _entropy_by_turn(variety, each)) for each in outcomes]


async def _entropy_by_turn(variety: Variety, outcome: Outcome) -> float | None:
    traces = [sample.rollouts[0].trace for sample in _each_sample(outcome)]
    entropies = []
    for steps in zip(*traces, strict=False):
        entropy, _ = await variety([step.reply.text for step in steps])
        entropies.append(entropy)
    return fmean(entropies) if entropies else None


def _each_sample(outcome: Outcome) -> list[Outcome]:
    samples = zip(outcome.rollouts, outcome.scores, strict=True)
    return [Outcome((rollout,), (score,)) for rollout, score in samples if score.value is not None]
