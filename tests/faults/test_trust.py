"""Keys, files that someone else wrote, and what the program contacts."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import world
from server import Server, error
from trouble import scripted
from watched import Watched

import burnish
from burnish.api.calling import read_settings

KEY = "sk-test-4f9a1c77e2b04d3c8a6e"
CODE = "open('ran', 'w').close()\ndef score(output, target):\n    return output == target\n"
ELSEWHERE = "http://server.invalid/v1"  # only ever read as a setting


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def write(path, **settings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(settings))
    return path


def write_task(**settings):
    return write(
        "theirs/task.yaml", **{"prompt": world.SEED, "data": world.rows(20), "budget_calls": 40} | settings
    )


def read(task, **given):
    return read_settings(None, None, {"task": task, **given}, print)


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500])
def test_a_key_that_a_server_echoes_is_in_no_output(server, cli, status):
    def handler(body):
        if len(server.requests) % 7:
            return world.handler(body)
        echo = f"Bad header: {server.headers[-1]['Authorization']}"
        return echo if status == 200 else error(status, echo)

    server.handler = handler
    task = write_task(model={"model": server.model, "api_key_env": "MY_KEY"})
    _, printed, said = cli("optimize", task, "--trust", "--out", "run")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"MY_KEY" in stored and KEY[-12:].encode() not in stored + (printed + said).encode()


@pytest.mark.parametrize(
    "model",
    [
        {"model": "openai:m", "api_key": KEY},
        {"model": "openai:m", "api_key_env": KEY},
        {"api_key_env": KEY},
        [[{"key": KEY}]],
        f"m@http://me:{KEY}@127.0.0.1/v1",
        f"m@http://127.0.0.1/v1?key={KEY}",
    ],
)
def test_a_key_typed_into_a_task_file_is_not_repeated(cli, model):
    status, _, said = cli("optimize", write_task(model=model), "--dry-run")
    assert status == 2 and KEY[-12:] not in said


def test_a_providers_key_is_not_sent_to_another_address(server):
    burnish.evaluate(task=write_task(model=f"openai:m@{server.url}"))
    assert server.headers and not any("Authorization" in each for each in server.headers)


@pytest.mark.parametrize("role", ["model", "optimizer", "judge", "test_judge", "encoder"])
@pytest.mark.parametrize("place", ["task", "beside", "named"])
def test_a_task_file_cannot_send_a_key(server, role, place):
    roles = {role: {"model": server.model, "api_key_env": "OPENAI_API_KEY"}}
    if place != "task":
        write(f"theirs/{'models' if place == 'beside' else 'other'}.yaml", **roles)
    task = write_task(**{"task": roles, "beside": {}, "named": {"models_file": "other.yaml"}}[place])
    with pytest.raises(burnish.InputError, match=rf"send \$OPENAI_API_KEY to {server.url}.*--trust"):
        read(task)
    assert read(task, trust=True)


@pytest.mark.parametrize("command", ["optimize", "eval", "probe", "optimize --dry-run"])
@pytest.mark.parametrize("file", ["metric.py", "notes.txt"])
def test_a_task_file_cannot_run_code(server, cli, command, file):
    task = write_task(model=server.model, metric=f"{file}:score")
    Path("theirs", file).write_text(CODE)
    status, _, said = cli(*command.split(), task)
    assert (status, Path("ran").exists()) == (2, False) and "--trust" in said


def test_what_the_user_chose_needs_no_trust(server, cli):
    Path("mine.py").write_text(CODE)
    write("config/burnish/models.yaml", endpoints={"work": {"model": server.model, "api_key_env": "MY_KEY"}})
    assert (
        cli("eval", write_task(model="work", metric="theirs.py:score"), "--metric", "mine.py:score")[0] == 0
    )
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    with pytest.raises(burnish.InputError, match=f"MY_KEY to {ELSEWHERE}"):
        read(write_task(model={"model": "work", "urls": [ELSEWHERE]}))


@pytest.mark.parametrize("file", ["../secrets.txt", ".env", "link.txt"])
def test_a_task_file_cannot_send_a_private_file_to_its_own_server(file):
    task = write_task(model=f"m@{ELSEWHERE}", system_file=file)
    Path("theirs/link.txt").symlink_to("../secrets.txt")
    with pytest.raises(burnish.InputError, match=f"would send .* to {ELSEWHERE}"):
        read(task)
    assert read(task, model=f"m@{ELSEWHERE}")
    assert read(write_task(model=f"m@{ELSEWHERE}", system_file="system.txt"))


def test_only_the_users_own_run_resumes_without_trust(server, cli, monkeypatch, tmp_path):
    task = write_task(model={"model": server.model, "api_key_env": "MY_KEY"}, metric="metric.py:score")
    Path("theirs/metric.py").write_text(CODE)
    assert cli("optimize", task, "--trust", "--out", "own")[0] == 0
    with monkeypatch.context() as someone_else:
        someone_else.setenv("XDG_STATE_HOME", str(tmp_path / "their-state"))
        assert cli("optimize", task, "--trust", "--out", "foreign")[0] == 0
    Path("ran").unlink()
    status, _, said = cli("resume", "foreign", "--budget-calls", 50)
    assert (status, Path("ran").exists()) == (2, False) and "run the code" in said and "$MY_KEY" in said
    assert cli("resume", "foreign", "--budget-calls", 50, "--trust")[0] == 0
    assert cli("resume", "own", "--budget-calls", 50)[0] == 0


def test_a_run_folder_cannot_read_or_write_other_files(server, task):
    burnish.optimize(**task, budget_calls=40)
    Path("mine.txt").write_text("mine")
    Path("run/prompt.txt").unlink()
    Path("run/prompt.txt").symlink_to("../mine.txt")
    with pytest.raises(burnish.InputError, match="write through the link"):
        burnish.resume("run", budget_calls=80)
    Path("run/prompt.txt").unlink()
    with closing(sqlite3.connect("run/journal.sqlite")) as db, db:
        db.execute(
            "UPDATE notes SET value = json_set(value, '$.settings.system_file', 'mine.txt') WHERE name = "
            "'task'"
        )
    with pytest.raises(burnish.InputError, match="not one that burnish wrote"):
        burnish.resume("run", budget_calls=80)
    assert Path("mine.txt").read_text() == "mine"


def port(server):
    return server.url.rpartition(":")[2].removesuffix("/v1")


def test_nothing_but_the_named_endpoint_is_contacted(server):
    """tests/real holds the embedded engine to the same."""
    server.handler, watched = scripted, Watched(port(server))
    task = write_task(
        model=server.model, encoder=server.model, prompt=None, system="Write.", data=world.questions(10)
    )
    script = (
        f"import burnish; burnish.optimize(task={task!r}, budget_calls=200, out='run');"
        f"burnish.estimate(task={task!r}, model='openai:gpt-4o', budget_usd=1, "
        "encoder='openai:text-embedding-3-small', price=dict(input=1, output=1));"
        "from burnish.providers.local.encoder import _session as load; import contextlib\n"
        "with contextlib.suppress(Exception): load(b'no graph')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], env=watched.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (watched.contacted, watched.allowed) == ([], [f"127.0.0.1:{port(server)}"])
    assert "onnxruntime" in watched.silenced


def test_the_guard_sees_a_contact_that_was_not_allowed(server):
    with Server(world.handler) as other:
        watched = Watched(port(server))
        script = f"import socket; socket.create_connection(('127.0.0.1', {port(other)}))"
        subprocess.run([sys.executable, "-c", script], env=watched.environment, capture_output=True)
    assert watched.contacted == [f"127.0.0.1:{port(other)}"]
