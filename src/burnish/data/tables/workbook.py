"""Excel and OpenDocument workbooks: which sheet is meant, and its cells as text."""

import io
import os
import pickle
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from burnish.core.errors import InputError, did_you_mean, listed
from burnish.data.limits import MAX_WORKBOOK_MEMORY, MAX_WORKBOOK_SECONDS, check_inflated, check_shape
from burnish.data.tables.cells import cell_text
from burnish.data.tables.grid import HEAD, Line, find_header, to_table
from burnish.data.tables.table import DataTable, column_key

_NOTE_SHEETS = ("readme", "about", "info", "cover")


@dataclass(frozen=True)
class _Sheet:
    name: str
    visible: bool
    top: int
    rows: list[list[object]]
    fault: str | None

    def lines(self) -> Iterator[Line]:
        lines = (Line(number, list(map(_text, row))) for number, row in enumerate(self.rows, self.top + 1))
        return (line for line in lines if not line.is_blank())

    def hits(self, wanted: Set[str]) -> int:
        head = list(islice(self.lines(), HEAD))
        return head[find_header(head, wanted)].hits(wanted) if head else 0


def read_workbook(data: bytes, origin: str, name: str | None, wanted: Set[str]) -> DataTable:
    """Read one sheet as a table.

    Args:
        data: The file's content.
        origin: Its name, for an error.
        name: The sheet, if the user named one.
        wanted: The folded names of the columns that the task uses.
    """
    sheet = _choose(_load(data, origin), origin, name, wanted)
    if sheet.fault:
        raise InputError(f"{origin}, sheet {sheet.name!r}: {sheet.fault}")
    check_shape(len(sheet.rows) - HEAD, len(sheet.rows[0]) if sheet.rows else 0, origin)
    if not (lines := list(sheet.lines())):
        return DataTable(origin, (), [], [])
    return to_table(lines[find_header(lines, wanted) :], origin, "row")


def _load(data: bytes, origin: str) -> list[_Sheet]:
    # What is not a sound zip file is an .xls, or for the parser to refuse.
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError):
        check_inflated(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), origin)
    script = Path(__file__).with_name("workbook_reader.py")
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(script), str(MAX_WORKBOOK_MEMORY)],
            input=data,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            capture_output=True,
            timeout=MAX_WORKBOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{origin} took over {MAX_WORKBOOK_SECONDS} s to open. Save it as CSV.") from None
    if done.returncode == 0:
        return [_Sheet(**sheet) for sheet in pickle.loads(done.stdout)]
    if re.search(rb"(?i)memory ?(error|allocation)|limit exceeded", done.stderr):
        raise InputError(
            f"{origin} needs too much memory. Delete stray cells far from the table, or use CSV."
        )
    raise InputError(f"{origin} is damaged, has a password or is no workbook. Save it again as .xlsx or CSV.")


def _choose(sheets: list[_Sheet], origin: str, name: str | None, wanted: Set[str]) -> _Sheet:
    if name is not None:
        for sheet in sorted(sheets, key=lambda sheet: sheet.name != name):
            if column_key(sheet.name) == column_key(name):
                return sheet
        raise InputError(f"{origin} has no sheet {name!r}. {did_you_mean(name, (s.name for s in sheets))}")
    used = [sheet for sheet in sheets if sheet.visible and any(sheet.lines())]
    if not used:
        raise InputError(f"{origin} has no rows on a visible sheet. Add some, or name a sheet with --sheet.")
    used = [sheet for sheet in used if column_key(sheet.name) not in _NOTE_SHEETS] or used
    fitting = [sheet for sheet in used if sheet.hits(wanted)] or used
    if len(fitting) > 1:
        names = listed(sheet.name for sheet in fitting)
        raise InputError(f"{origin} has several sheets ({names}). Choose one with --sheet.")
    return fitting[0]


def _text(cell: object) -> str:
    """A cell as a spreadsheet shows it: TRUE, and 15 digits, so that 0.1 + 0.2 is 0.3."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and not cell.is_integer():
        cell = float(f"{cell:.15g}")
    return cell_text(cell, "a cell").replace("\r\n", "\n")
