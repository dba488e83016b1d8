"""What past releases stored from an endpoint. Each reply must still be found, so that none is paid for twice.

A reply's key holds its server's address, so the address is a fixed one, behind a proxy on loopback.
The files in `endpoint` are never changed. Add a release's with
`PYTHONPATH=tests python tests/stored/test_stored_endpoint.py`.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import world
from server import Server, prompt_of

import burnish

HERE = Path(__file__).resolve().parent / "endpoint"
MODEL = "m@http://stored.invalid/v1"
BUDGET, KILLED_AT = 300, 120
LABELLED = {"prompt": world.SEED, "data": world.rows(4)}
# One job for each thing that a key holds.
CACHED = {
    "sampled": LABELLED | {"samples": 2, "seed": 3},
    "greedy": LABELLED | {"temperature": 0, "max_tokens": 7, "system": "Réponds. 请回答。"},
    "schema": LABELLED | {"response_schema": {"type": "string"}},
    "weighed": LABELLED | {"answer_from": "probability"},
    "completion": LABELLED
    | {"model": {"model": MODEL, "api": "completion", "top_p": 0.5, "extra": {"a": 1}}},
    "few-shot": {"prompt": "N: {text}\nA: {label}", "data": world.rows(6), "shots": 2},
    "conversation": {"data": [{"turns": ["item 1", "item 2"], "answer": "even"}], "metric": "exact"},
    "judged": {"prompt": "{question}", "data": world.questions(3), "samples": 1},
}


def proxy_variables(server):
    return {"http_proxy": server.url.removesuffix("/v1"), "no_proxy": "unrelated.invalid"}


def evaluate(job):
    return burnish.evaluate(**{"model": MODEL, "cache": True} | job)


@pytest.fixture(params=sorted(path.name for path in HERE.glob("*")))
def release(request):
    return HERE / request.param


@pytest.fixture
def server(monkeypatch):
    with Server(world.handler) as running:
        for name, value in proxy_variables(running).items():
            monkeypatch.setenv(name, value)
        yield running


def asked_of_the_original(prompts):
    return {text for text in prompts if text.startswith(world.SEED.format(text="item"))}


@pytest.mark.parametrize("job", CACHED)
def test_every_reply_in_its_cache_is_found(release, server, job):
    Path("cache").mkdir()
    shutil.copy(release / "answers.sqlite", "cache")
    result = evaluate(CACHED[job])
    assert server.requests == []
    assert result.score == json.loads((release / "scores.json").read_bytes())[job]


def test_its_finished_run_is_extended_without_asking_again(release, server):
    shutil.copytree(release / "finished", "run")
    stored = json.loads(Path("run/result.json").read_bytes())
    assert (burnish.resume("run").prompt, server.requests) == (stored["prompt"], [])

    result = burnish.resume("run", budget_calls=2 * BUDGET)
    tested = {world.SEED.format(text=pair["input"]) for pair in stored["details"]["pairs"]}
    assert len(tested) == result.test.rows == 40
    assert not tested & set(map(prompt_of, server.requests))
    assert result.usage.calls == stored["usage"]["calls"] + len(server.requests) <= 2 * BUDGET


def test_its_killed_run_is_finished_without_asking_again(release, server):
    shutil.copytree(release / "killed", "run")
    answered = json.loads((release / "answered.json").read_bytes())
    result = burnish.resume("run")
    assert asked_of_the_original(answered)
    assert not asked_of_the_original(answered) & set(map(prompt_of, server.requests))
    assert result.verdict == "better"
    assert result.usage.calls == KILLED_AT + len(server.requests) <= BUDGET


def store(folder):
    def handler(body):
        if running and len(server.requests) == KILLED_AT:
            running[0].kill()
            running[0].wait()
        return world.handler(body)

    running = []
    command = ["optimize", "--prompt", world.SEED, "--data", world.write_rows(), "--model", MODEL]
    command += ["--method", "promise", "--budget-calls", BUDGET, "--concurrency", 1, "--no-cache"]
    with Server(handler) as server:
        os.environ.update(proxy_variables(server))
        scores = {name: evaluate(job).score for name, job in CACHED.items()}
        subprocess.run(world.command(*command, "--out", "finished"), check=True)
        server.requests.clear()
        running.append(subprocess.Popen(world.command(*command, "--out", "killed")))
        running[0].wait()
    with closing(sqlite3.connect("killed/journal.sqlite")) as journal:
        journal.execute("PRAGMA wal_checkpoint")  # so that one file holds all of it
    for run in ("finished", "killed"):
        shutil.copytree(run, folder / run, ignore=shutil.ignore_patterns("rounds", "report.html", "*.lock"))
    shutil.copy("answers.sqlite", folder)
    (folder / "scores.json").write_text(json.dumps(scores))
    (folder / "answered.json").write_text(json.dumps(list(map(prompt_of, server.requests[:-1]))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(BURNISH_CACHE_DIR=scratch, XDG_STATE_HOME=scratch, XDG_CONFIG_HOME=scratch)
        store(HERE / burnish.__version__)
