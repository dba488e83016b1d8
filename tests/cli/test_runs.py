import json
import shutil
from pathlib import Path

import pytest
import world

import burnish
from burnish.api.runs import register


def test_load_gives_the_result_back_from_where_it_now_is(finished):
    for path in ("run", Path("run/result.json")):
        assert burnish.load(path) == finished.model_copy(update={"run_dir": "run"})


def test_report_writes_the_page_anew(cli, finished):
    Path("run/report.html").unlink()
    assert cli("report", "run") == (0, f"Wrote {Path('run/report.html')}\n", "")
    assert "last digit" in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["report", "export"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 2, "all": "different"}', "has format 2, and this burnish reads format 1. Upgrade"),
        (b'{"verdict": "bet', "is damaged (it is not JSON)"),
        (b"", "is damaged"),
        (b"\xff\xfe\xfd", "is damaged"),
        (b"[]", "is damaged"),
        (b'{"format": 1, "verdict": "great"}', "is damaged (verdict:"),
    ],
)
def test_a_result_that_cannot_be_read_gets_one_line(cli, finished, command, content, message):
    page = Path("run/report.html").read_bytes()
    Path("run/result.json").write_bytes(content)
    status, out, err = cli(command, "run")
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert Path("run/report.html").read_bytes() == page


def test_a_folder_with_no_result_says_why(cli, finished):
    Path("run/result.json").unlink()
    assert "has not finished" in cli("export", "run").err
    assert "is not a run's folder" in cli("export", "nowhere").err


def test_runs_lists_each_state_and_forgets_deleted_folders(cli, finished):
    assert cli("runs").out.startswith("There are no runs yet")
    for name in ("run", "halted", "broken", "gone"):
        if name != "run":
            shutil.copytree("run", name)
        register(Path(name))
    register(Path("run"))
    Path("halted/result.json").unlink()
    Path("broken/result.json").write_text("{")
    shutil.rmtree("gone")
    listed = {Path(each["run_dir"]).name: each for each in json.loads(cli("runs", "--json").out)["runs"]}
    states = {name: each["verdict"] for name, each in listed.items()}
    assert states == {"run": "better", "halted": "unfinished", "broken": "unreadable"}
    assert listed["run"]["usage"]["calls"] == finished.usage.calls
    [line] = [line for line in cli("runs").out.splitlines() if "better" in line]
    assert f"{finished.test.optimized:.1%}" in line and line.endswith("calls  run")
    assert len(cli("runs", "--limit", 1).out.splitlines()) == 2


def test_a_new_run_is_listed(cli, job):
    cli("optimize", "--prompt", world.SEED, *job, "--budget-calls", 20, "--out", "my run")
    assert cli("runs").out.endswith("'my run'\n")


def test_runs_names_the_task_and_the_model_even_of_an_unfinished_run(cli, job):
    cli("optimize", "--prompt", world.SEED, *job, "--budget-calls", 20, "--out", "run")
    assert cli("runs").out.splitlines()[1].split()[2:4] == ["rows", "m"]
    Path("run/result.json").unlink()
    [listed] = json.loads(cli("runs", "--json").out)["runs"]
    assert (listed["task"], listed["models"], listed["verdict"]) == ("rows", ["m"], "unfinished")


def test_a_run_that_the_first_release_noted_is_listed(cli, finished):
    register(Path("run"))
    [entry] = Path("state").glob("burnish/runs/*")
    entry.write_text(str(Path("run").resolve()))
    [listed] = json.loads(cli("runs", "--json").out)["runs"]
    assert (listed["task"], listed["model"]) == ("Is this number even or odd? {tex…", finished.model)


def test_an_index_that_cannot_be_written_does_not_fail_a_run(cli, job):
    Path("state").write_text("a file, where the folder should be")
    register(Path("run"))
    assert cli("optimize", "--prompt", world.SEED, *job, "--budget-calls", 20).status == 0
    assert cli("runs").status == 0


@pytest.mark.parametrize("command", ["export", "report", "bench mmlu --data"])
def test_a_tilde_that_names_no_user_is_a_plain_path(cli, command):
    status, _, err = cli(*command.split(), "~nobody-here")
    assert status == 2 and "~nobody-here is not a" in err
