"""A model that reasons: neither the budget nor a cap that nobody chose may change a score."""

import re

import pytest
import world
from server import completion, prompt_of
from thinker import Thinker

import burnish
from burnish.core.events import Estimate, Notice
from burnish.core.messages import Message
from burnish.core.usage import Budget
from burnish.providers import open_backend
from burnish.providers.backend import Request
from burnish.report.phrases import describe_verdict
from burnish.runtime.sizing import Sizer
from burnish.task.model_spec import ModelSpec

CAPS = [None, 4000, 128_000]


def true_score(row):
    record = world.rows(row)[-1]
    return float(world.classify(world.SEED.format(**record)) == record["label"])


def notices(events):
    return " ".join(event.text for event in events if isinstance(event, Notice))


def first_measured(events):
    return next(event for event in events if isinstance(event, Estimate) and event.measured)


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize("budget", [{"budget_usd": 0.5}, {"budget_tokens": 50_000}])
def test_a_binding_budget_is_used_and_changes_no_score(server, job, cap, budget):
    result, billed = burnish.evaluate(world.SEED, **job, **budget, max_tokens=cap), server.handler
    assert result.rows == len(result.answers) < 80
    assert {row: each.score for row, each in result.answers.items()} == {
        row: true_score(row) for row in result.answers
    }
    used = (
        billed.usd / 0.5 if "budget_usd" in budget else (billed.input_tokens + billed.output_tokens) / 50_000
    )
    assert 0.7 <= used <= 1


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize("method", ["auto", "promise"])
def test_a_search_under_any_cap_tries_prompts_and_keeps_to_its_estimate(server, job, cap, method):
    events = []
    job |= {"data": world.rows(200), "max_tokens": cap, "method": method, "on_event": events.append}
    result, billed = burnish.optimize(world.SEED, **job, budget_usd=3), server.handler.usd
    assert any(each.rows for each in result.details.candidates[1:])
    assert [pair.before.score for pair in result.details.pairs] == [
        true_score(pair.row) for pair in result.details.pairs
    ]
    assert 0.7 * 3 <= billed <= 3 and billed == pytest.approx(result.usage.usd)
    assert first_measured(events).usage.usd == pytest.approx(billed, rel=0.3)


def test_the_estimate_goes_by_the_first_calls_where_no_budget_binds(server, job):
    events = []
    burnish.evaluate(world.SEED, **job, on_event=events.append)
    assert first_measured(events).usage.usd == pytest.approx(server.handler.usd, rel=0.3)


def test_the_users_cap_is_sent_as_it_is_while_the_budget_allows(server, job):
    burnish.evaluate(world.SEED, **job, max_tokens=64_000)
    assert set(server.handler.caps) == {64_000}


def test_a_reply_that_outgrows_the_first_cap_is_asked_for_again_with_more_room(server, job):
    model = server.handler = Thinker(9_000, 20_000)
    result = burnish.evaluate(world.SEED, **job | {"data": world.rows(20)})
    assert [each.score for each in result.answers.values()] == [true_score(row) for row in range(1, 21)]
    assert model.caps.count(8192) == 1  # after that, it is known that this model needs more
    assert result.usage.usd == pytest.approx(model.usd)


def test_a_reply_that_no_default_cap_holds_is_not_wrong(server, job):
    model, events = server.handler, []
    model.reasoning = lambda text: 10**6 if text.endswith(" 7") else 300
    result = burnish.evaluate(world.SEED, **job | {"data": world.rows(20)}, on_event=events.append)
    assert (result.rows, result.unscored, result.no_answer, result.answers[8].score) == (19, 1, 0, None)
    assert "cut off by a limit that you did not set" in notices(events)


@pytest.mark.parametrize(
    "message", [{"content": None, "reasoning_content": "Odd? Even?"}, {"content": "<think>Odd? Even?"}]
)
def test_a_reply_that_is_all_reasoning_is_not_wrong(server, job, message):
    def handler(body):
        reply = completion(body, "even")
        if prompt_of(body).endswith(" 7"):
            reply["choices"][0]["message"], reply["usage"]["completion_tokens"] = message, 900
        return reply

    server.handler, events = handler, []
    result = burnish.evaluate(world.SEED, **job | {"data": world.rows(20)}, on_event=events.append)
    assert (result.rows, result.unscored, result.usage.calls) == (19, 1, 21)
    assert "was all reasoning" in notices(events)


def test_a_cap_that_leaves_no_room_stops_the_run_at_once_by_name(server, job):
    for _ in range(2):  # the second time, the replies come from the cache
        with pytest.raises(burnish.RunStopped, match=r"--max-tokens \(100\) leaves .* no room to answer"):
            burnish.optimize(world.SEED, **job, max_tokens=100)
    assert len(server.requests) <= 12


@pytest.mark.parametrize("method", ["auto", "promise"])
def test_an_optimizer_with_no_room_stops_the_run_too(job, method):
    with pytest.raises(burnish.RunStopped, match=r"The optimizer's max_tokens \(150\)"):
        burnish.optimize(world.SEED, **job, optimizer={"max_tokens": 150}, method=method)


def test_a_judge_with_no_room_stops_the_run_too(job):
    with pytest.raises(burnish.RunStopped, match=r"The judge's max_tokens \(150\)"):
        burnish.evaluate(
            "{question}", **job | {"data": world.questions(4)}, judge={"max_tokens": 150}, samples=1
        )


def test_a_few_replies_that_the_users_cap_cuts_off_are_scored_and_reported(job):
    events = []
    result = burnish.evaluate(world.SEED, **job, max_tokens=2700, on_event=events.append)
    assert (result.unscored, result.no_answer > 0) == (0, True)
    assert "Some replies are cut off at --max-tokens (2700)" in notices(events)


@pytest.mark.parametrize("method", ["auto", "promise"])
def test_a_dear_optimizer_leaves_budget_to_score_what_it_wrote(server, job, method):
    model = server.handler = Thinker()
    model.reasoning = lambda text: 4000 if "<prompt>" in text else 0
    dear = {"model": f"dear@{server.url}", "price": {"input": 15, "output": 75}}
    result = burnish.optimize(world.SEED, **job, optimizer=dear, method=method)
    assert any(each.rows for each in result.details.candidates[1:]) and result.test.rows == 32


@pytest.mark.parametrize("method", ["auto", "promise"])
def test_a_run_that_could_try_nothing_says_what_budget_would_do(job, method):
    result = burnish.optimize(world.SEED, **job, budget_usd=0.2, method=method, out="run")
    assert describe_verdict(result) == "No new prompt was tried."
    [enough] = re.findall(
        r"too small to try a new prompt. --budget-usd (\S+)", " ".join(result.details.notices)
    )
    extended = burnish.resume("run", budget_usd=float(enough))
    assert any(each.rows for each in extended.details.candidates[1:])


def test_reasoning_is_a_setting_of_each_role(server, job):
    job |= {"reasoning": "off", "optimizer": {"reasoning": "high"}, "method": "promise", "candidates": 2}
    result = burnish.optimize(world.SEED, **job)
    sent = {("<prompt>" in prompt_of(body), body["reasoning_effort"]) for body in server.requests}
    assert {(False, "none"), (True, "high")} <= sent and (True, "none") not in sent
    assert result.decoding.reasoning == "none"


def test_replies_at_one_effort_are_not_reused_at_another(server, job):
    for effort in ("low", "high", "low"):
        burnish.evaluate(world.SEED, **job | {"data": world.rows(4)}, reasoning=effort, cache=True)
    assert [body["reasoning_effort"] for body in server.requests] == ["low"] * 4 + ["high"] * 4


def test_a_function_keeps_its_own_default_cap():
    caps = set()

    def model(prompt: str, max_tokens=50_000):
        caps.add(max_tokens)
        return "even"

    burnish.evaluate(world.SEED, world.rows(20), model=model, budget_tokens=3000)
    assert caps == {50_000}


def test_the_estimate_is_raised_when_a_search_outlasts_it(job):
    async def thirty_rounds(search):
        for number in range(30):
            search.schedule.begin_round(search.evaluator.meter.left)
            await search.select([search.add(f"Note {number}. {world.SEED}", "by hand")])

    events = []
    result = burnish.optimize(world.SEED, **job, method=thirty_rounds, budget_usd=100, on_event=events.append)
    last = [event for event in events if isinstance(event, Estimate)][-1]
    assert first_measured(events).usage.usd < 0.7 * result.usage.usd
    assert last.usage.usd == pytest.approx(result.usage.usd, rel=0.3)


def test_one_lost_call_for_many_samples_cannot_take_the_tests_share():
    sizer = Sizer(open_backend(ModelSpec(model="m@http://127.0.0.1:1/v1"), print), concurrency=16)
    request = Request((Message("user", "Rewrite it."),), 8192, default_cap=True)
    size = sizer.size("optimizer", request, 64, 0, left=Budget(tokens=130_000), share=Budget(tokens=50_000))
    assert size.samples == 3
    assert size.bound.tokens <= 25_000
