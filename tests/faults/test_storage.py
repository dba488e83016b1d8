"""Disks, caches and folders that are full, damaged or shared."""

import asyncio
import random
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import world
from trouble import essence

import burnish
from burnish.providers.backend import Fatal
from burnish.providers.local import checkpoints
from burnish.runtime.journal import Journal

CACHE, JOURNAL = Path("cache/answers.sqlite"), Path("run/journal.sqlite")


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def scribble(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + random.Random(0).randbytes(len(data) - 4096))


DAMAGE = {
    "not a database": lambda path: path.write_text("Not SQLite. " * 100),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "scribbled on": scribble,
    "a table gone": lambda path: execute(path, "DROP TABLE replies"),
    "bad text": lambda path: execute(path, "UPDATE replies SET text = CAST(x'ff' AS TEXT)"),
    "bad values": lambda path: execute(path, "UPDATE replies SET calls = 'x'"),
}


def test_a_full_disk_stops_the_run_with_what_was_saved(server, cli, flags):
    resource = pytest.importorskip("resource")
    assert cli(*flags[:-1], "clean", "--no-cache")[0] == 0
    clean = len(server.requests)
    full = world.cli(*flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000,) * 2))
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert "disk space" in full.stderr and "burnish resume run" in full.stderr
    assert 20 < len(server.requests) - clean < clean
    assert cli("resume", "run")[0] == 0
    assert essence("run") == essence("clean") and len(server.requests) <= 2 * clean + 16


def test_a_disk_that_fills_while_the_result_is_written_leaves_no_half_file(server, task, monkeypatch):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(burnish.RunStopped, match="No space left"):
        patch.setattr("os.fsync", no_space)
        burnish.optimize(**task)
    assert {path.stem for path in Path("run").rglob("*") if path.is_file()} == {"journal"}
    calls = len(server.requests)
    assert burnish.resume("run").verdict == "better" and len(server.requests) == calls


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_set_aside(server, damage):
    def evaluate():
        return burnish.evaluate(
            world.SEED, world.rows(20), model=server.model, cache=True, on_event=events.append
        )

    events = []
    score = evaluate().score
    DAMAGE[damage](CACHE)
    assert [(each.score, each.usage.calls) for each in (evaluate(), evaluate(), evaluate())] == [
        (score, 20),
        (score, 20),
        (score, 0),
    ]
    assert sum("without the answer cache" in str(event) for event in events) == 1


@pytest.mark.parametrize("cause", ["newer", "a file in the way"])
def test_a_cache_that_cannot_be_used_is_left_alone(server, cause):
    if cause == "newer":
        CACHE.parent.mkdir()
        execute(CACHE, "PRAGMA user_version = 99")
    else:
        CACHE.parent.write_text("mine")
    assert burnish.evaluate(world.SEED, world.rows(4), model=server.model).rows == 4
    assert CACHE.is_file() or CACHE.parent.read_text() == "mine"


@pytest.mark.parametrize("damage", [*DAMAGE, "its task", "newer"])
def test_a_damaged_journal_gets_one_line_and_the_result_stays(cli, flags, damage):
    assert cli(*flags, "--budget-calls", 60)[0] == 0
    result = Path("run/result.json").read_bytes()
    others = {
        "its task": lambda path: execute(path, "UPDATE notes SET value = '{}' WHERE name = 'task'"),
        "newer": lambda path: execute(path, "PRAGMA user_version = 99"),
    }
    (DAMAGE | others)[damage](JOURNAL)
    status, _, said = cli("resume", "run", "--budget-calls", 100)
    assert status == 2 and ("newer burnish" if damage == "newer" else "is damaged") in said.splitlines()[-1]
    assert Path("run/result.json").read_bytes() == result


def test_two_processes_share_a_new_cache(server, cli, flags):
    runs = [
        subprocess.Popen(world.command(*flags[:-1], out), stderr=subprocess.PIPE, text=True) for out in "ab"
    ]
    assert all("cache" not in each.communicate()[1] and each.returncode == 0 for each in runs)
    calls = len(server.requests)
    assert cli(*flags, "--cache")[0] == 0 and len(server.requests) == calls
    assert essence("a") == essence("b") == essence("run")


def test_a_folder_serves_one_run_at_a_time(task):
    async def main():
        runs = [burnish.optimize_async(**task), burnish.optimize_async(**task), burnish.resume_async("run")]
        return await asyncio.gather(*runs, return_exceptions=True)

    first, *others = asyncio.run(main())
    assert first.verdict == "better"
    assert all(isinstance(each, burnish.InputError) and "Another run" in str(each) for each in others)


@pytest.mark.parametrize("holds", ["a run", "a stopped run", "a file", "is a file"])
def test_a_folder_in_use_is_never_overwritten(server, cli, flags, holds):
    if "run" in holds:
        cli(*flags, "--budget-calls", 40)
        for path in Path("run").glob("*.*") if "stopped" in holds else ():
            if path != JOURNAL:
                path.unlink()
    elif holds == "a file":
        Path("run").mkdir()
        Path("run/prompt.txt").write_text("mine")
    else:
        Path("run").write_text("mine")

    def contents():
        files = (path for path in (Path("run"), *Path("run").rglob("*")) if path.is_file())
        return {path: path.read_bytes() for path in files if path.suffix != ".lock"}

    before, calls = contents(), len(server.requests)
    status, _, said = cli(*flags)
    assert (status, contents(), len(server.requests)) == (2, before, calls)
    assert "another --out" in said and ("burnish resume" in said) == ("run" in holds)


def test_a_run_that_was_killed_before_it_began_can_be_started_again(cli, flags):
    Path("run").mkdir()
    Journal(JOURNAL).close()
    assert "Run optimize again" in cli("resume", "run")[2]
    assert cli(*flags)[0] == 0


def test_a_missing_key_leaves_no_folder_behind(server, task):
    with pytest.raises(burnish.InputError, match="NO_SUCH_KEY"):
        burnish.optimize(
            **task | {"out": None}, optimizer={"model": f"big@{server.url}", "api_key_env": "NO_SUCH_KEY"}
        )
    assert not Path("burnish-runs").exists() and not server.requests


def test_a_conversion_that_was_cut_short_is_never_taken_for_a_model(tmp_path, monkeypatch):
    def convert(command, **_):
        draft = Path(command[-1])
        assert not draft.exists()
        draft.mkdir()
        (draft / "openvino_model.xml").write_text(outcome := outcomes.pop(0))
        if outcome == "killed":
            raise KeyboardInterrupt
        (draft / "openvino_tokenizer.xml").touch()
        return subprocess.CompletedProcess(command, outcome == "failed", "", "incomplete metadata")

    outcomes = ["killed", "failed", "whole"]
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path)
    monkeypatch.setattr(subprocess, "run", convert)
    Path("model").mkdir()
    with pytest.raises(KeyboardInterrupt):
        checkpoints.prepare("model", print)
    with pytest.raises(Fatal, match="If the download is damaged, delete"):
        checkpoints.prepare("model", print)
    assert (checkpoints.prepare("model", print) / "openvino_model.xml").read_text() == "whole"
