"""`compare` with two models, two runs or a program, with a margin, and what it says that calls cost."""

import json
import sys
from pathlib import Path

import pytest
import world
from server import Server, prompt_of

import burnish
from burnish.task.model_spec import ModelSpec

GOOD = f"{world.MAGIC} {world.SEED}"
WORDY = f"Our shop opened in a barn. It has grown ever since. {GOOD}"


def target(prompt):
    """Always right with the magic sentence, and always "even" without."""
    return "odd" if world.MAGIC in prompt and int(prompt[-1]) % 2 else "even"


@pytest.fixture
def server():
    def answer(body):
        asked = prompt_of(body)
        if "<prompt>" in asked:
            return [f"<prompt>{GOOD}</prompt>"]
        return [target(world.MAGIC * (body["model"] == "big") + asked)] * body.get("n", 1)

    with Server(answer) as running:
        yield running


def priced(server, name, price):
    return ModelSpec(model=f"{name}@{server.url}", price={"input": price, "output": price})


@pytest.mark.parametrize(
    ("first", "second", "margin", "verdict"),
    [
        (WORDY, GOOD, 5, "no_worse"),
        (WORDY, GOOD, 2, "unproven"),
        (WORDY, GOOD, None, "no_gain"),
        (GOOD, WORDY, 5, "no_gain"),
        (world.SEED, WORDY, 5, "better"),
        (f"Never be rude. {GOOD}", GOOD, 5, "risky"),
    ],
)
def test_a_margin_lets_a_cheaper_prompt_be_no_worse(first, second, margin, verdict):
    assert burnish.compare(first, second, world.rows(), model=target, margin=margin).verdict == verdict


def test_two_models_on_one_prompt(server):
    big, small = priced(server, "big", 10), priced(server, "small", 1)
    result = burnish.compare(GOOD, data=world.rows(), model=[big, small], margin=5)
    assert (result.verdict, result.baseline_model, result.model) == ("no_worse", big.model, small.model)
    before, after = result.details.per_1000_calls
    assert result.saving.usd == pytest.approx(9 * after.usd) == pytest.approx(0.9 * before.usd)
    assert burnish.compare(GOOD, data=world.rows(), model=[small, big], margin=5).verdict == "no_gain"


def test_the_gate_fails_a_model_that_is_worse(server):
    Path("t.yaml").write_text(json.dumps({"prompt": world.SEED, "data": world.write_rows()}))
    models = ["--model", f"big@{server.url}", "--model", f"small@{server.url}"]
    done = world.cli("compare", "t.yaml", *models, "--margin", 60, "--fail-if-worse", "--json")
    assert (done.returncode, json.loads(done.stdout)["test"]["gain"]) == (1, -0.5)


@pytest.mark.parametrize("samples", [1, 3])
def test_calls_are_priced_at_todays_price_and_with_one_answer(server, samples):
    def cost(price, samples):
        job = {"model": priced(server, "small", price), "cache": True, "samples": samples}
        return burnish.compare(WORDY, GOOD, world.rows(10), **job).details.per_1000_calls

    plain, _ = cost(1, 1)
    before, _ = cost(20, samples)
    assert (before.calls, before.input_tokens) == (1000, plain.input_tokens)
    assert before.usd == pytest.approx(20 * before.tokens / 1e6)


def test_a_prompt_too_short_to_be_cached_can_cost_more(server):
    price = {"input": 10, "output": 10, "cached_input": 1}
    model = ModelSpec(model=f"small@{server.url}", price=price)
    long, short = (f"{'Our shop opened in a barn. ' * times}{GOOD}" for times in (300, 120))
    result = burnish.compare(long, short, world.rows(10), model=model, margin=50)
    assert result.saving.tokens > 0 > result.saving.usd
    assert result.verdict == "no_gain"


@pytest.fixture
def two_runs(server):
    """One that kept the original, and one on another model that improved it."""
    job = {"method": "opro", "rounds": 1, "candidates": 1}
    burnish.optimize(world.SEED, world.rows(), model=f"big@{server.url}", out="a", **job)
    burnish.optimize(world.SEED, world.rows(), model=f"small@{server.url}", out="b", **job)
    return Path("a"), Path("b")


def test_two_runs_meet_on_their_own_models_and_on_rows_that_neither_saw(two_runs, server):
    result = burnish.compare(*two_runs)
    held_out = {pair.input for pair in burnish.load("a").details.pairs}
    assert {pair.input for pair in result.details.pairs} == held_out
    assert (result.baseline_model[:3], result.test.original, result.test.optimized) == ("big", 1, 1)

    grown = burnish.compare(*two_runs, world.rows(130), model=f"small@{server.url}")
    assert (grown.verdict, grown.test.rows, grown.test.original) == ("better", 70, 0.5)

    seen = [row for row in world.rows() if row["text"] not in held_out]
    with pytest.raises(burnish.InputError, match="have seen all these rows"):
        burnish.compare(*two_runs, seen)
    with pytest.raises(burnish.InputError, match="Only one of the two is a run"):
        burnish.compare(two_runs[0], GOOD, world.rows())


def two_steps(prompts, row, llm):
    llm(f"{prompts['plan']} {row['text']}")
    return llm(f"{prompts['decide']} {row['text']}")


STEPS = {"plan": "Think about it.", "decide": "Even or odd?"}


def test_a_programs_prompts_are_compared_by_name_and_priced_by_the_row():
    second = {"decide": f"Even or odd? {world.MAGIC}"}
    result = burnish.compare(STEPS, second, world.rows(30), program=two_steps, model=target)
    assert (result.verdict, result.details.per_1000_calls[0].calls) == ("better", 2000)
    with pytest.raises(burnish.InputError, match="Only the second has the prompt"):
        burnish.compare(STEPS, {"decid": "Odd?"}, world.rows(30), program=two_steps, model=target)


def test_a_prompt_that_the_program_never_sends_is_not_no_worse():
    first, second = (STEPS | {"spare": text} for text in ("A long and idle text.", "Short text."))
    with pytest.raises(burnish.InputError, match="never reached the model"):
        burnish.compare(first, second, world.rows(8), program=two_steps, model=target, margin=50)


COMMAND = """
import json, os, urllib.request as web
asked = open("now/decide.txt").read().strip() + " " + json.loads(input())["text"]
body = json.dumps({"model": "any", "messages": [{"role": "user", "content": asked}]}).encode()
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
request = web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
print(json.load(web.build_opener(web.ProxyHandler({})).open(request))["choices"][0]["message"]["content"])
"""


def test_a_command_is_compared_on_two_folders_of_prompt_files():
    Path("app.py").write_text(COMMAND)
    for name, text in (("now", "Even or odd?"), ("new", f"Even or odd? {world.MAGIC}")):
        Path(name).mkdir()
        Path(name, "decide.txt").write_text(f"{text}\n")
    job = {"run": f'"{sys.executable}" -S app.py', "model": target}
    result = burnish.compare(Path("now"), Path("new"), world.rows(4), **job)
    assert (result.test.original, result.test.optimized) == (0.5, 1)
