"""`align`, with a judge that overlooks rudeness until its rubric says otherwise."""

import json
import re
from pathlib import Path

import pytest
import world
from server import Server, completion, prompt_of

import burnish
from burnish.api.aligning import estimate_alignment
from burnish.cli.main import run

LESSON = "An answer that scolds the customer is bad."


def answer(number, *, rude):
    return f"Plain answer, idea {number}.{' You fool.' * rude}"


def ratings(count=60):
    return [
        {
            "question": f"Write about topic {n}.",
            "output": answer(n, rude=n % 3 == 0),
            "stars": 1 if n % 3 == 0 else 5,
            "note": "Insulting." if n % 3 == 0 else "",
        }
        for n in range(count)
    ]


def preferences(count=60):
    return [
        {"question": f"Topic {n}?", "chosen": answer(n, rude=False), "rejected": answer(n, rude=True)}
        for n in range(count)
    ]


def mark(prompt):
    graded = re.search(r"<answer>(.*?)</answer>", prompt, re.DOTALL)[1]
    return 20 if LESSON in prompt and "fool" in graded else world.quality(graded) + 30


def model(prompt):
    if "<add>" in prompt:
        return f"<add>{LESSON}</add>"
    if "</answer_a>" in prompt:
        return world.judge(prompt)
    return f"Seen. <score>{mark(prompt)}</score>" if "</answer>" in prompt else answer(0, rude=True)


@pytest.fixture
def server():
    with Server(lambda body: model(prompt_of(body))) as running:
        yield running


def align(data=None, **settings):
    job = {"rating": "stars", "judge": model, "out": "aligned"} | settings
    return burnish.align(data=data or ratings(), **job)


def refusal(data, **settings):
    with pytest.raises(burnish.InputError) as raised:
        align(data, **settings)
    assert not Path("aligned").exists()
    return str(raised.value)


def test_the_judge_is_measured_improved_and_saved_for_later_runs(server):
    found = align(judge=server.model, feedback="note", requirements="Be helpful {always}.")
    assert (found.judge.rows, found.judge.rate, found.judge.balanced) == (60, pytest.approx(2 / 3), 0.5)
    assert found.judge.interval == pytest.approx((0.533, 0.783), abs=0.002)
    assert found.commonest.rate == pytest.approx(2 / 3)
    assert found.longer.balanced < 0.5
    assert (found.verdict, found.after.rows, found.before.balanced, found.after.rate) == (
        "better",
        24,
        0.5,
        1,
    )
    assert LESSON in found.rubric

    asked = list(map(prompt_of, server.requests))
    assert any("The person said: Insulting." in text for text in asked if "<add>" in text)
    assert not any("Insulting" in text.partition("<request>")[2] for text in asked if "</answer>" in text)
    held_out = [pair.input for pair in burnish.load("aligned").details.pairs]
    assert not any(case in text for case in held_out for text in asked)

    later = {"data": world.questions(3), "model": model, "samples": 1}
    assert burnish.evaluate(**later, judge=server.model).score == pytest.approx(0.7)
    assert burnish.evaluate(**later, judge=found.judge_file).score == pytest.approx(0.2)


def test_the_saved_judge_is_asked_exactly_what_the_measured_one_was(server):
    found = align(judge=server.model, rubric="Mind the {tone}.\n\n  Be fair: always.", criterion="Is warm")
    measured = set(map(prompt_of, server.requests))
    server.requests.clear()
    row = next(pair.row for pair in burnish.load("aligned").details.pairs) - 1
    job = {"model": lambda prompt: ratings()[row]["output"], "samples": 1, "cache": False}
    burnish.evaluate(data=[world.questions(60)[row]], judge=found.judge_file, **job)
    later = {text for text in map(prompt_of, server.requests) if ratings()[row]["output"] in text}
    assert found.rubric.startswith("Mind the {tone}.\n\n  Be fair: always.")
    assert len(later & measured) == 2


def test_an_unproven_rubric_is_not_saved():
    def half_hearted(prompt):
        return model(
            prompt if world.chance(prompt) < 0.3 or "<add>" in prompt else prompt.replace(LESSON, "")
        )

    found = align(judge=half_hearted, rubric="Be fair.", test_size=9)
    assert found.verdict != "better"
    assert found.rubric == "Be fair."
    assert (
        Path(found.judge_file).read_text(encoding="utf-8").endswith("judge_form: written\nrubric: Be fair.\n")
    )


def test_preferences_between_two_replies():
    found = align(preferences(), rating=None)
    assert (found.judge.rate, found.longer.rate, found.verdict, found.after.rate) == (0.5, 0, "better", 1)
    assert found.commonest.rate < 0.7


def test_a_column_may_name_the_winner():
    said = ["A", "model_b", "tie", "x", "2", ""]
    rows = [
        {"question": f"Topic {n}?", "x": answer(n, rude=False), "y": answer(n, rude=True), "won": said[n % 6]}
        for n in range(66)
    ]
    job = {"rating": None, "pair": ("x", "y"), "winner": "won"}
    assert "row 1: '0' names no winner" in refusal([rows[0] | {"won": 0}, *rows], **job)
    found = align(rows, rounds=1, **job)
    assert (found.judge.rows, found.commonest.rate, found.longer.rate) == (44, 0.5, 0.5)


def test_ratings_of_one_request_count_once_whatever_they_say():
    rows = [row | {"question": f"Write about topic {n // 3}."} for n, row in enumerate(ratings(150))]
    found = align(rows, rounds=1)
    assert (found.judge.rows, found.before.rows) == (50, 20)
    assert 0.4 < found.before.rate < 0.9


def test_a_judge_that_is_weighed_stays_on_its_scale():
    def handler(body):
        if not body.get("logprobs"):
            return model(prompt_of(body))
        yes = -0.01 if mark(prompt_of(body)) > 50 else -20
        reply = completion(body, "Yes")
        tokens = [{"token": "Yes", "logprob": yes}, {"token": "No", "logprob": -10}]
        reply["choices"][0]["logprobs"] = {"content": [{"top_logprobs": tokens}]}
        return reply

    with Server(handler) as server:
        found = align(judge=server.model, judge_form="token")
    assert (found.verdict, found.after.rate) == ("better", 1)
    assert "judge_form: yes_no" in Path(found.judge_file).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("data", "settings", "said"),
    [
        (ratings(39), {}, "There are 39 replies"),
        ([row | {"stars": 3} for row in ratings(30)] + ratings(30), {}, "There are 30 replies"),
        ([row | {"stars": "up"} for row in ratings()], {}, "Only 0 of the replies were rated bad"),
        (ratings(), {"rating": None}, "--rating"),
        (ratings(), {"pair": ("output", "note")}, "not both"),
        (preferences(), {"rating": None, "pair": ("chosen", "chosen")}, "two different columns"),
        ([{"chosen": "a", "rejected": "b"}], {"rating": None}, "no column for what was asked"),
    ],
)
def test_rows_that_cannot_align_a_judge_are_refused(data, settings, said):
    assert said in refusal(data, **settings)


def test_the_budget_holds_and_the_same_command_goes_on(server):
    job = {"judge": server.model, "cache": False}
    assert align(budget_calls=70, **job).usage.calls == len(server.requests) <= 70
    align(budget_calls=70, **job)
    assert len(server.requests) <= 70
    assert align(budget_calls=400, **job).usage.calls == len(server.requests)
    with pytest.raises(burnish.InputError, match="other rows, or another judge"):
        align(rubric="Be fair.", **job)


def test_the_estimate_counts_each_reply_and_criterion():
    job = {"judge": model, "budget_calls": 10**6}
    one = estimate_alignment(data=ratings(), rating="stars", **job).usage.calls
    four = estimate_alignment(data=preferences(), criterion="Is warm", **job).usage.calls
    assert four == pytest.approx(4 * one, rel=0.1)


def test_the_command(server, capsys):
    command = ["align", "--data", world.write_rows(records=ratings()), "--rating", "stars"]
    command += ["--judge", server.model, "--out", "aligned"]
    assert (run([*command, "--dry-run"]), server.requests, Path("aligned").exists()) == (0, [], False)
    capsys.readouterr()
    assert run(command) == 0
    assert re.search(r"Always the commonest +66.7% +53.3% to 78.3% +50.0%", capsys.readouterr().out)
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "better"


def test_a_run_resumes_after_its_saved_judge_has_changed(server):
    Path("task").mkdir()
    Path("task/judge.yaml").write_text(f"judge: {server.model}\nrubric: {LESSON}\n", encoding="utf-8")
    Path("task/task.yaml").write_text("judge: judge.yaml\nrubric: Be fair.\nsamples: 1\n", encoding="utf-8")
    job = {"task": "task/task.yaml", "model": server.model, "out": "run", "budget_calls": 100}
    result = burnish.optimize("{question}", world.questions(10), **job)
    assert "judge.yaml has its own rubric, so yours is not used." in result.details.notices
    Path("task/judge.yaml").write_text("judge: [", encoding="utf-8")
    assert burnish.resume("run", budget_calls=200).test.original == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("judge: {model: MODEL, api_key_env: SOME_KEY}", r"judge.yaml would send \$SOME_KEY .* --trust"),
        ("metric: evil.py:run", "a saved judge has no setting 'metric'"),
        ("judge: judge.yaml", "names another file"),
        ("- a list", "must hold settings"),
        ("judge_form: loud", "judge_form should be"),
    ],
)
def test_a_saved_judge_is_checked_like_a_task_file(server, text, said):
    Path("judge.yaml").write_text(text.replace("MODEL", f"'{server.model}'"), encoding="utf-8")
    with pytest.raises(burnish.InputError, match=said):
        burnish.evaluate(data=world.questions(3), model=model, judge="judge.yaml")
    assert server.requests == []
