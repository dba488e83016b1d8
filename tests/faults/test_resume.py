"""Kills, Ctrl-C, and all that may change before a resume."""

import asyncio
import json
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import world
from server import error
from trouble import Unreliable, essence, run_with_kills

import burnish
from burnish.api import optimizing
from burnish.run import choose
from burnish.search.proposing import optimizer as proposer
from burnish.task.template import Template

METRIC = "def score(output, target):\n    return output == target\n"


def stop_after(server, calls, handler=world.handler):
    """The key stops working after so many more calls."""
    last = len(server.requests) + calls
    server.handler = lambda body: error(401) if len(server.requests) > last else handler(body)


@pytest.mark.parametrize("kind", ["judged", "several models, extended"])
def test_kill_9_repeats_only_the_calls_in_flight(server, cli, kind):
    task = {"model": server.model, "concurrency": 3, "cache": False}
    if kind == "judged":
        task |= {"system": "Be a writer.", "data": world.questions(12), "encoder": server.model}
        task |= {"rounds": 1, "candidates": 3, "samples": 2}
        legs = [("optimize", "task.yaml", "--out", "run")]
    else:
        task |= {
            "prompt": world.SEED,
            "data": world.rows(120),
            "model": [server.model, f"other@{server.url}"],
        }
        legs = [
            ("optimize", "task.yaml", "--budget-calls", 400, "--out", "run"),
            ("resume", "run", "--budget-calls", 900),
        ]
    Path("task.yaml").write_text(json.dumps(task))
    server.handler, ends = (clean := Unreliable()), [0]
    for leg in legs:
        assert cli(*leg)[0] == 0
        ends.append(len(server.requests))
    shutil.move("run", "clean")

    server.handler, rng, kills = (killed := Unreliable()), random.Random(0), 0
    server.requests.clear()
    for leg, first, last in zip(legs, ends, ends[1:], strict=False):
        moments = [rng.randint(first + 20, (first + last) // 2), last - 15][-2 // len(legs) :]
        kills += run_with_kills(server, leg, "run", moments)[1]
    assert essence("run") == essence("clean")
    assert kills == 2 and (killed.answers - clean.answers).total() <= 3 * kills
    assert burnish.resume("run").usage.calls >= killed.calls  # a call in flight is counted too


def test_a_small_chaos_run():
    script = Path(__file__).parents[2] / "benchmarks" / "chaos.py"
    command = [sys.executable, script, "--rows", "60", "--kills", "2", "--interrupts", "0", "--budgets"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "the same result: True" in done.stdout, done.stdout + done.stderr


def test_ctrl_c_stops_at_once_shows_the_best_so_far_and_keeps_everything(server, cli, flags):
    assert cli(*flags[:-1], "clean", "--no-cache")[0] == 0
    before_test, hanging = len(server.requests) - 20, threading.Event()
    server.requests.clear()

    async def handler(body):
        if len(server.requests) > before_test:
            hanging.set()
            await asyncio.sleep(600)
        return world.handler(body)

    server.handler = handler
    with subprocess.Popen(
        world.command(*flags),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        assert hanging.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=20)[1]
    best = Path("clean/candidate.txt").read_text()
    assert process.returncode == 1 and "Traceback" not in said
    assert "best so far" in said and world.MAGIC in said and "burnish resume run" in said
    assert Path("run/candidate.txt").read_text() == best

    server.handler = world.handler
    server.requests.clear()
    burnish.resume("run")
    assert essence("run") == essence("clean") and len(server.requests) <= 20 + 16  # some were in flight


@pytest.mark.parametrize("during", ["reading", "a call", "a call in a notebook"])
def test_ctrl_c_does_not_wait_for_slow_work(monkeypatch, during):
    released, main, pressed = threading.Event(), threading.get_ident(), threading.Lock()

    def slow(prompt, **_):
        if pressed.acquire(blocking=False):
            time.sleep(0.05)
            signal.pthread_kill(main, signal.SIGINT)
        assert released.wait(30)

    def run():
        burnish.optimize(world.SEED, world.rows(20), model=slow, out="run")

    async def cell():
        run()

    if during == "reading":
        monkeypatch.setattr(choose, "load_task", slow)
    usual, loop = signal.signal(signal.SIGINT, signal.default_int_handler), asyncio.new_event_loop()
    try:
        with pytest.raises(KeyboardInterrupt):
            loop.run_until_complete(cell()) if "notebook" in during else run()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        released.set()
        signal.signal(signal.SIGINT, usual)
        loop.close()


def test_a_resume_uses_the_rows_and_the_prompt_that_the_run_began_with(server, task, tmp_path, monkeypatch):
    Path("prompt.txt").write_text(world.SEED)
    task |= {"prompt": Path("prompt.txt"), "data": world.write_rows(records=world.rows(80))}
    burnish.optimize(**task | {"out": "clean", "cache": False})
    stop_after(server, 40)
    with pytest.raises(burnish.RunStopped):
        burnish.optimize(**task)
    world.write_rows(records=world.rows(9))
    Path("prompt.txt").unlink()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    server.handler = world.handler
    burnish.resume(shutil.move(tmp_path / "run", "moved"))
    assert essence("moved") == essence(tmp_path / "clean")


def test_a_changed_metric_is_refused_until_it_is_restored(server, cli, flags):
    Path("metric.py").write_text(METRIC)
    stop_after(server, 40)
    assert cli(*flags, "--metric", "metric.py:score")[0] == 1
    server.handler, calls = world.handler, len(server.requests)
    Path("metric.py").write_text(METRIC.replace("==", "!="))
    status, _, said = cli("resume", "run")
    assert (status, len(server.requests)) == (2, calls) and "metric's code has changed" in said
    Path("metric.py").write_text(METRIC)
    assert cli("resume", "run")[0] == 0


def test_functions_must_be_given_again_and_be_the_same():
    model = world.function()
    burnish.optimize(world.SEED, world.rows(80), model=model, budget_calls=100, out="run")
    with pytest.raises(burnish.InputError, match=r"model=\.\.\."):
        burnish.resume("run", budget_calls=200)
    with pytest.raises(burnish.InputError, match="not the model that this run began with"):
        burnish.resume("run", budget_calls=200, model=lambda messages: "odd")
    with pytest.raises(burnish.InputError, match="seed cannot change"):
        burnish.resume("run", budget_calls=200, model=model, seed=3)
    assert 100 < burnish.resume("run", budget_calls=200, model=model).usage.calls <= 200


def test_extending_gives_each_model_its_share(server, task):
    task |= {"model": [server.model, f"other@{server.url}"], "data": world.rows(400), "candidates": None}
    first = burnish.optimize(**task, budget_calls=600)
    server.requests.clear()
    second = burnish.resume("run", budget_calls=1000)
    assert min(sum(body["model"] == name for body in server.requests) for name in ("m", "other")) > 100
    assert all(
        new.test.rows >= old.test.rows / 2 for old, new in zip(first.models, second.models, strict=True)
    )


def newer_release(monkeypatch, change):
    """Make burnish ask other questions than the journal holds."""
    monkeypatch.setattr(optimizing, "__version__", "99.0")
    if change == "search":
        usual = proposer.render
        monkeypatch.setattr(proposer, "render", lambda *names, **values: f"Hello. {usual(*names, **values)}")
    else:
        fill = Template.fill
        monkeypatch.setattr(Template, "fill", lambda *arguments: f"{fill(*arguments)}\n")


@pytest.mark.parametrize("change", ["search", "every request"])
def test_a_newer_release_keeps_the_result_and_counts_the_look(server, task, monkeypatch, change):
    first = burnish.optimize(**task | {"data": world.rows(200)}, budget_calls=500)
    stored, calls = Path("run/result.json").read_bytes(), len(server.requests)
    assert (first.verdict, first.test.look) == ("better", 1)
    newer_release(monkeypatch, change)
    assert burnish.resume("run") == first and len(server.requests) == calls

    second = burnish.resume("run", budget_calls=1500)
    assert Path("run/earlier/1/result.json").read_bytes() == stored
    assert Path("run/earlier/1/prompt.txt").read_text() == first.prompt
    assert (second.verdict, second.test.look) == ("better", 2)
    assert second.usage.calls == len(server.requests) <= 1500
    assert any("other questions" in text for text in second.details.notices)


@pytest.mark.parametrize("change", ["search", "every request"])
def test_a_newer_release_finishes_a_stopped_run_inside_its_budget(server, task, monkeypatch, change):
    stop_after(server, 150)
    with pytest.raises(burnish.RunStopped):
        burnish.optimize(**task | {"data": world.rows(200)}, budget_calls=500)
    server.handler = world.handler
    newer_release(monkeypatch, change)
    result = burnish.resume("run")
    assert result.test.rows > 20 and len(server.requests) <= 500


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text('{"verd')])
def test_a_lost_result_is_made_anew_with_no_call(server, task, damage):
    burnish.optimize(**task, budget_calls=150)
    result, calls = burnish.resume("run", budget_calls=400), len(server.requests)
    damage(Path("run/result.json"))
    assert burnish.resume("run") == result and len(server.requests) == calls
