"""JSON and JSON Lines. Either is read under either suffix, since the two are often mixed up."""

import json
import re
from collections.abc import Iterator

from burnish.core.errors import InputError
from burnish.data.limits import MAX_CELLS, MAX_NESTING, MAX_ROWS, check_limit, check_nesting
from burnish.data.tables.cells import JsonNumber
from burnish.data.tables.exports import read_otlp
from burnish.data.tables.objects import read_items, read_object
from burnish.data.tables.table import DataTable

_VALUE_START = re.compile(r"[^\s,\ufeff]")


def read_json(text: str, origin: str, *, one_per_line: bool) -> DataTable:
    """Read a table.

    Args:
        text: The file's content.
        origin: Its name, for an error.
        one_per_line: Whether its suffix says JSON Lines, so that a single object is a single row.
    """
    # The parser cannot be stopped midway, so bound what it could build.
    check_limit(sum(map(text.count, ",[{")), MAX_CELLS, origin, "commas and brackets")
    found = list(_values(text, origin))
    if traces := read_otlp([value for _, value in found], origin):
        return traces
    if len(found) == 1:
        value = found[0][1]
        is_flat = isinstance(value, dict) and not any(isinstance(v, list | dict) for v in value.values())
        if isinstance(value, list) or (isinstance(value, dict) and not one_per_line and not is_flat):
            return read_object(value, origin)
    return read_items((value for _, value in found), origin, [line for line, _ in found], "line")


def _values(text: str, origin: str) -> Iterator[tuple[int, object]]:
    """Each top-level value, with the line on which it starts."""
    line = 1
    start = 0
    end = 0
    count = 0

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        value: dict[str, object] = {}
        for key, item in pairs:
            if key in value:
                raise InputError(f"{origin}, from line {line}: an object has {key!r} twice. Keep one.")
            value[key] = item
        return value

    decoder = json.JSONDecoder(
        object_pairs_hook=without_repeats, parse_int=JsonNumber, parse_float=JsonNumber, strict=False
    )
    while match := _VALUE_START.search(text, end):
        line += text.count("\n", start, match.start())
        start = match.start()
        count += 1
        check_limit(count, MAX_ROWS, origin, "rows")
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # In JSON Lines, a row that is cut short shows only on the next line.
            place = line if count > 1 else error.lineno
            raise InputError(
                f"{origin}, line {place} is not valid JSON ({error.msg.removesuffix(' at')}). "
                "Use double quotes, close every bracket, and remove comments and trailing commas."
            ) from None
        except RecursionError:
            check_nesting(MAX_NESTING + 1, f"{origin}, line {line}")
        yield line, value
