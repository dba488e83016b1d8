"""Exports of traces and chats, turned into tables that have one request and its reply in each row."""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.data.tables.exports import chat_lines, langfuse, mlflow, otel
from burnish.data.tables.exports.trace import Json, Trace, decoded, rows_of
from burnish.data.tables.objects import read_items
from burnish.data.tables.table import DataTable, column_key


class _Layout(NamedTuple):
    name: str
    matches: Callable[[Set[str]], bool]  # given the columns' folded names
    read: Callable[[Sequence[Json]], Iterable[Trace]]
    if_empty: str


_OTEL = _Layout(
    "OpenTelemetry",
    otel.matches,
    otel.read,
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export the logs as well as the spans.",
)
_LAYOUTS = (
    _OTEL,
    _Layout("MLflow", mlflow.matches, mlflow.read, "Export the traces with their spans."),
    _Layout("Langfuse", langfuse.matches, langfuse.read, "Export them with their input and output."),
)


def unpack(table: DataTable, wanted: Set[str]) -> DataTable:
    """An export's rows. Any other table stays as it is.

    Args:
        table: As it was read.
        wanted: The folded names that the task uses. A task that is written for an export's own columns
            gets those.
    """
    keys = set(map(column_key, table.columns))
    layout = next((each for each in _LAYOUTS if each.matches(keys)), None)
    if layout is None:
        return chat_lines.read(table, wanted) or table
    unpacked = _read(layout, table.records, table.origin)
    scores = {name for record in unpacked.records for name in decoded(record.get("scores") or "{}")}
    lost = keys - {column_key(name) for name in (*unpacked.columns, *scores)}
    return table if wanted & lost else unpacked


def read_otlp(documents: Sequence[object], origin: str) -> DataTable | None:
    """The rows in JSON values, if they are OTLP's. One such value may be far too long to be a cell."""
    objects = [each for each in documents if isinstance(each, dict)]
    if objects and otel.matches(set(map(column_key, objects[0]))):
        return _read(_OTEL, objects, origin)
    return None


def _read(layout: _Layout, records: Sequence[Json], origin: str) -> DataTable:
    try:
        rows = rows_of(list(layout.read(records)))
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{origin} looks like an export of {layout.name} traces, but is not laid out as one "
            f"({error!r:.100}). Export it again."
        ) from None
    if not rows:
        raise InputError(f"The {layout.name} traces in {origin} hold no messages. {layout.if_empty}")
    return read_items(rows, origin)
