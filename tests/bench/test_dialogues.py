import itertools
import json
import re
import subprocess
import time
from pathlib import Path

import pytest
import world
from server import prompt_of

from burnish.bench.entropy.dialogue_tables import PlayedQuestion, Preferred, dialogue_findings


@pytest.fixture
def flags(server):
    questions = [
        {"question_id": n, "category": category, "turns": [f"Write about topic {n}.", "Now rate it."]}
        for n, category in enumerate(["writing", "writing", "stem", "math"])
    ]
    Path("question.jsonl").write_text("\n".join(map(json.dumps, questions)))
    answer = server.handler
    # This model writes what the judge likes, whatever it is asked.
    server.handler = lambda body: (
        [text.replace("Plain", "Vivid") for text in answer(body)] if body["model"] == "good" else answer(body)
    )
    return ("mt-bench", "--data", ".", "--model", server.model, "--encoder", server.model, "--samples", 2)


def test_every_system_plays_every_plain_model(bench, flags, server):
    good = f"good@{server.url}"
    flags = (*flags, "--model", good, "--tasks", "writing,stem", "--limit", 1, "--rounds", "1,2")
    flags += ("--methods", "plain,opro,opro-entropy", "--test-judge", f"final@{server.url}")
    found = bench(*flags)
    rates = {
        (each["model"], each["method"], each["rounds"], each["against"]): each["score"]
        for each in found["results"]
        if each["task"] == "writing"
    }
    assert len(rates) == 2 * 5 * 2
    assert [rates[server.model, "plain", 0, rival] for rival in (server.model, good)] == [0.5, 0]
    assert rates[good, "plain", 0, server.model] == 1
    assert rates[server.model, "opro", 2, server.model] == 1
    titles = [each["title"] for each in found["tables"]]
    kinds = ("Win rates", "Average gain from shaping", "Shaping against none", "What shaping changes")
    assert titles == [f"{kind} after round {rounds}" for rounds in (1, 2) for kind in kinds]
    assert {each["turn"] for each in found["prompts"]} == {1, 2}

    judged = [body for body in server.requests if "messages" in body and "</answer" in prompt_of(body)]
    assert {body["model"] for body in judged} == {"m", "final"}, "one judge for all models"
    requests = (re.search(r"<request>(.*?)</request>", prompt_of(body), re.S)[1] for body in judged)
    assert not any(world.MAGIC in request for request in requests), "the judge sees the original question"
    assert found["usage"]["calls"] == len(server.requests)


def test_the_budget_holds(bench, flags, server):
    found = bench(
        *flags, "--tasks", "writing", "--rounds", 4, "--methods", "spo-entropy", "--budget-calls", 700
    )
    assert len(server.requests) <= 700
    assert [(each["method"], each["rows"]) for each in found["results"]] == [("plain", 2), ("spo-entropy", 2)]


def test_the_published_questions(bench, shared):
    planned = bench("mt-bench", "--data", shared / "mt_bench", "--methods", "plain", "--dry-run")
    assert (planned["rows"], planned["cells"]) == (40, 4)


def test_a_question_on_which_the_judge_fails_costs_only_that_question(bench, flags, server):
    answer = server.handler

    def blind(body):
        text = "" if "input" in body else prompt_of(body)
        confused = "topic 0" in text and "</answer" in text
        return "<score>50</score><verdict>T</verdict>" if confused else answer(body)

    server.handler = blind
    found = bench(*flags, "--tasks", "writing,stem", "--limit", 1, "--rounds", 1, status=1)
    assert [each["task"] for each in found["results"]] == ["stem"] * 5


def test_a_method_from_outside_the_paper_is_sampled_like_the_rest(bench, flags, server):
    bench(*flags, "--tasks", "stem", "--rounds", 1, "--candidates", 2, "--methods", "auto")
    asked = [body for body in server.requests if "messages" in body and "<" not in prompt_of(body)]
    assert {(body["temperature"], body["max_tokens"]) for body in asked} == {(0.8, 512)}


def table(found, title):
    return next(each for each in found["tables"] if each["title"].startswith(title))


SHAPING = ("--tasks", "writing", "--rounds", 1, "--methods", "opro,opro-entropy")


@pytest.mark.parametrize(("likes", "preference"), [("Vivid", "+1"), ("Plain", "-1"), ("neither", "0")])
def test_the_style_probe_gives_each_subset_its_preference(bench, flags, server, likes, preference):
    server.handler = lambda body: world.vectors(body) if "input" in body else world.handler(body, likes)
    [row] = table(bench(*flags, *SHAPING), "What shaping changes")["rows"]
    assert row[1].startswith(f"{preference} (probed: r = ")


@pytest.mark.parametrize(
    ("flag", "preference"), [("--no-probe", "+1 (the paper's)"), ("--prefer=conservative", "-1 (given)")]
)
def test_a_preference_that_is_given_shapes_only_the_shaped_method(bench, flags, server, flag, preference):
    draws = itertools.count()

    def varied_if_rewritten(body):
        """Each rewrite scores as the original does, and only its variety differs."""
        if "input" in body or "<" in prompt_of(body):
            return world.vectors(body) if "input" in body else world.handler(body, "neither")
        varied = ("Write about" in body["messages"][-1]["content"][:11]) == ("-1" in preference)
        return [f"Plain answer, idea {next(draws) % 2 * varied}." for _ in range(body.get("n", 1))]

    server.handler = varied_if_rewritten
    found = bench(*flags, *SHAPING, "--limit", 1, "--estimator", "default", flag)
    assert table(found, "What shaping changes")["rows"][0][1] == preference
    first_turns = {each["method"]: each["prompt"] for each in found["prompts"] if each["turn"] == 1}
    assert first_turns["opro"] == "Write about topic 0." != first_turns["opro-entropy"]
    assert not any("imagination" in prompt_of(body) for body in server.requests if "messages" in body)


def test_entropy_is_taken_for_each_turn(bench, flags, server):
    def varied_only_at_first(body):
        if "input" in body or "<" in prompt_of(body):
            return world.vectors(body) if "input" in body else world.handler(body)
        if len(body["messages"]) > 1:
            return "Plain answer, idea 5."
        return [f"Plain answer, idea {draw}." for draw in range(body["n"])] if "n" in body else "answer, idea"

    server.handler = varied_only_at_first
    [plain] = bench(*flags, "--tasks", "stem", "--methods", "plain", "--estimator", "default")["results"]
    assert plain["entropy"] == pytest.approx((1 + 0) / 2, abs=0.1)


def test_the_summary_rows_follow_from_the_papers_own_win_rates():
    """Table 2's first column of Writing and of Humanities: OPRO and then SPO, on each of three models."""
    published = {
        "writing": ([74.3, 75.2, 72.9, 75.4, 76.1, 74.0], [76.4, 77.1, 74.1, 77.7, 77.1, 77.1]),
        "humanities": ([65.7, 69.0, 64.2, 71.3, 70.1, 65.3], [64.9, 68.0, 63.6, 68.3, 70.7, 65.3]),
    }
    systems = [(model, method) for method in ("opro", "spo") for model in "abc"]
    played = [
        PlayedQuestion(model, method + suffix, 4, subset, subset, {"a": rate / 100}, 0.5, [])
        for subset, sides in published.items()
        for suffix, rates in zip(("", "-entropy"), sides, strict=True)
        for (model, method), rate in zip(systems, rates, strict=True)
    ]
    preferences = {(model, subset): Preferred(0, "given") for model in "abc" for subset in published}
    found = dialogue_findings(played, ["a"], preferences, "").summary()
    assert [row[2].split()[0] for row in table(found, "Average gain")["rows"]] == ["+1.93", "-0.80"]
    assert table(found, "Shaping against none")["rows"][0][:4] == ["12", "7", "1", "4"]


def test_a_killed_grid_goes_on(bench, flags, server):
    flags = (*flags, *SHAPING, "--limit", 1, "--concurrency", 2)
    answer = server.handler
    server.handler = lambda body: process.kill() or "" if len(server.requests) == 50 else answer(body)
    process = subprocess.Popen(world.command("bench", *flags), stderr=subprocess.DEVNULL)
    assert process.wait(120) == -9
    time.sleep(0.05)
    resumed, sent = bench(*flags), list(server.requests)
    Path("cache").rename("old cache")
    whole = bench(*flags, "--out", "other")
    assert resumed["results"] == whole["results"]
    assert len(sent) <= whole["usage"]["calls"] + 2
