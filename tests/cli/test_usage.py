"""Help, mistakes and the shape of what is printed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import world
from server import Server, error

from burnish.cli import runs
from burnish.cli.main import burnish
from burnish.core.usage import Usage
from burnish.methods import METHODS
from burnish.report.export import FORMATS
from burnish.report.phrases import describe_usage
from burnish.scoring.metrics import METRICS


def test_help_imports_nothing_heavy():
    code = "import sys; from burnish.cli.main import run; run(['optimize', '-h']); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "click" in loaded and not loaded & {"pydantic", "numpy", "rich", "asyncio", "jinja2", "aiohttp"}


def test_help_is_in_sections(cli):
    assert re.findall(r"(?m)^(\w.*):$", cli("eval", "--help").out)[-3:] == [
        "Budget and run",
        "In CI",
        "Options",
    ]
    assert set(re.findall(r"(?m)^  ([a-z]+)  ", cli("-h").out)) == set(burnish.commands)


def test_the_names_kept_for_a_quick_start_are_current():
    assert runs.FORMATS == FORMATS


def test_help_names_every_method_and_metric(cli):
    shown = re.sub(r"-\s+", "-", cli("optimize", "--help").out)
    assert {*METHODS, *METRICS, "judge"} <= set(re.findall(r"[\w-]+", shown))


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("--promt x", "--prompt"),
        ("--edit sytem", "system"),
        ("--metric lable", "label"),
        ("--method opr", "opro"),
        ("--target labl", "label"),
        ("--prompt {txet}", "text"),
        ("--model opnai:gpt", "openai"),
        ("typo.yaml", "budget_calls"),
    ],
)
def test_a_typo_gets_one_line_with_a_suggestion(cli, job, server, arguments, meant):
    Path("typo.yaml").write_text("budget_cals: 3")
    status, out, err = cli("optimize", *arguments.split(), *job)
    assert (status, out, err.count("\n"), server.requests) == (2, "", 1, [])
    assert re.search(rf"Did you mean.*{meant}", err)


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert cli("optimise") == (2, "", "burnish: There is no command 'optimise'. Did you mean 'optimize'?\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimize --budget-calls lots", "--budget-calls should be a valid integer"),
        ("optimize --temperature -1", "--temperature should be"),
        ("optimize --var x", "NAME=VALUE"),
        ("optimize", "There are no rows"),
        ("compare a.txt", "B.txt"),
        ("optimize rows.csv", "Did you mean --data rows.csv?"),
        ("eval --prompt a.txt", "pass --prompt-file"),
        ("eval --system a.txt", "pass --system-file"),
        ("resume run --model m", "resume does not take --model"),
        ("resume nowhere", "nowhere"),
        ("", "Usage:"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, message):
    Path("a.txt").write_text("Hi")
    status, out, err = cli(*arguments.split())
    assert (status, out) == (2, "") and message in err


def test_a_dry_run_calls_nothing_and_writes_nothing(cli, job, server):
    base, before = (
        ["optimize", "--prompt", world.SEED, *job, "--dry-run", "--budget-calls", 300],
        set(Path().iterdir()),
    )
    status, out, _ = cli(*base)
    assert status == 0 and out.count("Budget: 300 calls.") == 1 and "48 held-out rows" in out
    assert 0 < json.loads(cli(*base, "--json").out)["usage"]["calls"] <= 300
    assert not server.requests and set(Path().iterdir()) == before


def test_piped_output_is_plain_and_tidy_for_every_command(cli, job, server):
    Path("a.txt").write_text(world.SEED)
    judged = ["--model", server.model, "--encoder", server.model, "--budget-calls", 150]
    questions = ["--system", "Write.", "--data", world.write_rows("q.csv", world.questions(12))]
    for arguments in (
        ["optimize", "--prompt", world.SEED, *job, "--budget-calls", 200, "--out", "run"],
        ["resume", "run"],
        ["optimize", "--prompt", world.SEED, *job, "--model", f"n@{server.url}", "--budget-calls", 100],
        ["eval", "--prompt", world.SEED, *job],
        ["compare", "a.txt", "a.txt", *job],
        ["probe", *questions, *judged],
        ["rewrite", "--turn", "Write a tale.", *judged],
        ["export", "run", "--format", "openai"],
        ["init"],
    ):
        status, out, err = cli(*arguments)
        assert status == 0 and out, err
        for text in (out, err):
            assert not re.search(r"\A\n|\n\n\n|\n\n\Z|[\x1b\r]|(?<![\d,.])1 (row|call|candidate)s", text), (
                text
            )


def test_one_of_a_thing_is_singular(cli, server):
    one = ["--data", world.write_rows(records=world.rows(1)), "--model", server.model, "--metric", "exact"]
    _, out, err = cli("eval", "--prompt", world.SEED, *one)
    assert "on 1 row (" in out and "1 call," in out and "1 rows" not in err


@pytest.mark.parametrize(
    ("usd", "said"),
    [(0, ""), (None, ", price unknown"), (1e-6, ", under $0.0001"), (0.0123, ", $0.0123"), (12, ", $12.00")],
)
def test_a_price_is_never_shown_as_nothing(usd, said):
    assert describe_usage(Usage(2, 1000, 1, usd)) == f"2 calls, 1,001 tokens{said}"


def test_json_is_alone_on_standard_output_though_a_metric_prints(cli, job):
    Path("m.py").write_text("def loud(output):\n    print('hello')\n    return 1\n")
    _, out, err = cli("eval", "--prompt", world.SEED, *job, "--metric", "m.py:loud", "--json")
    assert json.loads(out)["score"] == 1 and "hello" in err


def test_a_servers_error_stays_text_and_exits_with_1(cli):
    with Server(lambda body: error(402, "[red]no\x1b]0;x\x07 credit")) as server:
        status, out, err = cli(
            "eval", "--prompt", world.SEED, "--data", world.write_rows(), "--model", server.model
        )
    assert (status, out) == (1, "") and "[red]no" in err and "\x1b" not in err and "\x07" not in err


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("ex", "export"),
        ("eval --fail", "--fail-under"),
        ("eval --metric la", "label"),
        ("export r --format p", "promptfoo"),
    ],
)
def test_completion(cli, monkeypatch, capsys, words, offered):
    assert "_BURNISH_COMPLETE=fish_complete" in cli("completion", "fish").out
    monkeypatch.setenv("_BURNISH_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"burnish {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    with pytest.raises(SystemExit):
        cli()
    assert capsys.readouterr().out == f"plain,{offered}\n"
