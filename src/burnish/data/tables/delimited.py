"""CSV, TSV and plain lines of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from burnish.core.errors import InputError
from burnish.data.limits import MAX_CELLS, MAX_ROW_CHARS, MAX_ROWS, check_limit, check_row_length
from burnish.data.tables.grid import HEAD, Line, find_header, to_table
from burnish.data.tables.table import DataTable

_DELIMITERS = "\t;,|"  # on a tie, the one that is rarest in prose
_ONE_COLUMN = "\x01"  # a delimiter that no text file holds
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_NAME = re.compile(r"([^\W\d][\w ./()#%-]{0,40})?")
_QUOTE_FIX = 'Put the whole cell in "quotes", and double each quote mark inside it.'


def read_delimited(text: str, origin: str, wanted: Set[str], *, plain: bool) -> DataTable:
    """Read a table, finding its delimiter and its header.

    Args:
        text: The file's content.
        origin: Its name, for an error.
        wanted: The folded names of the columns that the task uses.
        plain: Whether it is a .txt file, which is one input a line unless it clearly has a header.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    delimiters = _DELIMITERS
    if declared := _SEP_LINE.match(text):
        text = text[declared.end() - 1 :]  # its line end stays, so that the line numbers do
        delimiters = declared[1]
    delimiter, spaced = _find_dialect(text, origin, delimiters, wanted, plain)

    if plain and delimiter == _ONE_COLUMN:
        lines = list(_parse(text, origin, delimiter, quoted=False))
        if lines and not lines[0].hits({*wanted, "input"}):
            lines.insert(0, Line(0, ["input"]))
    elif lines := _read_lines(text, origin, delimiter, spaced):
        lines = lines[find_header(lines, wanted) :]
    if not lines:
        return DataTable(origin, (), [], [])
    _check_widths(lines, origin, delimiter)
    table = to_table(lines, origin, "line")
    rows = _spreadsheet_rows(lines)
    return replace(table, numbers=[rows[number] for number in table.numbers])


def _spreadsheet_rows(lines: Sequence[Line]) -> dict[int, int]:
    """By line, the row that a spreadsheet shows. There, a cell of several lines counts once."""
    rows = {}
    extra_lines = 0
    for line in lines:
        rows[line.number] = line.number - extra_lines
        extra_lines += sum(cell.count("\n") for cell in line.cells)
    return rows


def _find_dialect(text: str, origin: str, delimiters: str, wanted: Set[str], plain: bool) -> tuple[str, bool]:
    """The delimiter whose header has most wanted names and best fits the rows, and if a space follows it."""
    whole = _sample(text, origin, _ONE_COLUMN)
    scores = {(_ONE_COLUMN, False): (max((line.hits(wanted) for line in whole), default=0), 0.0)}
    for delimiter in delimiters:
        if delimiter not in text or not (lines := _sample(text, origin, delimiter)):
            continue
        header, *body = lines[find_header(lines, wanted) :]
        if len(header.cells) == 1:
            continue
        spaced = all(cell.startswith(" ") for cell in header.cells[1:])
        as_wide = sum(len(line.cells) == len(header.cells) for line in body)
        fit = (1 + as_wide) / (1 + len(body))
        hits = header.hits(wanted)
        # Prose has commas too: a header below the first line, or in a .txt file, has to look the part.
        if not hits and (len(lines[0].cells) == 1 or plain):
            is_named = delimiter == "\t" or all(map(_NAME.fullmatch, header.cells))
            if not (body and is_named and fit > 0.5):
                continue
        scores[delimiter, spaced] = (hits, fit)
    return max(scores, key=scores.__getitem__)


def _sample(text: str, origin: str, delimiter: str) -> list[Line]:
    """The first rows, read leniently: faults are for the full reading to report."""
    lines: list[Line] = []
    with suppress(InputError):
        lines.extend(islice(_parse(text, origin, delimiter, strict=False), HEAD))
    return lines


def _read_lines(text: str, origin: str, delimiter: str, spaced: bool) -> list[Line]:
    """Most TSV files and typed lists know nothing of quoting, so there a quote mark may be just text."""
    if delimiter not in ("\t", _ONE_COLUMN) or '"' not in text:
        return list(_parse(text, origin, delimiter, spaced=spaced))
    bare = list(_parse(text, origin, delimiter, quoted=False))
    if delimiter == "\t":
        widths = [len(line.cells) for line in bare]
        titles = next((index for index, width in enumerate(widths) if width > 1), 0)
        lines_are_rows = len(set(widths[titles:])) == 1
    else:
        lines_are_rows = all(line.cells[0].count('"') % 2 == 0 for line in bare)
    try:
        quoted = list(_parse(text, origin, delimiter))
    except InputError:
        if not lines_are_rows:
            raise
        return bare
    swallowed_rows = any("\n" in cell for line in quoted for cell in line.cells)
    return bare if lines_are_rows and swallowed_rows else quoted


def _parse(
    text: str, origin: str, delimiter: str, *, quoted: bool = True, spaced: bool = False, strict: bool = True
) -> Iterator[Line]:
    """The rows that are not blank, each with the line on which it starts."""
    reader = csv.reader(
        _physical_lines(text, origin),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=strict,
    )
    number = 1
    rows = 0
    cells = 0
    try:
        for row in reader:
            cells += len(row) or 1
            check_limit(cells, MAX_CELLS, origin, "cells")
            if not (line := Line(number, row)).is_blank():
                rows += 1
                check_limit(rows - HEAD, MAX_ROWS, origin, "rows")
                yield line
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{origin}, line {number}: a quote mark opens a cell but does not close it. {_QUOTE_FIX}"
        ) from None


def _physical_lines(text: str, origin: str) -> Iterator[str]:
    for match in re.finditer(r".*\n|.+", text):  # StringIO would hold a copy at four bytes a character
        if len(line := match[0]) > MAX_ROW_CHARS:
            number = text.count("\n", 0, match.start()) + 1
            check_row_length(len(line), f"{origin}, line {number}")
        yield line


def _check_widths(lines: Sequence[Line], origin: str, delimiter: str) -> None:
    """A cell too many means that the others have shifted, even if the last is empty."""
    header, *body = lines
    named = header.filled()[-1] + 1
    widths = Counter(len(line.cells) for line in body)
    usual = max(widths, key=lambda width: (widths[width], -width), default=0)  # all may end in a delimiter
    for line in body:
        split_prose = any(cell.startswith(" ") for cell in line.cells[1:named])
        allowed = len(header.cells) if split_prose else max(len(header.cells), usual)
        if len(line.cells) > allowed or any(map(str.strip, line.cells[named:])):
            raise InputError(
                f"{origin}, line {line.number} has {len(line.cells)} cells, but the header on line "
                f'{header.number} names {named}. Put "quotes" around a cell that holds {delimiter!r}, '
                "or name the extra column."
            )
