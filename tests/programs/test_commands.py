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
from trouble import essence, run_with_kills, scripted

import burnish

# It imports little, since it starts for every row.
APP = """
import json, os, socket, sys, time

def post(api, **request):
    _, _, address, path = os.environ["OPENAI_BASE_URL"].split("/", 3)
    body = json.dumps(request)
    head = f"POST /{path}/{api} HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n"
    with socket.create_connection(address.split(":")) as connection:
        connection.sendall((head + body).encode())
        return json.loads(connection.makefile().read().partition("\\n\\n")[2])

def ask(text):
    reply = post("chat/completions", messages=[{"role": "user", "content": text}])
    return reply["choices"][0]["message"]["content"] if "choices" in reply else "refused"

text = json.load(sys.stdin)["text"]
if "crash" in text:
    sys.exit("The index is missing.")
if "hang" in text:
    time.sleep(600)
while "flood" in text:
    print("x" * 10_000)
while "embed for ever" in text:
    post("embeddings", model="encoder", input=str(time.time_ns()))
if "embed" in text:
    vectors = post("embeddings", model="encoder", input=["idea 1", text], dimensions=8)["data"]
    text += " is near" if vectors[0]["embedding"] == vectors[1]["embedding"] else " is far"
while "loop" in text:
    ask(f"item {time.time_ns()}")
prompt = open("parity.md").read().format(text=text)
ask(f"The log of {text}.")
print(ask(prompt))
"""
COMMAND = shlex.join([sys.executable, "-I", "-S", "app.py"])


@pytest.fixture
def server(monkeypatch):
    Path("app.py").write_text(APP)
    Path("parity.md").write_text(world.SEED)
    with Server(scripted) as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", "real-key")
        yield running


def evaluate(server, rows, **settings):
    return burnish.evaluate(data=rows, prompt_file="parity.md", run=COMMAND, model=server.model, **settings)


async def one_look(search):
    rival = search.add({"parity": f"{world.MAGIC} {world.SEED}"}, "by hand")
    await search.scoreboard.measure([rival], search.rows)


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


@pytest.mark.parametrize("loop", ["loop", "embed for ever"])
def test_programs_that_loop_and_ignore_errors_stay_inside_the_budget(server, loop):
    rows = [{"text": f"{loop} {number}", "label": "even"} for number in range(4)]
    with pytest.raises(burnish.BurnishError, match="budget"):
        evaluate(server, rows, budget_calls=30, program_calls=10_000, metric="exact")
    assert 0 < len(server.requests) <= 30


def test_a_program_embeds_with_its_own_encoder_and_pays_once_for_each_text(server):
    rows = [{"text": f"embed idea {number % 2}, item {number}", "label": "even"} for number in range(4)]
    task = {
        "data": rows,
        "prompt_file": "parity.md",
        "run": COMMAND,
        "model": server.model,
        "metric": "exact",
    }
    first = burnish.optimize(**task, method=one_look, test_size=0, out="run")

    embedded = [body for body in server.requests if "input" in body]
    assert sorted(body["input"][0] for body in embedded) == sorted(["idea 1", *(row["text"] for row in rows)])
    assert {(body["model"], body["dimensions"]) for body in embedded} == {("encoder", 8)}
    assert server.headers[server.requests.index(embedded[0])]["Authorization"] == "Bearer real-key"
    asked = "\n".join(prompt_of(body) for body in server.requests if "messages" in body)
    assert "item 1 is near" in asked and "item 2 is far" in asked
    assert first.details.usage_by_role["encoder"].calls == 5
    assert first.details.notices.count("The program's texts are embedded by openai:encoder.") == 1

    Path("run/result.json").unlink()
    server.requests.clear()
    again = burnish.resume("run", method=one_look)
    assert (server.requests, again.details.rounds) == ([], first.details.rounds)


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


@pytest.mark.parametrize("applied", [False, True])
def test_two_runs_are_compared_by_their_own_prompts_whatever_the_file_holds(applied, server):
    async def method(search):
        search.crown(search.add(f"{world.MAGIC} {world.SEED}", "by hand"))

    job = {"data": world.rows(50), "prompt_file": "parity.md", "run": COMMAND, "model": server.model}
    result = burnish.optimize(**job, method=method, test_size=46, out="run")
    assert result.verdict == "better"
    if applied:
        Path("parity.md").write_text(result.prompt)
    compared = burnish.compare(Path("run"), Path("run"), method=method, trust=True, budget_calls=40)
    assert compared.test.original > 0.8
