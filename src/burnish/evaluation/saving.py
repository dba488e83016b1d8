"""What a prompt costs in use, and whether another costs less."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

from burnish.core.prompts import Prompts
from burnish.core.results import Saving
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.evaluation.evaluator import Evaluator, fixed_text
from burnish.providers.backend import estimate_tokens
from burnish.providers.caching import begins_with

_BEYOND_CHANCE = 2.0  # standard errors


class RowCosts(NamedTuple):
    """What the target costs on each of some rows."""

    model: str
    rows: list[Usage]  # for 1,000 rows like that one

    @property
    def per_1000(self) -> Usage:
        return sum(self.rows, Usage()) * (1 / len(self.rows))


def row_costs(evaluator: Evaluator, prompts: Prompts, rows: Sequence[Row]) -> RowCosts:
    """As in production: one answer a row, at today's prices, whatever a stored answer once cost."""
    backend = evaluator.target.backend
    call_cost = cache(backend.call_cost)
    fixed = fixed_text(evaluator.program, prompts, evaluator.task.rows)
    fixed_tokens = estimate_tokens(fixed)
    costs = []
    for row in rows:
        rollouts = evaluator.known(prompts)[row].rollouts
        steps = [step for rollout in rollouts for step in rollout.trace]
        # Samples that were drawn in one call share its input, which only the first has paid for.
        paid = {step.messages: step.usage.input_tokens for step in steps if step.usage.input_tokens}
        total = Usage()
        for step in steps:
            read = paid.get(step.messages, 0)
            cached = min(read, fixed_tokens) if begins_with(step.messages, fixed) else 0
            if step.call_cost:  # a program's, which may have called another model
                total += step.call_cost(read, step.usage.output_tokens)
            else:
                total += call_cost(read, step.usage.output_tokens, cached)
        costs.append(total * (1000 / len(rollouts)))
    return RowCosts(backend.identity, costs)


def saving(before: RowCosts, after: RowCosts) -> Saving:
    """Of the second over the first, on the same rows."""
    old, new = before.per_1000, after.per_1000
    pairs = list(zip(before.rows, after.rows, strict=True))
    usd = None if old.usd is None or new.usd is None else round(old.usd - new.usd, 12)
    if usd is not None and (old.usd or new.usd):
        cheaper = _above_zero([first.known_usd - second.known_usd for first, second in pairs])
    elif before.model == after.model:
        cheaper = _above_zero([first.tokens - second.tokens for first, second in pairs])
    else:  # two models' tokens differ in price, so the user's word must do for which is the dear one
        cheaper = True
    return Saving(tokens=old.tokens - new.tokens, usd=usd, cheaper=cheaper)


def _above_zero(savings: Sequence[float]) -> bool:
    """Replies vary in length, so a small saving may be chance."""
    error = stdev(savings) / math.sqrt(len(savings)) if len(savings) > 1 else 0.0
    return fmean(savings) > _BEYOND_CHANCE * error
