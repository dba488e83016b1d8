import json
from pathlib import Path

import pytest
import world
from markdown_it import MarkdownIt
from server import Server, prompt_of

HOSTILE = "</details><img src=x> [a](http://b) @team `` ` | **b**\n# h\n\x1b[31m"


@pytest.fixture
def prompts():
    Path("weak.txt").write_text(world.SEED)
    Path("weak too.txt").write_text(f"Well. {world.SEED}")
    Path("strong.txt").write_text(f"{world.MAGIC} {world.SEED}")


def test_fail_under_holds_the_score_to_the_bar(cli, job):
    base = ["eval", "--prompt", world.SEED, *job, "--json"]
    score = json.loads(cli(*base).out)["score"]
    assert cli(*base, "--fail-under", round(score, 12)).status == 0
    assert cli(*base, "--fail-under", "10%").status == 0
    status, out, err = cli(*base, "--fail-under", score + 0.001)
    assert (status, json.loads(out)["score"]) == (1, score) and "Failed: the score" in err


@pytest.mark.parametrize("bar", ["85", "-1", "nan", "high", ""])
def test_a_bar_that_is_no_score_is_refused_before_any_call(cli, job, server, bar):
    status, _, err = cli("eval", "--prompt", world.SEED, *job, "--fail-under", bar)
    assert status == 2 and "0.85 or 85%" in err and not server.requests


def test_fail_if_worse_fails_only_beyond_chance(cli, job, prompts):
    def gate(first, second):
        return cli("compare", first, second, *job, "--fail-if-worse")

    status, out, _ = gate("strong.txt", "weak.txt")
    assert status == 1 and "Prompt B is worse than prompt A." in out
    assert cli("compare", "strong.txt", "weak.txt", *job).status == 0
    passing = [("weak.txt", "strong.txt"), ("weak.txt", "weak.txt")]
    passing += [("weak.txt", "weak too.txt"), ("weak too.txt", "weak.txt")]
    ran = [gate(*pair) for pair in passing]
    assert [each.status for each in ran] == [0] * 4
    assert any("is behind, but that could be chance" in each.out for each in ran)


def test_a_gate_does_not_pass_when_no_row_is_scored(cli, job, prompts):
    Path("m.py").write_text("def broken(output):\n    raise KeyError\n")
    broken = [*job, "--metric", "m.py:broken"]
    assert cli("compare", "weak.txt", "strong.txt", *broken, "--fail-if-worse").status == 1
    assert cli("eval", "--prompt-file", "weak.txt", *broken, "--fail-under", 0).status == 1


@pytest.mark.parametrize("how", [["--edit", "system"], ["--prompt", "Q: {text}"], ["task.yaml"]])
def test_compare_takes_system_prompts(cli, job, server, how):
    Path("task.yaml").write_text("system: Old.\n")
    Path("a.txt").write_text("Even or odd?\n")
    Path("b.txt").write_text(f"Even or odd? {world.MAGIC}")
    status, out, err = cli("compare", "a.txt", "b.txt", *how, *job)
    assert status == 0 and out.startswith("better: Prompt B beats prompt A.") and "system messages" in err
    assert {tuple(each["role"] for each in body["messages"]) for body in server.requests} == {
        ("system", "user")
    }
    assert {body["messages"][0]["content"] for body in server.requests} == {
        "Even or odd?",
        f"Even or odd? {world.MAGIC}",
    }


def test_the_summary_is_added_to_the_file_and_keeps_text_as_text(cli, prompts):
    rows = world.write_rows(records=[row | {"text": f"{HOSTILE} {row['text']}"} for row in world.rows(30)])
    Path("summary.md").write_text("Earlier step")
    with Server(
        lambda body: world.classify(text) if world.MAGIC in (text := prompt_of(body)) else HOSTILE
    ) as server:
        job = ["--data", rows, "--model", server.model, "--summary", "summary.md"]
        assert cli("compare", "strong.txt", "weak.txt", *job, "--fail-if-worse").status == 1
        assert cli("eval", "--prompt-file", "weak.txt", *job).status == 0
    text = Path("summary.md").read_text(encoding="utf-8")
    assert text.startswith("Earlier step\n### burnish: Prompt B is worse") and "**Failed:**" in text
    assert "Worse with B (10 of" in text and "Lowest scores (10 of 30 rows)" in text and "\x1b" not in text
    page = MarkdownIt().enable("table").render(text)
    assert "<code>&lt;/details&gt;&lt;img src=x&gt; [a](http://b) @team `` ` | **b** # h [31m</code>" in page
    assert page.count("</details>") == 2 and not any(tag in page for tag in ("<img", "<a ", "<h1", "<table"))


def test_a_summary_that_cannot_be_written_fails_after_the_result_is_shown(cli, job):
    status, out, err = cli("eval", "--prompt", world.SEED, *job, "--summary", "no/such.md")
    assert status == 1 and "on 120 rows" in out and err.endswith("No such file or directory.\n")
