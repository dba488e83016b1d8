"""Faults that users of other tools have reported: templates, caches, sampling and the runtime."""

import asyncio
import itertools
import json
import time

import pytest
import world
from server import prompt_of
from trouble import gemini_quota, scripted

import burnish

ROW = [{"question": "Pick a letter.", "answer": "a"}]


def samples(server, count):
    result = burnish.evaluate(
        data=ROW, model=server.model, metric="exact", samples=count, temperature=1, cache=True
    )
    return result.answers[1].outputs


def test_json_braces_are_text_and_rows_are_filled_in_one_pass(server):
    server.handler = lambda body: "yes"
    rows = [{"question": "is {x} a set? {question}", "answer": "yes", "x": "filled twice"}]
    burnish.evaluate('Reply as {"n":2}. Q: {question}', rows, model=server.model, target="answer")
    assert list(map(prompt_of, server.requests)) == ['Reply as {"n":2}. Q: is {x} a set? {question}']


@pytest.mark.parametrize("honours_n", [True, False])
def test_samples_are_cached_one_by_one(server, honours_n):
    letters = iter("abcd")
    server.handler = lambda body: [next(letters) for _ in range(body.get("n", 1) if honours_n else 1)]
    first, calls = samples(server, 3), len(server.requests)
    assert sorted(first) == ["a", "b", "c"]
    assert (samples(server, 3), len(server.requests)) == (first, calls)
    assert (samples(server, 4), len(server.requests)) == ((*first, "d"), calls + 1)


def test_rows_at_one_position_do_not_share_an_answer(server):
    server.handler = lambda body: "2"
    train, validation = [{"question": "1+1", "answer": "2"}], [{"question": "9*9", "answer": "81"}]
    scores = [burnish.evaluate(data=rows, model=server.model).score for rows in (train, validation)]
    assert (scores, list(map(prompt_of, server.requests))) == ([1, 0], ["1+1", "9*9"])
    result = burnish.optimize("Work out {question}", train, test_data=validation, model=server.model)
    assert (result.details.candidates[0].score, result.test.original) == (1, 0)


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 0.5},
        {"max_tokens": 7},
        {"system": "Be brief."},
        {"seed": 1},
        {"response_schema": {"a": 1}},
    ],
)
def test_every_setting_that_decides_a_reply_is_in_its_key(server, change):
    server.handler = lambda body: "a"
    for settings in ({}, change, {}, change):
        burnish.evaluate(data=ROW, model=server.model, metric="exact", cache=True, **settings)
    assert len(server.requests) == 2


def test_a_server_that_ignores_n_gets_a_call_for_each_sample(server):
    draws = itertools.count()
    server.handler = lambda body: f"draw {next(draws)}"
    assert sorted(samples(server, 4)) == ["draw 0", "draw 1", "draw 2", "draw 3"]
    assert len(server.requests) == 4


def test_every_plain_function_works_inside_a_running_loop(server):
    server.handler = scripted
    labelled = {"data": world.rows(20), "model": server.model}
    judged = {"model": server.model, "encoder": server.model, "samples": 2}
    rated = [
        row | {"reply": "Fine.", "thumbs": ("up", "down")[n % 2]} for n, row in enumerate(world.questions(40))
    ]
    calls = {
        "optimize": lambda n: (
            burnish.optimize(world.SEED, budget_calls=40, out=f"run{n}", **labelled).verdict
        ),
        "resume": lambda n: burnish.resume(f"run{n}", budget_calls=60).usage.calls <= 60,
        "evaluate": lambda n: burnish.evaluate(world.SEED, **labelled).rows == 20,
        "compare": lambda n: burnish.compare(world.SEED, f"{world.MAGIC} {{text}}", **labelled).test.gain > 0,
        "probe": lambda n: burnish.probe(data=world.questions(3), **judged).styles,
        "rewrite": lambda n: burnish.rewrite("Write a tale.", rounds=1, **judged).turns,
        "align": lambda n: (
            burnish.align(data=rated, rating="thumbs", budget_calls=60, model=server.model).judge
        ),
        "init": lambda n: burnish.init(f"task{n}", data=world.write_rows()).is_file(),
    }
    assert {f"{name}_async" for name in calls} == {
        name for name in burnish.__all__ if name.endswith("_async")
    }

    async def main():
        for number, (name, call) in itertools.product((1, 2), calls.items()):
            assert call(number), name
        assert burnish.estimate(world.SEED, **labelled).usage.calls
        assert (await burnish.evaluate_async(world.SEED, **labelled)).rows == 20

    asyncio.run(main())


def test_a_spent_quota_saves_and_stops(server, cli, flags):
    daily = lambda body: gemini_quota("GenerateRequestsPerDayPerProject")  # noqa: E731
    server.handler = lambda body: daily(body) if len(server.requests) > 60 else world.handler(body)
    status, printed, said = cli(*flags, "--json", "--no-cache")
    assert (status, printed) == (1, "")
    assert "quota" in said and "burnish resume run" in said
    assert len(server.requests) <= 60 + 16  # nothing is sent after the first refusal is in

    server.handler, answered = world.handler, server.requests[:60]
    server.requests.clear()
    status, printed, _ = cli("resume", "run", "--json")
    assert (status, json.loads(printed)["test"]["unscored"]) == (0, 0)
    assert not [body for body in server.requests if body in answered]


def test_a_limit_for_the_minute_is_waited_out(server):
    times = []

    def handler(body):
        times.append(time.monotonic())
        return gemini_quota("GenerateRequestsPerMinutePerProject", "1.5s") if len(times) == 1 else "a"

    server.handler = handler
    assert burnish.evaluate(data=ROW, model=server.model, metric="exact").score == 1
    assert times[1] - times[0] >= 1.5
