"""Prices, and budgets under failures. tests/properties holds the caps themselves."""

import json
from pathlib import Path

import pytest
import world
from server import completion, error

import burnish


def test_a_dollar_budget_asks_for_an_unknown_price(server, cli, flags):
    status, _, said = cli(*flags, "--budget-usd", 1)
    assert (status, server.requests, Path("run").exists()) == (2, [], False)
    assert "--price" in said
    status, printed, _ = cli(*flags, "--budget-usd", 1, "--price", "2,10", "--json")
    usage = json.loads(printed)["usage"]
    assert usage["usd"] == pytest.approx((2 * usage["input_tokens"] + 10 * usage["output_tokens"]) / 1e6)


def test_a_dollar_budget_cannot_be_added_to_a_run_of_unknown_cost(task):
    assert burnish.optimize(**task, budget_calls=100).usage.usd is None
    with pytest.raises(burnish.InputError, match="price"):
        burnish.resume("run", budget_usd=1)


def test_cached_and_reasoning_tokens_are_priced_as_such(server):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 150}
    usage["prompt_tokens_details"] = {"cached_tokens": 80}
    server.handler = lambda body: completion(body, "even") | {"usage": usage}
    price = {"input": 10, "cached_input": 1, "output": 100}
    result = burnish.evaluate(world.SEED, world.rows(4), model=server.model, price=price)
    assert result.usage.usd == pytest.approx(4 * (20 * 10 + 80 * 1 + 50 * 100) / 1e6)


def test_answers_cached_without_a_price_are_planned_for_at_this_runs_price(task):
    priced = task | {"price": {"input": 1, "output": 1}, "budget_usd": 0.005, "max_tokens": 8}
    cold = burnish.optimize(**priced | {"out": "cold", "cache": False})
    # Under another cap, so that only the target's replies are shared.
    burnish.optimize(**task | {"out": "unpriced", "max_tokens": 8, "optimizer": {"max_tokens": 999}})
    warm = burnish.optimize(**priced)
    assert warm.usage.usd < cold.usage.usd
    assert warm.details.rounds[0].spent.usd == pytest.approx(cold.details.rounds[0].spent.usd)


def test_failures_that_use_up_the_budget_still_leave_a_test(server, task):
    server.handler = lambda body: error(500) if len(server.requests) % 3 else world.handler(body)
    # One call at a time, so that every call fails exactly twice, whatever the machine's timing.
    result = burnish.optimize(**task | {"data": world.rows(300)}, budget_calls=400, concurrency=1)
    assert result.usage.calls == len(server.requests) <= 400
    assert result.test.rows >= 15


@pytest.mark.parametrize("smaller", [{"budget_calls": 99}, {"budget_tokens": 50}])
def test_a_resume_refuses_a_budget_that_is_already_passed(task, smaller):
    first = burnish.optimize(**task, budget_calls=100)
    with pytest.raises(burnish.InputError, match="larger"):
        burnish.resume("run", **smaller)
    assert burnish.resume("run") == first
