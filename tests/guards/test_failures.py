"""A failure counts against the prompt that caused it, and a gap in the scores never helps one."""

import json
from pathlib import Path

import pytest
import world
from server import Server, error, prompt_of
from trouble import choice

import burnish
from burnish.cli.main import run
from burnish.runtime import client


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.0001)


def number(body):
    return int(prompt_of(body).split()[-1])


def label(n, right=True):
    return ("even", "odd")[(n + (not right)) % 2]


def fragile(failure):
    """A is right on 9 rows in 10. B is right on all that it answers, and fails on 2 in 10."""

    def handler(body):
        if "item" not in prompt_of(body):
            return "OK"
        n = number(body)
        if prompt_of(body).startswith("A"):
            return label(n, n % 10 != 9)
        return failure(body) if n % 10 in (2, 3) else label(n)

    return handler


def gate(server, *flags):
    Path("a.txt").write_text("A {text}")
    Path("b.txt").write_text("B {text}")
    rows = world.write_rows(records=world.rows(400))
    return run(
        ["compare", "a.txt", "b.txt", "--data", rows, "--model", server.model, "--fail-if-worse", *flags]
    )


FAILURES = {
    "overflow": lambda body: error(400, "Too long", code="context_length_exceeded"),
    "filter": lambda body: choice(body, "content_filter"),
    "refusal": lambda body: choice(body, content=None, refusal="No: it is even, or odd."),
}


@pytest.mark.parametrize("kind", FAILURES)
def test_it_scores_0_and_is_asked_once(kind):
    with Server(fragile(FAILURES[kind])) as server:
        result = burnish.compare("A {text}", "B {text}", world.rows(400), model=server.model)
        assert (result.verdict, result.test.original, result.test.optimized) == ("no_gain", 0.9, 0.8)
        assert (result.test.unscored, len(server.requests)) == (0, 800)
        assert gate(server) == 1


def test_an_outage_that_hits_only_the_new_prompt_counts_as_its_loss():
    with Server(fragile(lambda body: error(500, "Oops"))) as server:
        test = burnish.compare("A {text}", "B {text}", world.rows(100), model=server.model).test
    assert (test.optimized, test.counted_against) == (0.8, 20)


def test_an_outage_of_the_original_cannot_hide_the_new_prompts_errors():
    def handler(body):
        if "item" not in (text := prompt_of(body)):
            return "OK"
        n = number(body)
        if text.startswith("A"):
            return error(500) if n % 10 in (2, 3) else label(n, n % 10 != 9)
        return label(n, n % 10 not in (2, 3))

    with Server(handler) as server:
        assert (
            burnish.compare("A {text}", "B {text}", world.rows(100), model=server.model).verdict == "no_gain"
        )


def test_a_reply_that_the_metric_cannot_parse_scores_0():
    def parses(output, target):
        return json.loads(output) == target

    def model(prompt):
        n = int(prompt.split()[-1])
        return "Hmm." if n % 5 == 0 else json.dumps(label(n))

    result = burnish.evaluate("{text}", world.rows(), model=model, metric=parses)
    assert (result.score, result.unscored) == (0.8, 0)


def test_a_metric_may_assert():
    def asserts(output, target):
        assert output == target
        return True

    result = burnish.evaluate("{text}", world.rows(), model=lambda prompt: "even", metric=asserts)
    assert result.score == 0.5


def test_unscored_rows_cannot_pass_a_gate(capsys):
    def handler(body):
        return (
            "OK" if "item" not in prompt_of(body) else error(500) if number(body) < 2 else label(number(body))
        )

    with Server(handler) as server:
        job = ["eval", "--prompt", "{text}", "--data", world.write_rows(records=world.rows(20))]
        assert run([*job, "--model", server.model, "--fail-under", "0.95"]) == 1
    assert "90% with the unscored rows as wrong" in capsys.readouterr().err


def test_a_test_asks_todays_model_unless_the_cache_is_asked_for():
    with Server(lambda body: label(number(body))) as server:
        job = {"prompt": "{text}", "data": world.rows(20), "model": server.model}
        assert burnish.evaluate(**job).score == 1
        server.handler = lambda body: "The model behind this name has changed."
        assert burnish.evaluate(**job).score == 0
        assert burnish.evaluate(**job, cache=True).score == 1
