import json
from pathlib import Path

import jsonschema
import pytest
import world
from openpyxl import Workbook
from ruamel.yaml import YAML
from server import prompt_of

from burnish.cli.starting import EXAMPLES
from burnish.task.yaml_file import read_yaml


def valid(folder="."):
    task = YAML(typ="safe").load(Path(folder, "task.yaml"))
    jsonschema.validate(task, json.loads(Path(folder, "task.schema.json").read_bytes()))
    return task


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_fits_the_schema_and_can_be_estimated(cli, server, example):
    assert cli("init", "my task", "--example", example).out.endswith("burnish optimize 'my task/task.yaml'\n")
    valid("my task")
    assert cli("optimize", "my task/task.yaml", "--dry-run", "--model", server.model).status == 0


def test_numbers_are_written_as_numbers(cli):
    assert cli("init", "--data", world.write_rows(), "--max-tokens", 40, "--price", "1,2.5").status == 0
    assert (valid()["max_tokens"], valid()["price"]) == (40, {"input": 1, "output": 2.5})


def test_init_overwrites_nothing(cli):
    assert cli("init").status == cli("init").status == 0
    Path("task.yaml").write_text("mine")
    Path("tickets.csv").unlink()
    assert cli("init").status == 2
    assert Path("task.yaml").read_text() == "mine" and not Path("tickets.csv").exists()


def test_a_spreadsheet_becomes_a_task_that_runs_from_another_folder(cli, server):
    book = Workbook()
    for cells in [
        ("ID", "Customer text", "Label"),
        *((n, *row.values()) for n, row in enumerate(world.rows(9))),
    ]:
        book.active.append(cells)
    book.save("rows.xlsx")
    assert cli("init", "job", "--data", "rows.xlsx", "--model", server.model).status == 0
    task = valid("job")
    assert (task["data"], task["target"], task["metric"]) == ("../rows.xlsx", "Label", "label")
    assert cli("eval", "job/task.yaml").status == 0
    assert "Classify the following. Reply with only one of: even, odd.\n\nitem 0" in map(
        prompt_of, server.requests
    )


@pytest.mark.parametrize(
    ("row", "metric", "said"),
    [
        (lambda n: {"text": f"t{n}", "answer": str(n * 17)}, "number", "only the number"),
        (lambda n: {"text": f"t{n}", "expected": json.dumps({"a": n, "b": 1})}, "json", "keys: a, b"),
        (lambda n: {"text": f"t{n}", "label": ("{yes}", "no: #1")[n % 2]}, "label", "no: #1"),
        (lambda n: {'the "text"': f"t{n}", "label": "xy"[n % 2] * 2}, "label", "xx, yy"),
        (
            lambda n: {"text": f"t{n}", "reference": f"one long answer of many words, {n}"},
            "judge",
            "assistant",
        ),
        (lambda n: {"request": f"t{n}"}, "judge", "assistant"),
    ],
)
def test_the_draft_suits_the_rows(cli, server, row, metric, said):
    assert cli("init", "--data", world.write_rows(records=[row(n) for n in range(12)])).status == 0
    task = valid()
    assert task["metric"] == metric and said in task.get("prompt", task.get("system"))
    assert cli("optimize", "--dry-run", "--model", server.model).status == 0


@pytest.mark.parametrize("prompt", ['  Say {"a": 1}: #\n\n\t{text} ', "null", "No", "é\x1b {text}\nb"])
def test_the_users_prompt_is_kept_exactly(cli, prompt):
    cli("init", "--data", world.write_rows(), "--prompt", prompt, "--var", "n=007")
    task = read_yaml(Path("task.yaml"))
    assert (task["prompt"], task["var"]) == (prompt, {"n": "007"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "rows.csv", "--target", "lable"], "Did you mean 'label'?"),
        (["--data", "wide.csv"], "--input"),
        (["--data", "absent.csv"], "There is no file"),
        (["--prompt", "Hi"], "Pass --data"),
        (["rows.csv"], "burnish init --data rows.csv"),
    ],
)
def test_init_says_what_is_wrong_and_writes_nothing(cli, arguments, message):
    world.write_rows()
    world.write_rows("wide.csv", [{"a": "1", "b": "2", "c": "3"}])
    status, _, err = cli("init", *arguments)
    assert status == 2 and message in err and not Path("task.yaml").exists()


def test_the_schema_takes_what_a_task_file_takes(cli):
    schema = json.loads(cli("schema").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    checker = jsonschema.Draft202012Validator(schema)
    assert checker.is_valid({"model": ["a", {"model": "b", "top_p": 1}], "var": {"n": 3}, "input": "q"})
    assert not any(map(checker.is_valid, [{"budget": 1}, {"edit": "all"}, {"budget_calls": 0}]))
