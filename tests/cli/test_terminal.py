"""What depends on a real terminal, pipe or locale."""

import asyncio
import io
import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import world
from server import Server, prompt_of

from burnish.cli import progress
from burnish.cli.terminal import Terminal
from burnish.core.events import Progress, Stage
from burnish.core.usage import Usage

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and pipes")
STYLE = re.compile(r"\x1b\[[\d;]*m")


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def screen(monkeypatch):
    """Call it to get what a terminal would be sent."""
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")

    def attach():
        monkeypatch.setattr(sys, "stdout", shown := Screen())
        monkeypatch.setattr(sys, "stderr", shown)
        return shown

    return attach


def test_text_never_becomes_markup_or_an_escape_code(screen):
    shown = screen()
    Terminal().say("[bold]a[/x] :smile: \x1b[2J\x9b\u202e\rb", "cyan")
    assert STYLE.search(shown.getvalue())
    assert STYLE.sub("", shown.getvalue()) == "[bold]a[/x] :smile: \\x1b[2J\\x9b\\u202e\\rb\n"


def test_no_color(screen, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    shown = screen()
    Terminal().say("better", "bold green")
    assert shown.getvalue() == "better\n"


def test_the_live_line_fits_a_narrow_screen(screen, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    screen()
    watcher = progress.Watcher()
    watcher(Progress(Usage(12345, 10**7, 10**6, None), 1, 0))
    assert watcher.live and watcher.frame().cell_len < 30


def test_a_pipe_gets_plain_lines_even_where_colour_is_forced(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(progress, "_PIPED_EVERY", -1)
    with progress.watching() as listener:
        listener(Stage("Round 2"))
        listener(Progress(Usage(1, 2, 3), 1, 0))
    assert capsys.readouterr() == ("", "Round 2 · 1 call, 5 tokens\n")


@posix
def test_ctrl_c_on_a_terminal_restores_the_cursor_and_says_how_to_go_on(screen):
    stuck = threading.Event()

    async def handler(body):
        if len(server.requests) > 5:
            stuck.set()
            await asyncio.sleep(60)
        return world.handler(body)

    ours, theirs = os.openpty()
    with Server(handler) as server:
        job = ["--prompt", world.SEED, "--data", world.write_rows(), "--model", server.model, "--out", "run"]
        with subprocess.Popen(
            world.command("optimize", *job),
            stdout=theirs,
            stderr=theirs,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        ) as process:
            os.close(theirs)
            assert stuck.wait(120)
            process.send_signal(signal.SIGINT)
            shown = b""
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
    os.close(ours)
    assert process.returncode == 1 and b"burnish resume run" in shown and b"Traceback" not in shown
    assert 0 <= shown.rfind(b"\x1b[?25l") < shown.rfind(b"\x1b[?25h")


@posix
@pytest.mark.parametrize(("bar", "status"), [(0.1, 0), (0.99, 1)])
def test_a_closed_pipe_changes_neither_the_work_nor_the_status(job, bar, status):
    reading, writing = os.pipe()
    os.close(reading)
    command = world.command("eval", "--prompt", world.SEED, *job, "--fail-under", bar, "--summary", "s.md")
    assert subprocess.run(command, stdout=writing, stderr=writing).returncode == status
    os.close(writing)
    assert "on 120 rows" in Path("s.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_an_export_to_a_full_disk_fails(finished):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(world.command("export", "run"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "burnish: No space left on device.\n")


def test_text_survives_a_locale_that_is_not_utf8(server):
    prompt, system = "café → 你好 {text}", "naïve ✓"
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    Path("task.yaml").write_text(
        f'prompt: "{prompt}"\ndata: {world.write_rows()}\nedit: user\n', encoding="utf-8"
    )

    def cli(*arguments):
        return world.cli(*arguments, env=os.environ | legacy)

    done = cli("optimize", "--system", system, "--model", server.model, "--budget-calls", 150, "--out", "run")
    assert done.returncode == 0 and "→" in done.stdout, done.stderr
    assert prompt_of(server.requests[0]).startswith(f"{system}\n\ncafé → 你好 item")
    assert "café → 你好" in Path("run/prompt.txt").read_text(encoding="utf-8")
    exported = json.loads(cli("export", "run", "--format", "anthropic").stdout)
    assert exported["system"] == system and "café → 你好" in exported["messages"][0]["content"]
    failed = cli("eval", "--target", "答案")
    assert failed.returncode == 2 and "答案" in failed.stderr
