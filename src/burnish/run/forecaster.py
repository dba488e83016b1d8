"""Tells the user what a run will cost, and tells them again when real calls show otherwise."""

import math
from dataclasses import replace

from burnish.core.events import Estimate, Listener, Notice
from burnish.core.usage import Budget, Usage
from burnish.run.estimate import UnitCosts, budget_to_search, estimate, guess_all
from burnish.run.plan import Plan

_FEW_ROWS = 8
_WORTH_TELLING = 0.2  # the share by which an estimate must change


class Forecaster:
    """The estimate of one `optimize` run.

    Args:
        plan: What the run is to do.
        budget: Its latest budget.
        first: The guess that was made before any call.
        emit: Told each new estimate.
    """

    def __init__(self, plan: Plan, budget: Budget, first: Estimate, emit: Listener) -> None:
        self._plan = plan
        self._budget = budget
        self._told = first
        self._emit = emit
        self._costs = guess_all(plan)

    def learn(self, number: int, costs: UnitCosts) -> None:
        """Take what has been measured for the target with this number."""
        self._costs[number] = costs
        new, told = estimate(self._plan, self._budget, self._costs), self._told
        if not told.measured or _differ(new.usage, told.usage):
            self._told = replace(new, run_dir=told.run_dir, default_budget=told.default_budget)
            self._emit(self._told)

    def covers_a_candidate(self, number: int, left: Budget) -> bool:
        """Whether this much would have one prompt written and scored on a few rows, for that target."""
        costs = self._costs[number]
        return left.fits(costs.proposal + costs.search_row * _FEW_ROWS) >= 1

    def explain_empty_search(self, model: str, spent: Usage) -> None:
        """Say that the budget covered no candidate for this model, and what budget would."""
        needed, budget = budget_to_search(self._plan, self._costs, spent), self._budget
        if budget.fits(needed) >= 1:  # calls were lost, or cost more than they were expected to
            needed *= 2 * budget.fits(needed)
        flags = []
        if budget.usd is not None and needed.known_usd > budget.usd:
            flags.append(f"--budget-usd {_rounded_up(needed.known_usd):g}")
        if budget.tokens is not None and needed.tokens > budget.tokens:
            flags.append(f"--budget-tokens {_rounded_up(needed.tokens):.0f}")
        if budget.calls is not None and needed.calls > budget.calls:
            flags.append(f"--budget-calls {_rounded_up(needed.calls):.0f}")
        whose = f" for {model}" if len(self._plan.targets) > 1 else ""
        self._emit(
            Notice(f"The budget is too small to try a new prompt{whose}. {' '.join(flags)} would try a few.")
        )


def _differ(new: Usage, old: Usage) -> bool:
    pairs = ((new.known_usd, old.known_usd), (new.tokens, old.tokens))
    return any(abs(now - before) > _WORTH_TELLING * before for now, before in pairs)


def _rounded_up(amount: float) -> float:
    """To two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(amount)) - 1)
    return math.ceil(amount / unit) * unit
