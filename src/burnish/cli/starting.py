"""The commands that set things up: init, schema and completion."""

from pathlib import Path
from typing import Any

import click

from burnish.cli.options import DRY_RUN, FILE, given, naming_flags, settings
from burnish.cli.usage import Choice, Command, Flag

EXAMPLES = ("support", "stories", "facts")


_GENERATE = Flag(
    ["--generate"],
    section="Rows",
    metavar="N",
    type=click.IntRange(1),
    help="Write this many test inputs, for a prompt that has no data.",
)
_OWN = [
    *settings("Prompt", "data", "sheet", "input", "target", "group"),
    *settings("feedback", "rating", "rating_scale", "reply"),
    _GENERATE,
    *settings("metric", "requirements", "criterion", "rule", "optimizer"),
    *settings("model", "cache", "models_file", "max_tokens", "price", "seed"),
    *settings("Budget and run", without=["out", "track"]),
    DRY_RUN,
]


@click.command(cls=Command, params=_OWN)
@click.argument("folder", default=".", type=FILE, metavar="[DIR]")
@click.option("--example", type=Choice(EXAMPLES), help="Labelled (the default), creative or factual.")
def init(folder: str, example: str | None, dry_run: bool, **flags: Any) -> None:
    """Write a task to start from: an example, or one for your own rows, log or prompt.

    With `--data`, the columns and the metric are inferred, and a first prompt is drafted unless you give one.
    With `--generate` or `--feedback`, a model drafts the judge's criteria, within any budget given here.
    """
    from burnish.api.starter import TASK, write_example
    from burnish.cli.terminal import Terminal, typed
    from burnish.data.files import expand_user

    place, own, terminal = expand_user(folder), given(flags), Terminal()
    if place.is_file():
        raise click.UsageError(
            f"{place} is a file. To start from its rows: burnish init --data {typed(place)}"
        )
    if own and (example or not own.keys() & {"data", "generate"}):
        name = next(iter(own)).replace("_", "-")
        raise click.UsageError(
            f"--{name} is for a task of your own. Pass --data FILE or --generate N, and no --example."
        )
    if dry_run:
        _estimate(own)
        return
    if own:
        terminal.say(_write_own(place, own))
    else:
        terminal.say(f"Wrote {' and '.join(write_example(place, example or EXAMPLES[0]))}.")
    terminal.say(f"Next: burnish optimize {typed(place / TASK)}")


def _write_own(place: Path, own: dict[str, Any]) -> str:
    """Write the files, and say what is in them."""
    from burnish.api.generating import init
    from burnish.api.starter import ROWS
    from burnish.cli.progress import watching

    with naming_flags(own), watching() as listener:
        task = init(place, on_event=listener, **own)
    _, _, text = task.read_text(encoding="utf-8").partition("\n")  # the first line is for editors
    said = f"Wrote {task}:\n\n{text}"
    if "generate" in own:
        said += f"\nWrote {place / ROWS}. Read it, and delete or mend what your users would not send."
    return said


def _estimate(own: dict[str, Any]) -> None:
    from burnish.api.generating import plan_writing
    from burnish.cli.progress import watching
    from burnish.cli.results import show
    from burnish.cli.terminal import Terminal

    rest = {name: value for name, value in own.items() if name != "generate"}
    with naming_flags(own), watching() as listener:
        writing = plan_writing(own.get("generate"), rest, listener) if own else None
    if writing:
        show(writing.estimate(), as_json=False)
    else:
        Terminal().say("This would call no model.")


@click.command(cls=Command)
def schema() -> None:
    """Print the JSON Schema of task files."""
    from burnish.api.starter import task_schema
    from burnish.cli.terminal import Terminal

    Terminal().write(task_schema())


@click.command(cls=Command)
@click.argument("shell", type=Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that completes commands and flags.

    In bash or zsh, add `eval "$(burnish completion SHELL)"` to your start-up file. In fish, add
    `burnish completion fish | source`.
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "burnish", "_BURNISH_COMPLETE").source())
