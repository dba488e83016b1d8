"""`auto` with a quarter of the tokens against GEPA, on a retrieval program and on tools' descriptions.

python -m benchmarks.programs.run --data DIR

The model, the server that counts tokens, and the grader are those of the head-to-head. Each run is recorded
as it ends, and replies are kept, so the command can be given again after it was stopped.
"""

import argparse
import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from benchmarks.environments import HOME, commit, interpreter
from benchmarks.head_to_head import grid
from benchmarks.head_to_head.grading import Grader
from benchmarks.head_to_head.models import SharedModel, decoding_of
from benchmarks.head_to_head.run import drive
from benchmarks.head_to_head.server import Account, Server
from benchmarks.head_to_head.tasks import Task
from benchmarks.head_to_head.tools import CALLS_AT_ONCE
from benchmarks.programs.apps import APPS, written
from burnish.evaluation.stats import paired_interval
from burnish.providers.local.engine import Engine
from burnish.task.model_spec import ModelSpec

RESULTS = grid.RESULTS.with_name("programs")
BUDGETS = {"seed": 0, "gepa": grid.TOKENS, "auto": grid.TOKENS // 4}
DRIVERS = {"gepa": ("gepa", "with_gepa"), "auto": ("burnish", "with_burnish")}


async def score(app, grader, model, prompts, rows):
    """Each row's score, and the tokens that a row takes."""
    loop, tokens = asyncio.get_running_loop(), []

    def llm(messages, **options):
        asking = model.complete(messages, decoding_of({"model": "target", **options}))
        completion = asyncio.run_coroutine_threadsafe(asking, loop).result()
        tokens.append(completion.input_tokens + completion.output_tokens)
        text, _, *calls = completion.choices[0]
        return written(text, calls)

    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        outputs = await asyncio.gather(
            *(loop.run_in_executor(pool, app.run, prompts, row, llm) for row in rows)
        )
    scores = [(await grader.grade(row["text"], output))[0] for row, output in zip(rows, outputs, strict=True)]
    return scores, sum(tokens) / len(rows)


async def play(run, data, model, server, url):
    app = APPS[run.task](data)
    grader = Grader(Task("\n".join(app.prompts.values()), app.metric, 0, app.search, app.test))
    prompts, spent = app.prompts, 0
    if run.tool in DRIVERS:
        _, row_tokens = await score(app, grader, model, app.prompts, app.search[:8])
        job = run._asdict() | {"data": str(data.resolve()), "row_tokens": row_tokens}
        environment, module = DRIVERS[run.tool]
        path = HOME / "logs" / f"{run.name}.log"
        with path.open("w") as log, path.with_suffix(".jsonl").open("w", buffering=1) as transcript:
            account = server.accounts[run.name] = Account(job, grader, transcript)
            await drive(interpreter(environment), f"benchmarks.programs.{module}", f"{url}/{run.name}", log)
        if account.spoiled or account.ending is None or account.ending["failure"]:
            print(f"{run.name}: broke off, and is not recorded. See {path}", flush=True)
            return
        prompts, spent = account.checkpoints[-1]["prompts"], account.tokens.total()
    scores, _ = await score(app, grader, model, prompts, app.test)
    record = run._asdict() | {
        "commit": commit(),
        "tokens": spent,
        "outcomes": " ".join(f"{x:g}" for x in scores),
    }
    record["prompts"] = {name: grader.unquoted(text) for name, text in prompts.items()}
    (RESULTS / f"{run.name}.json").write_text(json.dumps(record, indent=1) + "\n", "utf-8")


async def play_all(runs, data):
    engine = Engine(ModelSpec(model=grid.MODEL), print)
    model = SharedModel(engine, HOME / "replies.sqlite")
    server = Server(model)
    await engine.start()
    try:
        async with server.listening() as url:
            await asyncio.gather(*(play(run, data, model, server, url) for run in runs))
    finally:
        await engine.close()


def report():
    records = [json.loads(path.read_bytes()) for path in sorted(RESULTS.glob("*.json"))]
    scores = {(each["task"], each["tool"]): list(map(float, each["outcomes"].split())) for each in records}
    for each in records:
        own = scores[each["task"], each["tool"]]
        line = f"{each['task']}, {each['tool']}: {fmean(own):.1%} with {each['tokens']:,} tokens"
        for other in ("seed", "gepa") if each["tool"] == "auto" else ():
            if theirs := scores.get((each["task"], other)):
                low, high = paired_interval(theirs, own)
                line += f"; against {other} {100 * low:+.1f} to {100 * high:+.1f} points"
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=APPS, default=APPS)
    parser.add_argument("--tools", nargs="+", choices=BUDGETS, default=BUDGETS)
    given = parser.parse_args()
    for folder in (RESULTS, HOME / "logs"):
        folder.mkdir(parents=True, exist_ok=True)
    every = [grid.Run(task, tool, BUDGETS[tool], 1) for task in given.tasks for tool in given.tools]
    if to_do := [run for run in every if not (RESULTS / f"{run.name}.json").exists()]:
        asyncio.run(play_all(to_do, given.data))
    report()
