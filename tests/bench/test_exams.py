import csv
import json
import re
from pathlib import Path

import pytest
import world
from server import Server, completion, prompt_of

from burnish.bench.promise.exam_data import MMLU
from burnish.bench.promise.exam_tables import Scored, _vocabulary, exam_findings

SMALL = ("--candidates", 6, "--test-size", 0.6)


def asked(server):
    """The requests to the target, and those to the optimizer."""
    texts = [(body["max_tokens"] == 1, body) for body in server.requests]
    return ([body for one, body in texts if one == wanted] for wanted in (True, False))


def table(found, title):
    return next(each for each in found["tables"] if each["title"].startswith(title))


def test_methods_are_scored_on_the_same_held_out_rows(bench, mmlu, server):
    found = bench(*mmlu, "--model", server.model, *SMALL, "--out", "out")
    scores = {(each["task"], each["method"]): each for each in found["results"]}
    assert len(scores) == 6 and {each["rows"] for each in scores.values()} == {24}
    assert scores["anatomy", "promise"]["score"] > scores["anatomy", "manual"]["score"] + 0.2
    assert world.MAGIC in found["prompts"][1]["prompt"]
    assert table(found, "Accuracy by group")["columns"][3:] == ["Average", "Change", "Others", "STEM"]
    assert table(found, "Accuracy by group")["title"].endswith("2 of the 57 tasks")
    with_digit = sum("digit" in each["prompt"] for each in found["prompts"])
    assert ["digit", str(with_digit)] in table(found, "Words")["rows"]

    rows = {}  # that each template met
    for body in next(asked(server)):
        header, number = (
            prompt_of(body).partition("Is item")[0],
            re.findall(r"item (\d+)", prompt_of(body))[-1],
        )
        rows.setdefault(header, set()).add(number)
    assert {len(met) for met in rows.values()} == {16, 40}, "only a winner meets the held-out rows"
    assert found["usage"]["calls"] == len(server.requests)
    assert len(list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))) == 6
    assert json.loads(Path("out/results.json").read_text())["results"] == found["results"]
    assert world.MAGIC in Path("out/results.md").read_text()
    assert "Change by task" in Path("out/report.html").read_text()


def test_the_manual_prompt_alone_is_five_shot_greedy_and_on_all_rows(bench, mmlu, server):
    found = bench(*mmlu, "--model", server.model, "--methods", "manual", "--limit", 7, "--api", "completion")
    assert [each["rows"] for each in found["results"]] == [7, 7]
    body = server.requests[0]
    assert (body["temperature"], body["max_tokens"], len(server.requests)) == (0, 1, 14)
    assert "anatomy" in body["prompt"] and body["prompt"].count("\nC. None\nD. both\nAnswer:") == 6


def test_whole_shots_are_dropped_to_fit(bench, mmlu, server):
    Path("mmlu/test/anatomy_test.csv").write_text(f"{'long ' * 1590}item 1,a,b,c,d,A\n")
    bench(*mmlu[:3], "--tasks", "anatomy", "--model", server.model, "--methods", "manual")
    text = prompt_of(server.requests[0])
    assert "item 900" not in text and "Is item 904\neven?" in text and text.startswith("Each question")


def test_models_share_the_first_pool(bench, mmlu, server):
    models = ("--model", server.model, "--model", f"other@{server.url}", "--no-cache")
    found = bench(*mmlu[:3], "--tasks", "anatomy", *models, "--methods", "promise", *SMALL, "--rounds", 1)
    assert [each["model"] for each in found["results"]] == [server.model, f"other@{server.url}"]
    targets, optimizer = asked(server)
    met = [{prompt_of(body) for body in targets if body["model"] == name} for name in ("m", "other")]
    assert {text[:30] for text in met[0]} == {text[:30] for text in met[1]}
    assert {body["model"] for body in optimizer} == {"m"}
    assert len({json.dumps(body) for body in optimizer}) == len(optimizer)


def test_the_rounds_curve_and_no_introspection(bench, mmlu, server):
    methods = ("--methods", "manual,promise+no-introspection")
    found = bench(*mmlu, "--model", server.model, *methods, *SMALL, "--rounds", 3)
    curve = table(found, "Held-out accuracy by round")
    assert curve["columns"][2:] == ["Manual", "Round 1", "Round 2", "Round 3"]
    assert curve["rows"][0][-1][:-1] == table(found, "Accuracy by group")["rows"][1][3].split()[0]
    assert not any("Do not write a new prompt" in prompt_of(body) for body in server.requests)


def test_probabilities_give_an_answer_where_the_text_has_none(bench, mmlu):
    def hesitant(body):
        reply = completion(body, "The")
        top = [{"token": token, "logprob": -1.0 - n} for n, token in enumerate(["The", "A", "B"])]
        reply["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return reply

    with Server(hesitant) as server:
        found = bench(*mmlu, "--model", server.model, "--methods", "manual,manual+probability", "--limit", 4)
    assert [each["score"] for each in found["results"]] == [0, 0.5, 0, 0.5]
    assert "counted as wrong: 8" in found["notes"][1]


def test_a_chinese_task_gets_chinese_meta_prompts(bench, shared):
    with Server(lambda body: "A" if body["max_tokens"] == 1 else world.handler(body)) as server:
        tasks = ("--tasks", "gaokao-mathqa", "--limit", 10)
        bench("agieval", "--data", shared / "agieval", *tasks, "--model", server.model, "--candidates", 2)
    targets, optimizer = asked(server)
    assert all(prompt_of(body).endswith("答案：") for body in targets)
    assert optimizer and all(re.match(r"[\u4e00-\u9fff]", prompt_of(body)) for body in optimizer)


def test_averages_are_over_questions_that_every_method_has():
    def scored(method, task, scores):
        return Scored("m", method, task, "G", "a | <b>", "seed", [scores], 0)

    cells = [
        *(scored("manual", "a", [1, 1, 1]), scored("ape", "a", [None, 1, 1])),
        *(scored("manual", "b", [0] * 6), scored("ape", "b", [1, 1] + [0] * 4)),
        scored("manual", "unfinished", [1] * 9),
    ]
    findings = exam_findings(MMLU, cells, held_out=True, curve=False, own_manual=True)
    rows = [(row[2], row[3].split()[0], row[4].split()[0]) for row in findings.tables[0].rows]
    assert rows == [("8", "25.0", "-"), ("8", "50.0", "+25.0")]
    findings.write(Path())
    assert r"| a \| \<b\> |" in Path("results.md").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--tasks", "anatomi"), "Did you mean 'anatomy'"),
        (("--tasks", "virology"), "virology_dev.csv"),
        (("--methods", "promis"), "Did you mean 'promise'"),
        (("--methods", "promise+fast"), "no ablation 'fast'"),
        (("--limit", 0), "--limit"),
        (("--limit", 1), "--limit"),
        (("--test-size", "x"), "--test-size should"),
        (("--budget-usd", 1), "price"),
        (("--out", "mmlu"), "left alone"),
        (("--price", "1000,1000"), "--budget-usd"),
        (("--budget-calls", 50), "nothing to search with"),
    ],
)
def test_bad_input_costs_no_call(bench, mmlu, server, flags, message):
    assert message in bench(*mmlu, "--model", server.model, *flags, status=2)["said"]
    assert not server.requests


def test_chinese_winners_are_counted_by_pairs_of_characters():
    assert _vocabulary("请仔细，选择 Option A") == {"请仔", "仔细", "选择", "option"}


def test_winners_come_with_their_scores_and_searches_are_compared(bench, mmlu, server):
    found = bench(*mmlu, "--model", server.model, *SMALL)
    scores = {(each["task"], each["method"]): each["score"] for each in found["results"]}
    for each in found["prompts"]:
        assert each["score"] == scores[each["task"], each["method"]]
        assert each["manual_score"] == scores[each["task"], "manual"]
    gap = sum(scores[task, "promise"] - scores[task, "ape"] for task in ("anatomy", "astronomy")) / 2
    [[_, method, against, change]] = table(found, "Between")["rows"]
    assert (method, against, change.split()[0]) == ("promise", "ape", f"{100 * gap:+.1f}")
    assert "Word cloud" in Path(found["run_dir"], "report.html").read_text()


def test_each_comparison_says_whose_words_the_manual_prompt_is_in(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, "--methods", "manual", "--limit", 2)
    assert bench(*flags, "--out", "ours")["tables"]
    assert Path("ours/results.md").read_text().count("in burnish's words") == 2  # by group, and by task
    Path("manual.txt").write_text("On {subject}.\n\n{question}\n{options}\nAnswer: {answer}")
    bench(*flags, "--out", "theirs", "--prompt-file", "manual.txt")
    assert "in burnish's words" not in Path("theirs/results.md").read_text()


def test_traits_are_shares_of_all_the_tasks_winners():
    prompts = ["Welcome! Think. Good luck!", "Think. You are welcome.", "Think hard.", "Think."]
    cells = [
        Scored("m", "promise", f"task {n}", "G", prompt, "Think.", [[1, 0]], 0)
        for n, prompt in enumerate(prompts)
    ]
    tables = exam_findings(MMLU, cells, held_out=True, curve=False, own_manual=True).summary()
    _, ours, published = table(tables, "Traits")["rows"]
    assert ours[2:] == ["4", "100%", "25%", "25%", "0%", "0%"]
    assert published[2:] == ["57", "91%", "81%", "75%", "40%", "37%"]


def test_the_ablation_of_table_3_tests_a_prompt_of_the_refinement_step(bench, mmlu, server):
    answer = server.handler

    def spoils_when_refining(body):
        if "<prompt>" not in (text := prompt_of(body)):
            return answer(body)
        added = "Spoiled." if "Refine the prompt" in text else world.MAGIC
        old = world.last_prompt(text).replace(world.MAGIC, "")
        return [f"<prompt>{added} Draw {n}. {old}</prompt>" for n in range(body.get("n", 1))]

    server.handler = spoils_when_refining
    flags = (*mmlu[:3], "--tasks", "anatomy", "--model", server.model, *SMALL, "--no-cache")
    whole, refined = bench(*flags, "--methods", "promise,promise+refined")["prompts"]
    assert world.MAGIC in whole["prompt"] and "Spoiled." in refined["prompt"]
    assert sum("Do not write a new prompt" in prompt_of(body) for body in server.requests) == 1, "one search"


def letters_as_tokens(folder):
    """A tokenizer for which each character is a token."""
    model = {"type": "BPE", "vocab": {"?": 0}, "merges": [], "unk_token": "?"}
    parts = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    Path(folder).mkdir()
    saved = {"version": "1.0", "added_tokens": [], "model": model} | parts
    Path(folder, "tokenizer.json").write_text(json.dumps(saved))
    return Path(folder).resolve()


def test_a_served_models_own_tokenizer_decides_how_many_shots_fit(bench, mmlu, server):
    Path("mmlu/test/anatomy_test.csv").write_text(f"{'long ' * 360}item 1,a,b,c,d,A\n")
    flags = (*mmlu[:3], "--tasks", "anatomy", "--model", server.model, "--methods", "manual")
    estimated = bench(*flags, "--api", "completion")
    counted = bench(*flags, "--api", "completion", "--tokenizer", letters_as_tokens("letters"))
    all_shots, fitted = map(prompt_of, server.requests)
    shot = "Is item 900\neven?\nA. even\nB. odd\nC. None\nD. both\nAnswer: A\n\n"
    assert shot in all_shots and 2048 - len(shot) <= len(fitted) < 2048
    assert "--tokenizer" in str(estimated["notes"]) and "--tokenizer" not in str(counted["notes"])


def test_without_a_tokenizer_chinese_is_counted_on_the_long_side(bench, mmlu, server):
    Path("mmlu/test/anatomy_test.csv").write_text(f"{'长' * 660}item 1,a,b,c,d,A\n", encoding="utf-8")
    bench(*mmlu[:3], "--tasks", "anatomy", "--model", server.model, "--methods", "manual")
    assert "item 900" not in prompt_of(server.requests[0])
