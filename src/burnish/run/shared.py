"""One prompt for all of a run's models, chosen from what each model's own search found."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from burnish.core.errors import OutOfBudget
from burnish.core.events import Stage
from burnish.core.prompts import Prompts
from burnish.core.results import SAFE_TO_SHIP, Details, GuardCheck
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.usage import Budget
from burnish.evaluation.outcome import Outcome, Paired, scored_pairs, scores_of
from burnish.evaluation.verdict import paired_test
from burnish.run.context import RunContext
from burnish.run.result import prompt_fields
from burnish.run.target_run import TargetRun
from burnish.search.racing import FINALISTS, lead
from burnish.search.search import Search

_ENTRANTS_EACH = 2
_FIRST_ROWS = 8


async def find_shared(context: RunContext, runs: Sequence[TargetRun], budget: Budget) -> dict[str, Any]:
    """The fields of its result. This comes last, so that no search depends on it when a run is extended."""
    plan, goal = context.plan, context.plan.goal
    searches = [run.search for run in runs if run.search]
    tests = {name: run.test for name, run in zip(_names(runs), runs, strict=True) if run.test}
    if len(searches) < len(runs):
        return {}
    context.gateway.emit(Stage("One prompt for all the models"))
    for run in runs:
        run.budget.allow_shared(budget)
    finalist = await _choose(searches)

    met = {name: await test.run(finalist) for name, test in tests.items()}
    tested = {name: test.pairs(finalist, met[name]) for name, test in tests.items()}
    common = set.intersection(*({pair.row for pair in pairs} for pairs in tested.values()))
    tested = {name: [pair for pair in pairs if pair.row in common] for name, pairs in tested.items()}
    same, look = all(test.is_same(finalist) for test in tests.values()), 1
    guards: list[GuardCheck] = []
    if not same:
        scores = [[(pair.before.score, pair.after.score) for pair in pairs] for pairs in tested.values()]
        look = context.look("shared", finalist, scores)
        for name, test in tests.items():
            checks = test.objective.check_guards(finalist, tested[name])
            guards += [check.model_copy(update={"detail": f"{name}: {check.detail}"}) for check in checks]

    objective = next(iter(tests.values())).objective
    by_model = {name: paired_test(objective, pairs, look=look, same=same) for name, pairs in tested.items()}
    pooled = [_pooled(row) for row in zip(*tested.values(), strict=True)]
    overall = paired_test(objective, pooled, look=look, same=same, margin=goal.margin)
    savings = [test.saving(finalist, met[name]) for name, test in tests.items()]
    verdict = goal.verdict(overall, guards, cheaper=all(each and each.cheaper for each in savings))
    if verdict in SAFE_TO_SHIP and any((each.gain or 0) < -goal.margin for each in by_model.values()):
        verdict = "unproven"  # a gain on the mean that one model pays for is not good on all
    return prompt_fields(plan.task, plan.targets[0], finalist, verdict) | {
        "verdict": verdict,
        "test": overall,
        "guards": guards,
        "slices": [],
        "quoted_rows": [number for guard in objective.guards for number in guard.quoted_rows(finalist)],
        "by_model": by_model,
        "model": "all the models",
        "details": Details(),
        **dict.fromkeys(["entropy", "lexical_diversity", "win_rate", "preference", "saving"]),
    }


def _names(runs: Sequence[TargetRun]) -> list[str]:
    """One model may be named twice, with other settings."""
    names = [run.target.config.backend.name for run in runs]
    return [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


def _pooled(pairs: Sequence[Paired]) -> Paired:
    """One row's outcomes on all the models, as if each model had given one sample."""

    def pool(outcomes: Sequence[Outcome]) -> Outcome:
        rollouts = tuple(outcome.rollouts[0] for outcome in outcomes)
        return Outcome(rollouts, tuple(Score(outcome.score, outcome.answer) for outcome in outcomes))

    return Paired(pairs[0].row, pool([pair.before for pair in pairs]), pool([pair.after for pair in pairs]))


async def _choose(searches: Sequence[Search]) -> Prompts:
    """The best on the mean over models, of those that no model is plainly worse with."""
    original, seed = searches[0].task.prompts, searches[0].seed.prompts
    entrants = list(dict.fromkeys([seed, *(each for search in searches for each in _strongest(search))]))
    never_an_example = set.intersection(*(set(search.rows) for search in searches))
    rows = [row for row in searches[0].rows if row in never_an_example]
    best, depth = seed, _FIRST_ROWS
    with suppress(OutOfBudget):
        while len(entrants) > 1 and depth < 2 * max(len(rows), _FIRST_ROWS):
            for search in searches:
                await search.evaluator.measure([original, *entrants], rows[:depth])
            gains = {prompts: _total_gain(prompts, searches, rows[:depth]) for prompts in entrants}
            entrants.sort(key=gains.__getitem__, reverse=True)
            best, depth = entrants[0], 2 * depth
            del entrants[max(FINALISTS, len(entrants) * 2 // 3) :]
    return best


def _total_gain(prompts: Prompts, searches: Sequence[Search], rows: Sequence[Row]) -> float:
    """Over all the models. Harm to one costs more than the others could gain."""
    total = 0.0
    for search in searches:
        known = search.evaluator.known
        pairs = scored_pairs(known(search.task.prompts), known(prompts), rows)
        before, after = scores_of(pair.before for pair in pairs), scores_of(pair.after for pair in pairs)
        if not pairs or lead(before, after) > 1 or search.objective.objection(prompts, pairs):
            total -= len(searches)
        else:
            total += fmean(after) - fmean(before)
    return total


def _strongest(search: Search) -> list[Prompts]:
    """The finalist, and then whichever lasted longest in the races."""
    shortest_first = sorted(search.candidates, key=lambda each: len(search.task.show(each.prompts)))
    others = sorted(shortest_first, key=lambda each: (each.rows, each.score or 0), reverse=True)
    ranked = [each for each in (search.best, *others) if each.rows and each is not search.candidates[0]]
    return list(dict.fromkeys(each.prompts for each in ranked))[:_ENTRANTS_EACH]
