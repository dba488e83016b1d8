"""The commands that call models. Each is a thin layer over the function of the same name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import burnish
from burnish.cli.options import (
    DRY_RUN,
    FAIL_IF_WORSE,
    FAIL_UNDER,
    FILE,
    JSON,
    SUMMARY,
    TASK_FILE,
    TRUST,
    TURN,
    given,
    naming_flags,
    settings,
)
from burnish.cli.usage import Command

_SCORING = ("Prompt", "Program", "Rows", "Metric", "Judge and entropy", "Model")
_RUN = [*settings("Budget and run", without=["out", "track"]), TRUST, JSON]
_A_AND_B = [
    click.Argument(["first"], required=False, type=FILE, metavar="[A]"),
    click.Argument(["second"], required=False, type=FILE, metavar="[B]"),
]
_REWRITING = settings(
    *("prompt", "prompt_file", "system", "system_file", "data", "sheet", "input"),
    *("Judge and entropy", "Search", "Model"),
    without=["allow_turns", "goal", "margin", "baseline_model"],
)


@click.command(
    cls=Command,
    params=[
        TASK_FILE,
        *settings(*_SCORING, "Held-out rows", "Search"),
        *_RUN,
        *settings("out", "track"),
        DRY_RUN,
    ],
)
def optimize(as_json: bool, dry_run: bool, **flags: Any) -> None:
    """Search for a better prompt, and test it on held-out rows.

    Flags win over the task file. With neither a task file nor `--data`, the task is task.yaml.
    """
    run(_dry("optimize") if dry_run else burnish.optimize, as_json, **_or_task_here(flags))


@click.command(cls=Command, params=[click.Argument(["run_dir"], type=FILE), *_RUN, *settings("track")])
def resume(as_json: bool, **flags: Any) -> None:
    """Go on with a run, with a larger budget if one is given."""
    run(burnish.resume, as_json, **flags)


@click.command(
    "eval", cls=Command, params=[TASK_FILE, *settings(*_SCORING), *_RUN, DRY_RUN, FAIL_UNDER, SUMMARY]
)
def evaluate(
    as_json: bool, dry_run: bool, fail_under: float | None, summary: str | None, **flags: Any
) -> None:
    """Score one prompt on all the rows."""
    from burnish.cli import gate

    result = run(_dry("eval") if dry_run else burnish.evaluate, as_json, **_or_task_here(flags))
    if not dry_run:
        gate.conclude(result, None if fail_under is None else gate.at_least(result, fail_under), summary)


@click.command(
    cls=Command,
    params=[
        *_A_AND_B,
        TASK_FILE,
        *settings(*_SCORING, "margin", "baseline_model"),
        *_RUN,
        DRY_RUN,
        FAIL_IF_WORSE,
        SUMMARY,
    ],
)
def compare(
    first: str | None,
    second: str | None,
    as_json: bool,
    dry_run: bool,
    fail_if_worse: bool | None,
    summary: str | None,
    **flags: Any,
) -> None:
    """A paired test of B against A: two prompts, models or runs.

    Two files hold user messages. They hold system messages with `--edit system`, with `--prompt`, or where
    the task file has a system message. Two folders are runs, or hold the prompt files of a `--run` program.
    To compare two models on one prompt, leave out A and B, and give `--model` twice.
    """
    from burnish.cli import gate

    if first and not second and Path(first).suffix.lower() in (".yaml", ".yml"):
        flags["task"], first = first, None
    if not (first and Path(first, "result.json").exists()):  # a run has a task of its own
        flags = _or_task_here(flags)
    sides = {"first": first and Path(first), "second": second and Path(second)}
    result = run(_dry("compare") if dry_run else burnish.compare, as_json, **sides, **flags)
    if not dry_run:
        gate.conclude(result, gate.not_worse(result) if fail_if_worse else None, summary)


@click.command(cls=Command, params=[TASK_FILE, *settings(*_SCORING, "Held-out rows"), *_RUN, DRY_RUN])
def probe(as_json: bool, dry_run: bool, **flags: Any) -> None:
    """Does this task want consistent or varied answers?"""
    run(_dry("probe") if dry_run else burnish.probe, as_json, **_or_task_here(flags))


@click.command(cls=Command, params=[TASK_FILE, TURN, *_REWRITING, *settings("out"), *_RUN, DRY_RUN])
def rewrite(as_json: bool, dry_run: bool, **flags: Any) -> None:
    """Improve each turn of one conversation."""
    run(_dry("rewrite") if dry_run else burnish.rewrite, as_json, **flags)


def run(function: Callable[..., Any], as_json: bool, **flags: Any) -> Any:
    """Call it with progress on standard error, and print its result on standard output."""
    from burnish.cli.progress import watching
    from burnish.cli.results import show

    with naming_flags(flags), watching() as listener:
        result = function(on_event=listener, **given(flags))
    show(result, as_json)
    return result


def _dry(command: Any) -> Callable[..., Any]:
    return partial(burnish.estimate, command=command)


def _or_task_here(flags: dict[str, Any]) -> dict[str, Any]:
    """With neither a task file nor rows, the task is the one that `init` wrote."""
    alone = flags["task"] is None and flags["data"] is None and Path("task.yaml").is_file()
    return flags | {"task": "task.yaml"} if alone else flags
