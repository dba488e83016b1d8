import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from burnish.programs.call import ProgramFailed
from burnish.programs.own.process import run_process

# Each process that these start holds the FIFO open, so reading it ends when the last of them has gone.
BACKGROUND = "exec 3>alive; sleep 600 &"
DETACHED = f"{BACKGROUND} setsid sh -c 'sleep 600 & touch left; sleep 600' & until [ -e left ]; do :; done;"
TREE = DETACHED if sys.platform == "linux" else BACKGROUND


def run(command, given="", environment=None, folder=None):
    return asyncio.run(run_process(command, given, environment or {}, folder))


@pytest.fixture
def alive():
    os.mkfifo("alive")
    with os.fdopen(os.open("alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as fifo:
        yield fifo


def test_text_goes_in_and_comes_out_untouched():
    given = "$(touch hit) `touch hit`; 你好\n" * 20_000
    assert run("cat", given) == given
    assert not Path("hit").exists()


def test_a_program_need_not_read_its_input():
    assert run("echo hello", "x" * 10**6) == "hello\n"


def test_it_runs_in_the_folder_with_the_users_variables_but_no_real_key(monkeypatch, tmp_path):
    (folder := tmp_path / "app").mkdir()
    for name in ("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "DATABASE"):
        monkeypatch.setenv(name, "real")
    command = "echo $OPENAI_API_KEY,$ANTHROPIC_AUTH_TOKEN,$DATABASE,$(pwd)"
    assert run(command, "", {"OPENAI_API_KEY": "dummy"}, folder) == f"dummy,,real,{folder}\n"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("seq 100000 >&2; echo no index >&2; exit 3", r"(?s)status 3\..{1,2000}no index$"),
        ("kill -SEGV $$", r"status 139 \(Segmentation fault"),
        ("no-such-program", "(?s)status 127.*no-such-program"),
        ("yes", "over 1 MB to standard output"),
        ("yes >&2", "over 64 MB to standard error"),
    ],
)
def test_a_failure_says_why_and_leaves_no_process(command, said, alive):
    with pytest.raises(ProgramFailed, match=said):
        run(f"{TREE} {command}")
    assert alive.read() == b""


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ProgramFailed, match=r"could not be started.*gone"):
        run("true", folder=tmp_path / "gone")


def test_a_normal_end_does_not_wait_for_what_was_left_running(alive):
    assert run(f"{TREE} echo done") == "done\n"
    assert alive.read() == b""


def test_cancelling_leaves_no_process(alive):
    async def hang():
        os.mkfifo("started")
        command = f"trap '' TERM; {TREE} echo >started; sleep 600"
        task = asyncio.create_task(run_process(command, "", {}, None))
        await asyncio.to_thread(Path("started").read_text)
        assert alive.read() is None  # it has writers
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(hang())
    assert alive.read() == b""


def test_kill_9_leaves_no_process(alive):
    os.mkfifo("started")
    script = "import asyncio, sys; from burnish.programs.own.process import run_process; "
    script += "asyncio.run(run_process(sys.argv[1], '', {}, None))"
    with subprocess.Popen([sys.executable, "-c", script, f"{TREE} echo >started; sleep 600"]) as parent:
        Path("started").read_text()
        assert alive.read() is None
        parent.kill()
    os.set_blocking(alive.fileno(), True)
    assert alive.read() == b""
