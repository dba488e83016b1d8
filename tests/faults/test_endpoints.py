"""Whole runs against endpoints that misbehave."""

import asyncio
import json
import time
from collections import Counter
from pathlib import Path

import pytest
import world
from server import completion, error, prompt_of
from trouble import FAILURES, Unreliable, choice, essence

import burnish
from burnish.runtime import client as line


def evaluate(server, rows=20, model=(), **settings):
    return burnish.evaluate(
        world.SEED, world.rows(rows), model={"model": server.model, **dict(model)}, **settings
    )


def right(body):
    return ("even", "odd")[int(prompt_of(body).split()[-1]) % 2]


@pytest.mark.parametrize("kind", FAILURES)
def test_a_passing_failure_is_never_a_wrong_answer(server, kind):
    server.handler = lambda body: FAILURES[kind](body) if len(server.requests) % 5 == 1 else right(body)
    result = evaluate(server, 8, {"timeout": 0.3 if kind == "no reply" else 60})
    assert (result.score, result.rows, result.usage.calls) == (1, 8, len(server.requests))


def test_a_failing_server_gives_the_clean_result(server, task):
    burnish.optimize(**task | {"out": "clean", "cache": False})
    server.handler = Unreliable(failing=0.3)
    burnish.optimize(**task | {"model": {"model": server.model, "timeout": 0.3}})
    assert essence("run") == essence("clean")


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        (lambda body: error(500, "Oops"), (1, 19, 1)),
        (lambda body: error(400, "Too long", code="context_length_exceeded"), (0.95, 20, 0)),
        (lambda body: choice(body, "content_filter"), (0.95, 20, 0)),
    ],
)
def test_a_call_that_always_fails_is_not_cached(server, failure, outcome):
    server.handler = lambda body: (
        "OK"
        if "item" not in (text := prompt_of(body))
        else failure(body)
        if text.endswith(" 7")
        else right(body)
    )
    result = evaluate(server)
    assert (result.score, result.rows, result.unscored) == outcome
    server.handler = right
    result = evaluate(server, cache=True)
    assert (result.rows, result.usage.calls) == (20, 1)


def test_failures_on_one_side_do_not_tilt_a_comparison(server):
    def handler(body):
        text = prompt_of(body)
        if "item" not in text:
            return "OK"
        if int(text.split()[-1]) >= 6:
            return right(body)
        return error(500, "Oops") if text.startswith("B") else "neither"  # B fails just where A is wrong

    server.handler = handler
    test = burnish.compare("A {text}", "B {text}", world.rows(40), model=server.model).test
    assert (test.rows, test.unscored, test.original, test.gain) == (34, 6, 1, 0)


def test_a_model_that_really_says_nothing_is_wrong(server):
    server.handler = lambda body: "" if prompt_of(body).endswith(" 7") else right(body)
    result = evaluate(server)
    assert (result.score, result.no_answer, result.usage.calls) == (0.95, 1, 19 + line.BLANKS)


@pytest.mark.parametrize(("status", "share"), [(500, 0.6), (400, 1)])
def test_many_failures_stop_the_run_and_a_resume_tries_them_again(server, task, status, share):
    burnish.optimize(**task | {"out": "clean", "cache": False})
    failing = lambda body: "item" in prompt_of(body) and world.chance(prompt_of(body)) < share  # noqa: E731
    code = "context_length_exceeded" if status == 400 else None
    server.handler = lambda body: error(status, "Oops", code=code) if failing(body) else world.handler(body)
    with pytest.raises(burnish.RunStopped, match=r"could not be scored.*Oops"):
        burnish.optimize(**task)
    server.handler = world.handler
    burnish.resume("run")
    assert essence("run") == essence("clean")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: error(401, "Incorrect API key"), "wants a key"),
        (lambda: error(404, "The model m does not exist", code="model_not_found"), "has no model"),
        (lambda: error(429, "Out of credit", type="insufficient_quota"), "is spent"),
    ],
)
def test_what_no_retry_can_cure_stops_at_once(server, cli, flags, reply, cause):
    server.handler = lambda body: reply()
    status, _, said = cli(*flags, "--concurrency", 4)
    assert status == 1 and cause in said and said.endswith("burnish resume run\n")
    assert len(server.requests) <= 4
    server.handler = world.handler
    assert cli("resume", "run")[0] == 0


def test_a_stop_reaches_the_calls_that_are_waiting(server):
    server.handler = lambda body: (
        error(429, "Wait", {"Retry-After": "800"}) if len(server.requests) < 4 else error(401)
    )
    with pytest.raises(burnish.RunStopped, match="wants a key"):
        evaluate(server, concurrency=4)


def test_an_outage_costs_few_calls_and_loses_nothing(server, task):
    burnish.optimize(**task | {"out": "clean", "cache": False})
    server.requests.clear()
    server.handler = lambda body: error(500, "Down") if len(server.requests) > 40 else world.handler(body)
    with pytest.raises(burnish.RunStopped, match="is not answering"):
        burnish.optimize(**task)
    assert len(server.requests) < 40 + 3 * 16
    server.handler = world.handler
    burnish.resume("run")
    assert essence("run") == essence("clean")


def test_a_short_outage_is_waited_out(server, monkeypatch):
    monkeypatch.setattr(line, "LONGEST_OUTAGE", 60)
    down = lambda: 5 < len(server.requests) < 45  # noqa: E731
    server.handler = lambda body: error(500) if down() else right(body) if "item" in prompt_of(body) else "OK"
    assert evaluate(server).rows == 20


def test_a_call_that_reaches_no_server_costs_nothing(server, task):
    server.stop()
    with pytest.raises(burnish.RunStopped, match="Cannot reach"):
        burnish.optimize(**task)
    spent = burnish.runtime.journal.Journal(Path("run/journal.sqlite"))
    assert spent.spent()["target"].calls == 0
    spent.close()


def test_a_server_that_is_always_busy_stops_the_run(server, task, monkeypatch):
    server.handler = lambda body: error(429, "Busy")
    with pytest.raises(burnish.RunStopped, match="used up the budget"):
        burnish.optimize(**task, budget_calls=60)
    monkeypatch.setattr(line, "PATIENCE", 0.1)
    with pytest.raises(burnish.RunStopped, match="keeps asking to wait"):
        evaluate(server)


def test_timeouts_at_the_end_of_a_budget_are_no_outage(server, task):
    server.handler = lambda body: asyncio.sleep(60) if len(server.requests) % 6 == 0 else world.handler(body)
    settings = {"model": {"model": server.model, "timeout": 0.5}, "concurrency": 64, "data": world.rows(400)}
    assert burnish.optimize(**task | settings, budget_calls=300).test.rows > 0


def test_a_call_that_always_hangs_is_given_up(server, monkeypatch):
    monkeypatch.setattr(line, "PATIENCE", 0.3)
    server.handler = lambda body: asyncio.sleep(60) if prompt_of(body).endswith(" 7") else right(body)
    result = evaluate(server, 8, {"timeout": 0.3})
    assert (result.score, result.unscored) == (1, 1)


def test_a_refused_setting_is_dropped_once_and_the_result_says_so(server, task):
    def handler(body):
        if "temperature" in body:
            return error(400, "Unsupported parameter: temperature", param="temperature")
        return error(401) if stop and len(server.requests) > 30 else world.handler(body)

    server.handler, stop, events = handler, True, []
    with pytest.raises(burnish.RunStopped):
        burnish.optimize(**task, temperature=0.3, concurrency=1, on_event=events.append)
    assert sum("temperature" in body for body in server.requests) == 1
    assert sum("refuses temperature" in str(event) for event in events) == 1
    server.handler = world.handler
    assert any("refuses temperature" in text for text in burnish.resume("run").details.notices)


@pytest.mark.parametrize("limit", [{"requests_per_minute": 3000}, {"tokens_per_minute": 3000 * 100}])
def test_rate_limits_space_the_calls(server, limit):
    usage = {"usage": {"prompt_tokens": 20, "completion_tokens": 80}}
    server.handler = lambda body: completion(body, right(body)) | usage
    began = time.monotonic()
    evaluate(server, 11, limit, concurrency=1)
    assert time.monotonic() - began >= 10 * 60 / 3000


def test_fewer_calls_go_at_once_while_the_server_pushes_back(server):
    seen = Counter()

    async def handler(body):
        if len(server.requests) <= 16:
            return error(429, "Busy")
        seen["now"] += 1
        if 40 < len(server.requests) <= 44:
            seen["most"] = max(seen["most"], seen["now"])
        await asyncio.sleep(0.02)
        seen["now"] -= 1
        return right(body)

    server.handler = handler
    assert evaluate(server, 40, concurrency=16).score == 1
    assert 0 < seen["most"] < 16


def test_missing_usage_is_estimated_and_said(server, cli, flags):
    server.handler = lambda body: completion(body, world.handler(body)) | {"usage": None}
    status, printed, said = cli(*flags, "--json")
    usage = json.loads(printed)["usage"]
    assert (status, said.count("estimated"), usage["usd"]) == (0, 1, None)
    assert usage["input_tokens"] > 8 * usage["calls"]
