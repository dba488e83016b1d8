"""Renders a template for every row, in a process of its own, before anything relies on it.

A short template can ask for any amount of time or memory, and Jinja's sandbox does not stop that. One that
passes here is safe to render in burnish's own process. So is a rewrite, since it must have the same tags.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import batched

from burnish.core.errors import BurnishError
from burnish.data.limits import MAX_RENDER_MEMORY, MAX_RENDER_SECONDS, MAX_ROW_CHARS, RENDERS_AT_ONCE
from burnish.task.template.syntaxes import SYNTAXES
from burnish.task.template.syntaxes.syntax import Syntax

Render = tuple[str, str, dict[str, object]]  # a row's place, a template, and the row's values
_TOO_COSTLY = "it takes too much time or memory"


def try_rendering(syntax: Syntax, renders: Iterable[Render]) -> str | None:
    """What goes wrong first, if anything does."""
    batches = [pickle.dumps(batch) for batch in batched(renders, RENDERS_AT_ONCE, strict=False)]
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, syntax.name],
        input=b"".join(batches),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        check=False,
    )
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode < 0 or said.startswith("Timeout"):
        return _TOO_COSTLY
    if done.returncode:
        raise BurnishError(f"The template could not be tried: {said.rpartition('\n')[2]}")
    return done.stdout.decode(errors="replace") or None


def _first_fault(syntax: Syntax, batch: Sequence[Render]) -> str | None:
    for where, text, values in batch:
        try:
            rendered = syntax.render(text, values)
        except MemoryError, OverflowError, RecursionError:
            return _TOO_COSTLY
        except Exception as error:
            return f"{where}: {' '.join(str(error).split()).rstrip('.'):.200}"
        if len(rendered) > MAX_ROW_CHARS:
            return f"{where}: it comes to over {MAX_ROW_CHARS:,} characters"
    return None


def _main(syntax: Syntax) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses, and a lower cap may already be set
            resource.setrlimit(resource.RLIMIT_AS, (MAX_RENDER_MEMORY, MAX_RENDER_MEMORY))
    syntax.render("", {})  # loading the library does not count against the template's time
    with suppress(EOFError):
        while batch := pickle.load(sys.stdin.buffer):
            # This timer ends the process even while a single operation, such as 9 ** 9 ** 9, runs on.
            faulthandler.dump_traceback_later(MAX_RENDER_SECONDS, exit=True)
            fault = _first_fault(syntax, batch)
            faulthandler.cancel_dump_traceback_later()
            if fault:
                sys.stdout.buffer.write(fault.encode(errors="replace"))
                return


if __name__ == "__main__":
    _main(SYNTAXES[sys.argv[1]])
