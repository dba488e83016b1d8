"""The `burnish` command. Everything heavy is imported inside a command, so that --help is instant."""

import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from burnish.cli import aligning, bench, jobs, runs, starting
from burnish.cli.usage import Group
from burnish.core import __version__
from burnish.core.errors import BurnishError, InputError


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="burnish")
def burnish() -> None:
    """A better prompt, with honest evidence, inside a budget.

    Start with `burnish init`, then `burnish optimize task.yaml`.
    """


burnish.fill(
    {
        "Improve a prompt": (starting.init, jobs.optimize, jobs.resume, jobs.rewrite),
        "Measure": (jobs.evaluate, jobs.compare, jobs.probe, aligning.align, bench.bench),
        "Use a result": (runs.export, runs.report, runs.runs),
        "Set up": (starting.schema, starting.completion),
    }
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    status = run(sys.argv[1:])
    gc.freeze()  # all that must be closed has been, so a last search for garbage only delays the exit
    try:
        sys.stdout.flush()
    except OSError:  # it has been reported, and Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status: 0 done, 1 failed or stopped early, 2 bad usage or input."""
    try:
        return burnish.main(arguments, prog_name="burnish", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), 2)
    except click.Abort:
        return _fail("Stopped.", 1)
    except BurnishError as error:
        status = 2 if isinstance(error, InputError) else 1
        return _fail(" ".join([str(error), *getattr(error, "__notes__", ())]), status)
    except OSError as error:
        return _fail(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.", 1
        )


def _fail(message: str, status: int) -> int:
    from burnish.cli.terminal import Terminal

    Terminal(stderr=True).say(f"burnish: {' '.join(line.strip() for line in message.splitlines())}")
    return status
