"""What a run is expected to cost, and its budget where the user names none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from burnish.core.events import Estimate
from burnish.core.usage import Budget, Usage
from burnish.evaluation.stats import (
    fewest_rows_within,
    smallest_provable_gain,
    typical_provable_gain,
    typical_rows_within,
)
from burnish.run.budget import PLANNED, TEST_SHARE, own_share
from burnish.run.plan import Plan, Target
from burnish.runtime.model import ModelConfig
from burnish.search.proposing.optimizer import proposal_cost
from burnish.search.racing import race_size
from burnish.search.schedule import Pace, round_sizes, usual_pace
from burnish.search.shaping.opening import PROBE_QUESTIONS, open_with_guidances
from burnish.search.shaping.probe import guided

_DEFAULT = Budget(calls=2_000, tokens=2_000_000)
_DEFAULT_USD = 5.0
_HEADROOM = 1.5  # over the estimate, for a procedure that must not be cut short
_PROPOSALS_WORTH_A_RUN = 4
_GROWTH_SHARE = 0.3  # of the budget, which testing a longer prompt may take
_STILL_SEARCHING = 1.25
_FIRST_ROWS = 12  # on which the original is scored before any proposal


class UnitCosts(NamedTuple):
    """What each piece of a search costs for one target: guessed at first, and then measured."""

    search_row: Usage  # scoring one prompt on one row
    test_row: Usage  # scoring both prompts on one held-out row, and comparing their outputs
    proposal: Usage
    searched: Usage = Usage()  # all that the search has used so far
    of_original: bool = True  # else of a later leader, which has what the method adds


def budget_for(plan: Plan) -> Budget:
    """The user's budget, or a modest one. Its dollars count the roles whose price is known."""
    if plan.settings.budget:
        return plan.settings.budget
    budget = _DEFAULT
    if any(config.backend.price(1000, 1000) for config in plan.models):
        budget = replace(budget, usd=_DEFAULT_USD)
    budget *= len(plan.targets)
    if plan.optimizer is None or plan.procedure.most_default_budgets == 1:
        return budget
    search, test = _full_costs(plan, guess_all(plan))
    needed = math.ceil(_HEADROOM / budget.fits(search + test))
    return budget * min(plan.procedure.most_default_budgets, needed)


def guess_all(plan: Plan) -> list[UnitCosts]:
    """For each target, before any call."""
    assert plan.optimizer, "a plan to search has an optimizer"
    proposal = proposal_cost(plan.optimizer, plan.task.prompts)
    return [
        UnitCosts(plan.row_cost(target, "search"), pair_cost(plan, target), proposal)
        for target in plan.targets
    ]


def pair_cost(plan: Plan, target: Target) -> Usage:
    """A guess at scoring two prompts on one row, and comparing their outputs in both orders."""
    match = plan.grading.call_cost("test", plan.lengths(target), 2)
    return plan.row_cost(plan.baseline or target, "test") + plan.row_cost(target, "test") + match * 2


def check_cost(plan: Plan, target: Target) -> Usage:
    """Of making sure that the scorer is sound, which only a judge needs."""
    return plan.grading.check_cost(plan.lengths(target))


def estimate(plan: Plan, budget: Budget, measured: Sequence[UnitCosts] | None = None) -> Estimate:
    """What `optimize` will cost.

    Args:
        plan: What it is to do.
        budget: What it may spend.
        measured: For each target, what its first calls have cost.
    """
    costs = measured or guess_all(plan)
    search, test = _full_costs(plan, _with_growth(plan, costs, budget))
    own = own_share(plan.shares_a_prompt)
    planned = budget * (PLANNED * own)
    # The test gets its share, or more where the search will not need the rest.
    tested = min(1.0, max((planned * TEST_SHARE).fits(test), (planned - search).fits(test)))
    for_search = planned - test * tested
    searched = min(1.0, for_search.fits(search))
    test_rows = int(len(plan.test_rows) * tested)
    wanted = sum(round_sizes(plan.method.rounds, plan.settings))
    return Estimate(
        usage=(search * searched + test * tested) * (1 / own),
        budget=budget,
        default_budget=not plan.settings.budget,
        proposals=int(min(wanted, for_search.fits(_candidate_cost(plan, costs)))),
        search_rows=len(plan.task.rows),
        test_rows=test_rows,
        **_power(plan, test_rows),
        measured=measured is not None,
        reasoning_tokens=_assumed_reasoning(plan),
    )


def estimate_rows(plan: Plan, command: str, rows: int, row_cost: Usage, opening: Usage) -> Estimate:
    """What a command will cost that does the same work for each row.

    Args:
        plan: What it is to do.
        command: Its name.
        rows: How many it is to score.
        row_cost: The work for one of them.
        opening: What is spent before the first, as on checking a judge.
    """
    budget = budget_for(plan)
    covered = int(min(rows, (budget - opening).fits(row_cost)))
    return Estimate(
        usage=opening + row_cost * covered,
        budget=budget,
        default_budget=not plan.settings.budget,
        command=command,
        rows=rows,
        test_rows=covered,
        **(_power(plan, covered) if command == "compare" else {}),
        reasoning_tokens=_assumed_reasoning(plan),
    )


def estimate_turns(plan: Plan, measured: UnitCosts | None = None) -> Estimate:
    """What `rewrite` will cost: a search for each turn of its one conversation.

    Args:
        plan: What it is to do.
        measured: What its first calls have cost, where a row is the whole conversation.
    """
    budget, [row] = budget_for(plan), plan.task.rows
    costs = measured or guess_all(plan)[0]
    turns = 1 + len(row.follow_ups)
    proposals = turns * sum(round_sizes(plan.method.rounds, plan.settings))
    one_turn = costs.search_row * (1 / turns)
    whole = (
        (costs.proposal + _match_cost(plan, plan.targets[0]) + one_turn) * proposals
        + costs.search_row
        + costs.test_row
    )
    whole += costs.searched if measured else check_cost(plan, plan.targets[0])
    share = min(1.0, (budget * PLANNED).fits(whole))
    return Estimate(
        usage=whole * share,
        budget=budget,
        default_budget=not plan.settings.budget,
        command="rewrite",
        rows=turns,
        proposals=int(proposals * share),
        measured=measured is not None,
        reasoning_tokens=_assumed_reasoning(plan),
    )


def budget_to_search(plan: Plan, costs: Sequence[UnitCosts], spent: Usage) -> Usage:
    """What a run's budget must cover to try a few prompts and test the best, after what it has `spent`."""
    search = _candidate_cost(plan, costs) * _PROPOSALS_WORTH_A_RUN
    for each in costs:
        search += each.search_row * _FIRST_ROWS
    return (spent + search) * (1 / (PLANNED * (1 - TEST_SHARE) * own_share(plan.shares_a_prompt)))


def _power(plan: Plan, rows: int) -> dict[str, Any]:
    """The fields of an estimate that say what so many rows can prove, and how many a margin takes."""
    fields: dict[str, Any] = {}
    if rows:
        fields |= {"smallest_gain": smallest_provable_gain(rows), "typical_gain": typical_provable_gain(rows)}
    if margin := plan.goal.margin:
        fields |= {
            "margin": margin,
            "fewest_rows": fewest_rows_within(margin),
            "typical_rows": typical_rows_within(margin),
        }
    return fields


def _candidate_cost(plan: Plan, costs: Sequence[UnitCosts]) -> Usage:
    """Writing and racing one candidate for each target."""
    total = Usage()
    for target, each in zip(plan.targets, costs, strict=True):
        pace = _pace(plan, target)
        rows = min(pace.batches * pace.first, len(plan.task.rows))
        total += each.proposal + _match_cost(plan, target) + each.search_row * rows
    return total


def _match_cost(plan: Plan, target: Target) -> Usage:
    """Of the match that one proposal plays, in both orders."""
    if not plan.method.plays_matches:
        return Usage()
    pairings = len(plan.task.rows) * plan.samples(target, "search")
    pairings = min(pairings, plan.procedure.match_pairings or pairings)
    return plan.grading.call_cost("search", plan.lengths(target), 2) * (2 * pairings)


def _full_costs(plan: Plan, costs: Sequence[UnitCosts]) -> tuple[Usage, Usage]:
    """The search and the test, if no budget held them back."""
    assert plan.optimizer, "a plan to search has an optimizer"
    search, test, rows = Usage(), Usage(), len(plan.task.rows)
    sizes = round_sizes(plan.method.rounds, plan.settings)
    race_rows = min(rows, plan.method.race_rows or rows)
    for target, each in zip(plan.targets, costs, strict=True):
        pace = _pace(plan, target)
        scorings = (
            rows + _probe_scorings(plan) + sum(race_size(size, race_rows, pace.first) for size in sizes)
        )
        usual = (each.proposal + _match_cost(plan, target)) * sum(sizes)
        usual += each.search_row * scorings + check_cost(plan, target)
        usual += _input_cost(plan.optimizer, plan.reading.read)
        # A search that keeps finding gains goes on past its usual length.
        search += usual if usual.calls >= each.searched.calls else each.searched * _STILL_SEARCHING
        test += each.test_row * len(plan.test_rows)
    return search, test


def _probe_scorings(plan: Plan) -> int:
    """The style probe scores a few questions under each guidance."""
    if open_with_guidances not in plan.openings or plan.settings.prefer != "auto":
        return 0
    guidances = sum(len(prompts) for style, prompts in guided(plan.task).items() if style != "none")
    return guidances * min(len(plan.task.rows), PROBE_QUESTIONS)


def _with_growth(plan: Plan, costs: Sequence[UnitCosts], budget: Budget) -> list[UnitCosts]:
    """The costs once the method has added to the prompt, as far as the budget could test that."""
    grown = []
    for target, each in zip(plan.targets, costs, strict=True):
        most = plan.reading.added if each.of_original else 0
        searching = _input_cost(target.config, most * plan.samples(target, "search"))
        testing = _input_cost(target.config, most * plan.samples(target, "test"))
        share = min(1.0, (budget * _GROWTH_SHARE).fits(testing * (len(plan.test_rows) * len(costs))))
        grown.append(
            each._replace(
                search_row=each.search_row + searching * share, test_row=each.test_row + testing * share
            )
        )
    return grown


def _input_cost(model: ModelConfig, tokens: int) -> Usage:
    """Of so many more tokens in a call."""
    return replace(model.backend.call_cost(tokens, 0), calls=0)


def _assumed_reasoning(plan: Plan) -> int | None:
    """The tokens that the guess allows for reasoning in a reply; None where no target could reason unseen."""
    configs = [target.config for target in plan.targets]
    if any(config.reasoning_tokens or (config.backend.remote and not config.reasoning) for config in configs):
        return max(min(config.reasoning_tokens, config.max_tokens) for config in configs)
    return None


def _pace(plan: Plan, target: Target) -> Pace:
    samples, rows = plan.samples(target, "search"), len(plan.task.rows)
    return usual_pace(plan.procedure, plan.grading.first_rows, samples, rows)
