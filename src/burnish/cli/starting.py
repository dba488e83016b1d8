"""The commands that set things up: init, schema and completion."""

from typing import Any

import click

from burnish.cli.options import FILE, given, settings
from burnish.cli.usage import Choice, Command

EXAMPLES = ("support", "stories", "facts")


@click.command(
    cls=Command,
    params=settings("Prompt", "data", "sheet", "input", "target", "metric", "requirements", "model"),
)
@click.argument("folder", default=".", type=FILE, metavar="[DIR]")
@click.option("--example", type=Choice(EXAMPLES), help="Labelled (the default), creative or factual.")
def init(folder: str, example: str | None, **flags: Any) -> None:
    """Write a task to start from: an example, or one for your own rows.

    With `--data`, the columns and the metric are inferred, and a first prompt is drafted unless you give one.
    """
    from burnish.api.starter import TASK, write_example, write_own
    from burnish.cli.terminal import Terminal, typed
    from burnish.data.files import expand_user

    place, own, terminal = expand_user(folder), given(flags), Terminal()
    if place.is_file():
        raise click.UsageError(
            f"{place} is a file. To start from its rows: burnish init --data {typed(place)}"
        )
    if own and (example or "data" not in own):
        name = next(iter(own)).replace("_", "-")
        raise click.UsageError(f"--{name} is for a task of your own. Pass --data FILE, and no --example.")
    if own:
        terminal.say(f"Wrote {place / TASK}:\n\n{write_own(place, own)}")
    else:
        terminal.say(f"Wrote {' and '.join(write_example(place, example or EXAMPLES[0]))}.")
    terminal.say(f"Next: burnish optimize {typed(place / TASK)}")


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
