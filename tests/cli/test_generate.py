"""From a prompt with no data, or a log with comments, to a verdict in two commands."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
import world
from recording import write, write_lines
from server import Server, prompt_of

import burnish
from burnish.api.generating.inputs import Traffic
from burnish.run.choose import choose_task
from burnish.task.task_file import gather_settings

PROMPT = "Answer the customer. Never promise a refund.\n\n{message}"
PLAN = {
    "users": ["buyer", "seller", "child"],
    "situations": [f"matter{number}" for number in range(7)],
    "edge_cases": ["gibberish", "threat"],
}
STANDARDS = {
    "criteria": ["The reply is kind.", " The reply\nis kind. "],
    "rules": [
        {"quote": "never promise a refund", "rule": "Never promise a refund."},
        {"quote": "Always rhyme", "rule": "Always rhyme."},
    ],
}


def writer(text, row=lambda brief: {"message": brief}):
    """The reply to one of init's requests, or None for any other."""
    if '"edge_cases"' in text:
        return f"```json\n{json.dumps(PLAN)}\n```"
    if '"criteria"' in text:
        return json.dumps(STANDARDS)
    if "Write one test input" in text:
        return json.dumps(row(" ".join(re.findall(r"(?m)^(?:It comes from|The case): (.*)", text))))
    return None


@pytest.fixture
def server():
    def answer(body):
        if "against one rule" in prompt_of(body):
            return "<verdict>Yes</verdict>"
        return writer(prompt_of(body)) or world.handler(body)

    with Server(answer) as running:
        yield running


def task_in(path):
    return choose_task(gather_settings(Path(path), {}).settings)


def generated(count, row, **settings):
    def model(text: str):
        return writer(text, row)

    return task_in(burnish.init("job", generate=count, model=model, **settings))


def test_a_prompt_with_no_data_goes_to_a_verdict(cli, server):
    write("prompt.txt", PROMPT)
    ran = cli("init", "--prompt-file", "prompt.txt", "--generate", 12, "--model", server.model)
    assert ran.status == 0 and "12 rows; 14 calls" in ran.err and len(server.requests) == 14
    task = task_in("task.yaml")
    assert task.settings.criterion == ("The reply is kind.",)
    assert task.settings.rule == ("Never promise a refund.",)  # the other is not in the prompt
    assert [(list(row.fields), row.model_written) for row in task.rows] == [(["message"], True)] * 12
    assert Path("rows.jsonl").read_text().count("Edge case: ") == 2

    del server.requests[:]
    result = json.loads(
        cli("optimize", "--json", "--budget-calls", 300, "--prefer", "none", "--samples", 1).out
    )
    assert result["test"]["rows"] == result["test"]["model_written"] == 5
    assert "A model wrote 5 of these rows" in Path(result["run_dir"], "report.html").read_text(
        encoding="utf-8"
    )
    assert not any("Edge case" in json.dumps(body) for body in server.requests)


def test_a_log_with_comments_goes_to_a_verdict(cli, server):
    write("prompt.txt", PROMPT)
    log = write_lines([{"message": f"topic {n}", "reply": "No.", "note": f"remark {n};"} for n in range(12)])
    ran = cli(
        "init", "--prompt-file", "prompt.txt", "--data", log, "--feedback", "note", "--model", server.model
    )
    assert ran.status == 0
    [drafting] = map(prompt_of, server.requests)
    settings = task_in("task.yaml").settings
    assert (settings.reply, settings.target, settings.criterion) == ("reply", None, ("The reply is kind.",))

    result = burnish.optimize(task="task.yaml", budget_calls=300, prefer="none", samples=1)
    tested = {pair.input.split()[1] for pair in result.details.pairs}
    assert len(tested) == 5
    assert set(re.findall(r"remark (\d+);", drafting)) == set(map(str, range(12))) - tested


def test_the_briefs_cover_the_plan_evenly():
    briefs = [Traffic(**PLAN).brief(number) for number in range(25)]
    assert len(set(briefs)) == 25
    situations = Counter(brief.situation for brief in briefs)
    assert situations.keys() == {*PLAN["situations"], *PLAN["edge_cases"]}
    assert set(situations.values()) == {2, 3}
    assert sum(brief.is_edge_case for brief in briefs) == 5


def test_copies_and_unusable_replies_are_replaced():
    def row(brief):
        if "matter0" in brief:
            return {"other": "key"}
        return {"message": "Where is my order?" if brief[-1] in "12" else brief}

    inputs = [row.input for row in generated(6, row, prompt=PROMPT).rows]
    assert len(set(inputs)) == 6 and inputs.count("Where is my order?") == 1


def test_a_system_message_gets_its_values_and_a_message():
    settings = {
        "system": "You serve {shop} in {town}. {name} is text.",
        "var": {"town": "Ely"},
        "literal": "name",
    }
    task = generated(2, lambda brief: {"shop": 7, "input": brief}, **settings)
    assert dict(task.rows[0].fields) == {"shop": "7", "input": "buyer matter0"}
    assert (task.prompts["user"], task.editable) == ("{input}", ("system",))


def test_a_template_with_logic_gets_only_rows_that_it_can_render():
    prompt = "{% for item in order.lines %}{{ item.name }}{% endfor %}"
    task = generated(
        1, lambda brief: {"order": {"lines": 3 if "0" in brief else [{"name": brief}]}}, prompt=prompt
    )
    assert task.template.fill(prompt, task.rows[0].fields) == "seller matter1"


def test_a_model_that_writes_no_json_is_named():
    with pytest.raises(burnish.BurnishError, match=r"did not write the JSON.*'Sure!'.*--optimizer"):
        burnish.init(prompt=PROMPT, generate=3, model=lambda messages: "Sure!")
    assert not Path("task.yaml").exists()


def test_the_rows_that_a_budget_paid_for_are_kept():
    def row(brief):
        return {"message": "" if brief[-1] in "012" else brief}

    assert len(generated(4, row, prompt=PROMPT, budget_calls=7).rows) == 2


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--budget-calls", 5], "too small"),
        (["--budget-usd", 1], "price of"),
        (["--data", "rows.csv"], "or have some written"),
        (["--target", "label"], "rows of your own"),
        (["taken"], "already exists"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(cli, server, flags, said):
    Path("taken").mkdir()
    write("taken/rows.jsonl", "mine")
    ran = cli("init", "--prompt", PROMPT, "--generate", 10, "--model", server.model, *flags)
    assert (ran.status, server.requests) == (2, []) and said in ran.err


def test_a_dry_run_calls_and_writes_nothing(cli, server):
    ran = cli("init", "--prompt", PROMPT, "--generate", 100, "--model", server.model, "--dry-run")
    assert "100 rows; 102 calls" in ran.out
    assert not server.requests and not Path("task.yaml").exists()
