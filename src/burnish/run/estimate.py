"""What a run is expected to cost, and its budget where the user names none."""

import math
from dataclasses import replace

from burnish.core.events import Estimate
from burnish.core.usage import Budget, Usage
from burnish.evaluation.stats import smallest_provable_gain, typical_provable_gain
from burnish.run.budget import PLANNED, TEST_SHARE, own_share
from burnish.run.plan import Plan, Target
from burnish.scoring.judge.check import CALLS_PER_PAIR, PAIRS
from burnish.search.proposing.optimizer import proposal_cost
from burnish.search.racing import race_size
from burnish.search.schedule import Pace, round_sizes, usual_pace

_DEFAULT = Budget(calls=2_000, tokens=2_000_000)
_DEFAULT_USD = 5.0
_HEADROOM = 1.5  # over the estimate, for a procedure that must not be cut short


def budget_for(plan: Plan) -> Budget:
    """The user's budget, or a modest one."""
    if plan.settings.budget:
        return plan.settings.budget
    budget = _DEFAULT
    prices = [config.backend.price(1000, 1000) for config in plan.models]
    if any(prices) and None not in prices:
        budget = replace(budget, usd=_DEFAULT_USD)
    budget *= len(plan.targets)
    if plan.procedure.most_default_budgets == 1:
        return budget
    search, test = _full_costs(plan)
    needed = math.ceil(_HEADROOM / budget.fits(search + test))
    return budget * min(plan.procedure.most_default_budgets, needed)


def estimate(plan: Plan, budget: Budget) -> Estimate:
    search, test = _full_costs(plan)
    own = own_share(plan.shares_a_prompt)
    planned = budget * (PLANNED * own)
    # The test gets its share, or more where the search will not need the rest.
    tested = min(1.0, max((planned * TEST_SHARE).fits(test), (planned - search).fits(test)))
    for_search = planned - test * tested
    searched = min(1.0, for_search.fits(search))
    test_rows = int(len(plan.test_rows) * tested)

    one_each = Usage()
    for target in plan.targets:
        pace = _pace(plan, target)
        rows = min(pace.batches * pace.first, len(plan.task.rows))
        one_each += _writing(plan) * pace.written + plan.row_cost(target, "search") * rows
    wanted = sum(round_sizes(plan.method.rounds, plan.settings))
    return Estimate(
        usage=(search * searched + test * tested) * (1 / own),
        budget=budget,
        default_budget=not plan.settings.budget,
        proposals=int(min(wanted, for_search.fits(one_each))),
        search_rows=len(plan.task.rows),
        test_rows=test_rows,
        smallest_gain=smallest_provable_gain(test_rows) if test_rows else None,
        typical_gain=typical_provable_gain(test_rows) if test_rows else None,
    )


def check_cost(plan: Plan, target: Target) -> Usage:
    """Of making sure that the scorer is sound, which only a judge needs."""
    return plan.grading.call_cost("search", plan.lengths(target), 1) * (PAIRS * CALLS_PER_PAIR)


def _full_costs(plan: Plan) -> tuple[Usage, Usage]:
    """The search and the test, if no budget held them back."""
    search, test, rows = Usage(), Usage(), len(plan.task.rows)
    sizes = round_sizes(plan.method.rounds, plan.settings)
    for target in plan.targets:
        pace = _pace(plan, target)
        scorings = rows + sum(race_size(size, rows, pace.first) for size in sizes)
        search += _writing(plan) * pace.written * sum(sizes)
        search += plan.row_cost(target, "search") * scorings + check_cost(plan, target)
        # For each row, both prompts are scored, and their outputs are compared in both orders.
        match = plan.grading.call_cost("test", plan.lengths(target), 2)
        test += (plan.row_cost(target, "test") + match) * (2 * len(plan.test_rows))
    return search, test


def _writing(plan: Plan) -> Usage:
    assert plan.optimizer, "a plan to search has an optimizer"
    return proposal_cost(plan.optimizer, plan.task.prompts)


def _pace(plan: Plan, target: Target) -> Pace:
    samples, rows = plan.samples(target, "search"), len(plan.task.rows)
    return plan.method.pace or usual_pace(plan.procedure, plan.grading.first_rows, samples, rows)
