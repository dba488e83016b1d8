"""Run burnish and its rivals on the same tasks, and record each run as it finishes.

python -m benchmarks.head_to_head.run --data DIR
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks.environments import HOME, commit, interpreter, isolated
from benchmarks.head_to_head import grid
from benchmarks.head_to_head.grading import Grader
from benchmarks.head_to_head.models import SharedModel
from benchmarks.head_to_head.server import Account, Server
from benchmarks.head_to_head.tasks import TASKS
from burnish.providers.local.engine import Engine
from burnish.task.model_spec import ModelSpec


async def drive(python, module, address, log):
    """Run a tool in a process of its own, with empty caches."""
    with tempfile.TemporaryDirectory() as folder:
        process = await asyncio.create_subprocess_exec(
            *(python, "-m", module, address),
            cwd=folder,
            env=isolated(folder),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            await process.wait()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()


def checkpoint_at(checkpoints, budget, share):
    """The tool's best prompt when it had spent this share. A tool may end a little past its budget."""
    if share == 1:
        return checkpoints[-1]
    return [each for each in checkpoints if each["tokens"] <= share * budget][-1]


async def play(run, task, model, server, url, out):
    """Whether the run was recorded. A tool's failure is a result; a failure of the harness is not."""
    job = run._asdict() | task._asdict() | {"rows": task.search}
    del job["search"], job["test"]
    versions = {"commit": commit(), "openvino-genai": version("openvino-genai"), "model": grid.MODEL}
    path = HOME / "logs" / f"{run.name}.log"
    with path.open("w") as log, path.with_suffix(".jsonl").open("w", buffering=1) as transcript:
        account = server.accounts[run.name] = Account(job, Grader(task), transcript)
        await drive(
            interpreter(run.driver), f"benchmarks.head_to_head.tools.{run.driver}", f"{url}/{run.name}", log
        )
    if account.spoiled or account.ending is None:
        print(f"{run.name}: broke off, and is not recorded. See {path}", flush=True)
        return False

    tested = {}
    for share in grid.SHARES if run.budget == grid.TOKENS else [1.0]:
        checkpoint = checkpoint_at(account.checkpoints, run.budget, share)
        tested[f"{share:.0%}"] = await account.grader.test(model, checkpoint)
    record = run._asdict() | account.ending
    record["versions"] |= versions
    record |= {"tokens": dict(account.tokens), "calls": account.calls, "checkpoints": tested}
    (out / f"{run.name}.json").write_text(json.dumps(record, indent=1) + "\n", "utf-8")
    scores = ", ".join(f"{each['score']:.1%} at {share}" for share, each in tested.items())
    print(f"{run.name}: {scores}; {account.tokens.total():,} tokens", record["failure"] or "", flush=True)
    return True


async def play_all(runs, data, at_once, out):
    engine = Engine(ModelSpec(model=grid.MODEL), print)
    model = SharedModel(engine, HOME / "replies.sqlite")
    server, slots = Server(model), asyncio.Semaphore(at_once)

    async def in_turn(run):
        async with slots:
            return await play(run, TASKS[run.task](data), model, server, url, out)

    await engine.start()
    try:
        async with server.listening() as url:
            return all(await asyncio.gather(*map(in_turn, runs)))
    finally:
        await engine.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=grid.DEVELOPMENT)
    parser.add_argument("--tools", nargs="+", choices=grid.TOOLS, default=grid.TOOLS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--at-once", type=int, default=6, help="runs that share the engine")
    parser.add_argument("--out", type=Path, default=grid.RESULTS)
    given = parser.parse_args()
    every = grid.runs(given.tasks, given.tools, given.seeds, grid.TOKENS)
    runs = [run for run in every if not (given.out / f"{run.name}.json").exists()]
    print(f"{len(runs)} of {len(every)} runs to do. Logs are in {HOME / 'logs'}", flush=True)
    if not runs:
        return True
    for run in runs:
        interpreter(run.driver)
    for folder in (given.out, HOME / "logs"):
        folder.mkdir(parents=True, exist_ok=True)
    return asyncio.run(play_all(runs, given.data, given.at_once, given.out))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
