"""Printing in which users' and models' text stays text."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With escape codes, and characters that reorder a line, spelt out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def typed(path: str | Path) -> str:
    """A path as it would be typed in a shell."""
    return shlex.quote(str(path))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has left ends neither a paid run nor a gate's check."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


class Terminal:
    def __init__(self, *, stderr: bool = False) -> None:
        stream = sys.stderr if stderr else sys.stdout
        self.attended = stream.isatty()
        self.console = _Console(
            file=stream,
            color_system=None if os.environ.get("NO_COLOR") else "auto",
            markup=False,
            emoji=False,
            highlight=False,
            soft_wrap=True,
        )
        self._after_text = self.attended  # on a screen, progress stands above

    def say(self, text: str = "", style: str = "") -> None:
        """A leading newline asks for one blank line between this and what came before."""
        if text.startswith("\n") and not self._after_text:
            text = text[1:]
        if self.console.is_terminal:
            self.console.print(Text(printable(text), style=style))
        else:  # rich would turn tabs into spaces
            self.write(f"{printable(text)}\n")
        self._after_text = bool(text) and not text.endswith("\n")

    def quote(self, title: str, text: str) -> None:
        """With no frame or indent, so that it can be copied as it is."""
        self.say(f"\n{title}", "bold")
        self.say(text, "cyan")

    def table(self, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
        """In columns that never wrap, so that a script can read each row as a line."""
        lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.say(
                "  ".join(map(set_cell_size, line, widths, strict=False)).rstrip(),
                "bold" if line is lines[0] else "",
            )

    def write(self, text: str) -> None:
        """Exactly this text, for another program to read."""
        try:
            self.console.file.write(text)
            self.console.file.flush()
        except BrokenPipeError:
            self.console.on_broken_pipe()
