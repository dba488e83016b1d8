"""Every request of a `--paper` run is logged, and held to the numbers that the paper gives."""

import itertools
import json
import re
from collections import Counter
from pathlib import Path

import pytest
import world
from server import Server, completion, prompt_of

import burnish

EXAM = "Pick a letter.\n\n{question}\n{options}\nAnswer: {answer}"


class Log:
    """A target, an optimizer and a judge on one server. No two of their replies are alike."""

    def __init__(self):
        self.likes = "Vivid"
        self._numbers = itertools.count()

    def __call__(self, body):
        if "input" in body:
            return world.vectors(body)
        reply = completion(body, [self._reply(body) for _ in range(body.get("n", 1))])
        if body.get("logprobs"):  # so that a judge could answer in one token, if it were let
            top = [{"token": token, "logprob": -1.0} for token in ("Yes", "No", "A", "B")]
            reply["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return reply

    def _reply(self, body):
        text, number = prompt_of(body), next(self._numbers)
        if body["model"] == "judge":
            return "Yes" if body.get("logprobs") else world.judge(text, self.likes)
        if body["model"] == "optimizer":
            old = re.sub(r"^Version \d+\. ", "", world.last_prompt(text))
            return f"<prompt>Version {number}. {old}</prompt>" if old else "Be clear."
        if text.endswith("Answer:"):
            return "AB"[world.chance(text) < 0.5]
        return f"{world.answer(text, number)} Reply {number}."

    def roles(self):
        names = {role: f"{role}@{self.server.url}" for role in ("optimizer", "judge", "encoder")}
        return names | {"model": f"target@{self.server.url}", "paper": True}

    def sent(self, role, phrase=""):
        """The role's requests, once for each reply that they asked for."""
        own = [body for body in self.server.requests if body["model"] == role and phrase in prompt_of(body)]
        return [body for body in own for _ in range(body.get("n", 1))]

    def decoding(self, role):
        return {tuple(map(body.get, ("temperature", "top_p", "max_tokens"))) for body in self.sent(role)}


@pytest.fixture
def log():
    log = Log()
    with Server(log) as log.server:
        yield log


def exam(log, **settings):
    rows = [{"question": f"Item {n}?", "options": "A. yes\nB. no", "answer": "AB"[n % 2]} for n in range(105)]
    return burnish.optimize(EXAM, rows[5:], shots_data=rows[:5], metric="choice", **log.roles(), **settings)


def scored_by_round(result):
    return Counter(each.round for each in result.details.candidates if each.score is not None)


def test_promise_has_the_numbers_of_its_section_4_2(log):
    result = exam(log, method="promise")
    assert scored_by_round(result) == {0: 1, 1: 50, 2: 15}
    assert {each.rows for each in result.details.candidates} == {15} and result.test.rows == 85

    assert len(log.sent("target")) == (1 + 50 + 15) * 15 + 2 * 85
    assert log.decoding("target") == {(0, None, 1)}
    assert {prompt_of(body).count("Answer:") for body in log.sent("target")} == {5 + 1}

    assert len(log.sent("optimizer")) == 50 + 1 + 15
    [introspection] = map(prompt_of, log.sent("optimizer", "Do not write a new prompt"))
    shown = re.findall(r"Score (\d+):\n(Version \d+)?", introspection)
    scores = sorted((round(100 * each.score) for each in result.details.candidates[1:51]), reverse=True)
    assert [int(score) for score, _ in shown] == scores[:5] + scores[-5:]
    refinements = log.sent("optimizer", "Be clear.")
    assert len(refinements) == 15
    refined = set(re.findall(r"Version \d+", prompt_of(refinements[0])))
    assert refined == {version for _, version in shown[:5]}


def test_ape_has_promises_budget(log):
    assert scored_by_round(exam(log, method="ape")) == {0: 1, 1: 50, 2: 15}


@pytest.mark.parametrize(("paper", "shown"), [(True, False), (False, True)])
def test_an_original_that_leads_is_refined_only_by_default(log, paper, shown):
    def target(text: str):
        return ("even", "odd")[(int(re.findall(r"\d+", text)[-1]) + ("Version" in text)) % 2]

    settings = log.roles() | {"model": target, "paper": paper}
    burnish.optimize(world.SEED, world.rows(40), method="promise", candidates=12, **settings)
    [introspection] = log.sent("optimizer", "Do not write a new prompt")
    assert ("Score 100:" in prompt_of(introspection)) == shown


def open_ended(log, method, **settings):
    """Two questions for the search, and one for the test."""
    settings = log.roles() | {"system": "Be a writer.", "test_size": 1, "cache": False} | settings
    return burnish.optimize(data=world.questions(3), method=method, **settings)


def assert_decoding_of_c5(log):
    assert log.decoding("optimizer") == {(0.6, 0.95, 512)}
    assert log.decoding("judge") == {(0.2, None, 512)}
    assert log.decoding("target") == {(0.8, None, 512)}
    assert not any(body.get("logprobs") for body in log.server.requests)


def judged(log, phrase):
    """Those of the judge's requests that are about real answers, and not its check's spoiled ones."""
    answers = r"<answer(?:_[ab])?>\n(.*?)\n</answer"
    asked = [re.findall(answers, prompt_of(body), re.S) for body in log.sent("judge", phrase)]
    return [each for each in asked if all("answer, idea" in answer for answer in each)]


@pytest.mark.parametrize("method", ["opro", "spo"])
def test_the_entropy_papers_baselines_have_the_numbers_of_its_appendix_c(log, method):
    result = open_ended(log, method)
    assert scored_by_round(result) == {0: 1} | dict.fromkeys(range(1, 7), 3)
    assert len(log.sent("optimizer")) == 6 * 3
    tested = len({"Be a writer.", result.candidate})
    answers = 8 * (2 * (1 + 6 * 3) + tested)
    assert len(log.sent("target")) == len(judged(log, "<score>")) == answers
    # Each round's bracket has three matches, on both questions' eight samples, in both orders.
    matches = 6 * 3 * (2 * 8 * 2) if method == "spo" else 0
    assert len(judged(log, "<verdict>")) == matches + 2 * (tested - 1)
    assert_decoding_of_c5(log)

    last = prompt_of(log.sent("optimizer")[-1])
    assert len(re.findall(r"Score \d+:", last)) == (5 if method == "opro" else 0)
    assert ("It is fuller." in last and "Be concrete" in last) == (method == "spo")


@pytest.mark.parametrize("method", ["opro", "spo"])
@pytest.mark.parametrize(("likes", "preference"), [("Vivid", 1), ("neither", 0)])
def test_a_shaped_run_adds_only_the_probe(log, method, likes, preference):
    log.likes = likes
    plain = open_ended(log, method, rounds=1, cache=True)
    asked = len(log.sent("optimizer")), len(log.sent("target", "topic"))
    shaped = open_ended(log, f"{method}-entropy", rounds=1, cache=True)
    assert shaped.preference == preference
    tried = [[(each.prompt, each.score) for each in run.details.candidates] for run in (plain, shaped)]
    assert tried[0] == tried[1] and len(tried[0]) == 1 + 3
    assert len(log.sent("optimizer")) == asked[0], "the same requests, so the cache answers them"
    probed = len(log.sent("target", "topic")) - asked[1] - 8 * (shaped.candidate != plain.candidate)
    assert probed == 2 * (3 + 3) * 8


def test_rewrite_has_the_workflow_of_c4(log):
    turns = ["Write a tale.", "Rate it."]
    result = burnish.rewrite(turns, **log.roles())
    assert [len(turn.rounds) for turn in result.turns] == [4, 4]
    assert len(log.sent("optimizer")) == 2 * 4 * 3
    search_matches = [pair for pair in judged(log, "<verdict>") if "---" not in pair[0]]
    assert len(search_matches) == 2 * 4 * 3 * 8 * 2
    assert_decoding_of_c5(log)

    first, second = result.turns
    for body in log.sent("optimizer")[12:]:
        assert f"[user] {first.rewritten}\n[assistant] {first.answer}" in prompt_of(body)
    assert not log.sent("optimizer", "supplied separately")
    assert not log.sent("judge", "Version")

    folder = Path(result.run_dir)
    assert json.loads((folder / "rewrite.json").read_text())["conversation"] == result.conversation
    assert (folder / "turn-2/rounds/4/prompt.txt").read_text() == second.rewritten
    assert len(json.loads((folder / "turn-1/rounds/1/answers.jsonl").read_text())["outputs"]) == 8


def test_without_the_paper_rewrite_keeps_a_folder_only_on_request(log):
    settings = log.roles() | {"paper": False, "judge_form": "written", "candidates": 1}
    result = burnish.rewrite("Write a tale.", **settings)
    assert (len(result.turns[0].rounds), result.run_dir) == (3, "") and not Path("burnish-runs").exists()
    burnish.rewrite("Write a tale.", out="kept", **settings)
    assert Path("kept/rewrite.json").is_file()
    with pytest.raises(burnish.InputError, match="in use"):
        burnish.rewrite("Write a tale.", out="kept", **settings)
