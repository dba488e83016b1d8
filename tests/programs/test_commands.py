"""A program that is a command: its faults, its budget, a resume, and trust."""

import asyncio
import itertools
import json
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest
import world
from server import Server, prompt_of
from trouble import essence, run_with_kills

import burnish

# It imports little, since it starts for every row.
APP = """
import json, os, socket, sys, time

def ask(text):
    _, _, address, path = os.environ["OPENAI_BASE_URL"].split("/", 3)
    body = json.dumps({"messages": [{"role": "user", "content": text}]})
    head = f"POST /{path}/chat/completions HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n"
    with socket.create_connection(address.split(":")) as connection:
        connection.sendall((head + body).encode())
        reply = json.loads(connection.makefile().read().partition("\\n\\n")[2])
    return reply["choices"][0]["message"]["content"] if "choices" in reply else "refused"

text = json.load(sys.stdin)["text"]
if "crash" in text:
    sys.exit("The index is missing.")
if "hang" in text:
    time.sleep(600)
while "flood" in text:
    print("x" * 10_000)
while "loop" in text:
    ask(f"item {time.time_ns()}")
prompt = open("parity.md").read().format(text=text)
ask(f"The log of {text}.")
print(ask(prompt))
"""
COMMAND = shlex.join([sys.executable, "-I", "-S", "app.py"])


@pytest.fixture
def server():
    Path("app.py").write_text(APP)
    Path("parity.md").write_text(world.SEED)
    with Server(world.handler) as running:
        yield running


def evaluate(server, rows, **settings):
    return burnish.evaluate(data=rows, prompt_file="parity.md", run=COMMAND, model=server.model, **settings)


def test_a_fault_is_that_rows_failure_and_its_error_is_shown(server):
    server.handler = lambda body: "even"
    faults = {"crash": "The index is missing.", "flood": "over 1 MB", "loop": "over 5 calls"}
    rows = [{"text": text, "label": "even"} for text in (*faults, "item 2")]
    *failed, sound = evaluate(server, rows, program_calls=5, metric="exact").answers.values()
    assert [answer.score for answer in (*failed, sound)] == [0, 0, 0, 1]
    for answer, said in zip(failed, faults.values(), strict=True):
        assert said in answer.feedback


def test_a_program_that_hangs_is_ended(server):
    result = evaluate(server, [{"text": "hang", "label": "even"}], program_seconds=0.5, metric="exact")
    assert result.score == 0 and "took over 0.5 s" in result.answers[1].feedback


def test_programs_that_loop_and_ignore_errors_stay_inside_the_budget(server):
    rows = [{"text": f"loop {number}", "label": "even"} for number in range(4)]
    with pytest.raises(burnish.BurnishError, match="budget"):
        evaluate(server, rows, budget_calls=30, program_calls=10_000, metric="exact")
    assert 0 < len(server.requests) <= 30


def test_64_programs_run_at_once(server):
    """The first 16 rows run alone, to measure their cost. No later one is answered until 64 are waiting."""
    started, everyone = itertools.count(), asyncio.Barrier(64)

    async def when_64_have_asked(body):
        if "The log" in prompt_of(body) and next(started) >= 16:
            await asyncio.wait_for(everyone.wait(), 60)
        return world.handler(body)

    server.handler = when_64_have_asked
    assert len(evaluate(server, world.rows(16 + 64), concurrency=64).answers) == 80


def test_a_prompt_that_the_program_never_sends_is_named(server):
    Path("unused.md").write_text("Explain your answer in one sentence.")
    with pytest.raises(burnish.InputError, match="'unused' never reached the model"):
        burnish.optimize(
            data=world.rows(10), prompt_file=["parity.md", "unused.md"], run=COMMAND, model=server.model
        )


def test_kill_9_repeats_only_the_calls_in_flight(server):
    task = ["optimize", "--prompt-file", "parity.md", "--run", COMMAND, "--model", server.model, "--no-cache"]
    task += ["--data", world.write_rows(records=world.rows(16)), "--concurrency", 2]
    assert world.cli(*task, "--out", "clean").returncode == 0
    clean = Counter(map(prompt_of, server.requests))
    server.requests.clear()

    _, kills = run_with_kills(server, [*task, "--out", "run"], "run", [clean.total() // 2])
    assert kills == 1 and essence("run") == essence("clean")
    assert (Counter(map(prompt_of, server.requests)) - clean).total() <= 2


def test_a_task_files_command_needs_trust(server):
    task = {"prompt_file": "parity.md", "run": f"touch ran; {COMMAND}", "data": world.rows(2)}
    Path("task.yaml").write_text(json.dumps(task))
    refused = world.cli("eval", "task.yaml", "--model", server.model)
    assert refused.returncode == 2 and "--trust" in refused.stderr and "touch ran" in refused.stderr
    assert not Path("ran").exists()
    assert world.cli("eval", "task.yaml", "--model", server.model, "--trust").returncode == 0
    assert Path("ran").exists()
