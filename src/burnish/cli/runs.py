"""The commands that read past runs: report, export and runs."""

import os
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from burnish.cli.options import FILE
from burnish.cli.usage import Choice, Command

if TYPE_CHECKING:
    from burnish.api.runs import PastRun

FORMATS = ("text", "openai", "anthropic", "langchain", "promptfoo", "json", "diff")


@click.command(cls=Command)
@click.argument("run_dir", type=FILE)
def report(run_dir: str) -> None:
    """Write a run's report.html anew, from its result.json."""
    from burnish.api.runs import write_report
    from burnish.cli.terminal import Terminal

    Terminal().say(f"Wrote {write_report(run_dir)}")


@click.command(cls=Command)
@click.argument("run_dir", type=FILE)
@click.option("--format", type=Choice(FORMATS), default="text", help="The tool that will use it (text).")
@click.option("--candidate", is_flag=True, help="Export the finalist, even if it was not proven better.")
def export(run_dir: str, format: str, candidate: bool) -> None:
    """Print a run's prompt in another tool's format."""
    from burnish.api import runs
    from burnish.cli.terminal import Terminal, typed

    result, out, notes = runs.load(run_dir), Terminal(), Terminal(stderr=True)
    text = runs.export(result, format, candidate=candidate)
    if out.attended:
        out.say(text.removesuffix("\n"))
    else:
        out.write(text)
    if result.models:
        others = " ".join(
            typed(Path(result.run_dir, "models", Path(each.run_dir).name)) for each in result.models[1:]
        )
        if result.shared:
            others += f". One prompt for them all is in {typed(Path(result.run_dir, 'shared'))}"
        notes.say(
            f"\nThis is the prompt for {result.model}. For another model, export its folder: {others}", "dim"
        )
    if result.prompt != result.candidate:
        which = "this is the original. For the finalist, add --candidate"
        if candidate:
            which = "this finalist is not proven better"
        notes.say(f"\nThe verdict is {result.verdict}, so {which}.", "yellow")


@click.command(cls=Command)
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="How many to list (20).")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def runs(limit: int, as_json: bool) -> None:
    """List past runs, newest first, with their verdicts and spend."""
    from burnish.api.runs import past_runs
    from burnish.cli.results import show_json
    from burnish.cli.terminal import Terminal

    found = islice(past_runs(), limit)
    if as_json:
        show_json({"runs": [_fields(run) for run in found]})
    elif rows := [_cells(run) for run in found]:
        Terminal().table(("Started", "Task", "Model", "Verdict", "Held-out score", "Spent", "Folder"), rows)
    else:
        Terminal().say("There are no runs yet. Start with: burnish init")


def _fields(run: PastRun) -> dict[str, object]:
    return {
        "run_dir": str(run.folder),
        "started": run.started.isoformat(timespec="seconds"),
        "verdict": run.state,
        "task": run.task,
        "model": run.result.model if run.result else next(iter(run.models), None),
        "models": run.models,
        "test": run.result and run.result.test.summary(),
        "usage": run.result and asdict(run.result.usage),
    }


def _cells(run: PastRun) -> tuple[str, ...]:
    from burnish.cli.terminal import typed
    from burnish.report.phrases import count, dollars

    score = spent = ""
    if result := run.result:
        test, usage = result.test, result.usage
        if test.rows:
            score = f"{test.original:.1%} → {test.optimized:.1%}"
        spent = count(usage.calls, "call")
        if usage.usd:
            spent += f", {dollars(usage.usd)}"
    folder = os.path.relpath(run.folder) if run.folder.is_relative_to(Path.cwd()) else run.folder
    return (
        f"{run.started:%Y-%m-%d %H:%M}",
        run.task,
        ", ".join(run.models),
        run.state,
        score,
        spent,
        typed(folder),
    )
