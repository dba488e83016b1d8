"""Rows from any source, with every cell as the text that was typed."""

import os
import re
from collections.abc import Collection, Set
from pathlib import Path

from burnish.core.errors import InputError
from burnish.data.files import decode, expand_user, read_bytes, unfenced
from burnish.data.tables.csv_out import write_csv
from burnish.data.tables.delimited import read_delimited
from burnish.data.tables.exports import unpack
from burnish.data.tables.json_rows import read_json
from burnish.data.tables.objects import read_object, read_parquet
from burnish.data.tables.table import DataTable, column_key
from burnish.data.tables.workbook import read_workbook

__all__ = ["DataTable", "column_key", "read_table", "write_csv"]

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_JSON_LINES = (".jsonl", ".ndjson")


def read_table(source: object, *, sheet: str | None = None, expected: Collection[str] = ()) -> DataTable:
    """Read a path, a list of dicts or strings, a dict of columns or a data frame. It has at least one row.

    Args:
        source: The rows, or their file.
        sheet: The one to read, in a workbook.
        expected: The column names hoped for. They help to find the sheet, header, delimiter and layout.
    """
    wanted = {column_key(name) for name in expected}
    if isinstance(source, str | os.PathLike):
        table = _read_file(expand_user(source), sheet, wanted)
    else:
        _refuse_sheet(sheet, "the data")
        table = read_object(source, "the data")
    if not table.records:
        raise InputError(f"There are no rows in {table.origin}. It needs column names and at least one row.")
    return unpack(table, wanted)


def _read_file(path: Path, sheet: str | None, wanted: Set[str]) -> DataTable:
    """Content counts before the suffix, because exports are often misnamed."""
    data = read_bytes(path)
    origin = path.name
    suffix = path.suffix.lower()
    if data.startswith(_WORKBOOK_MAGIC):
        return read_workbook(data, origin, sheet, wanted)
    _refuse_sheet(sheet, origin)
    if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return read_parquet(data, origin)
    text = unfenced(decode(data, origin))
    del data
    if suffix in (".json", *_JSON_LINES) or _JSON_START.match(text):
        return read_json(text, origin, one_per_line=suffix in _JSON_LINES)
    if suffix in (".yaml", ".yml", ".xml", ".html") or re.match(r"(?i)\s*<(!doctype|html|\?xml|table)", text):
        raise InputError(f"{origin} is YAML, XML or a web page, not a table. Save the rows as CSV or JSON.")
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{origin} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    return read_delimited(text, origin, wanted, plain=suffix == ".txt")


def _refuse_sheet(sheet: str | None, origin: str) -> None:
    if sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {origin} is not one. Leave it out.")
