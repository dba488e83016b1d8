"""Langfuse's traces, observations and scores, from its export button, its API or its blob storage."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from burnish.data.tables.exports.trace import Assessment, Json, Span, Trace, decoded
from burnish.data.tables.table import column_key

# The export button gives each score a column, which holds a list. So do these.
_NOT_SCORES = (
    "input",
    "output",
    "metadata",
    "tags",
    "tracetags",
    "observations",
    "scores",
    "toolcalls",
    "toolcallnames",
)


def matches(keys: Set[str]) -> bool:
    has_observations = keys >= {"traceid", "starttime", "type"}
    has_traces = keys >= {"timestamp", "sessionid"} and bool(keys & {"bookmarked", "htmlpath"})
    return keys >= {"id", "input", "output"} and (has_observations or has_traces)


def read(records: Sequence[Json]) -> Iterator[Trace]:
    traces: dict[str, Trace] = {}
    for record in records:
        _add(traces, record)
    yield from traces.values()


def _add(traces: dict[str, Trace], record: Json) -> None:
    """Add a trace, an observation or a score. Their fields are spelt in camel case or with underscores."""
    cells = {name: decoded(value) for name, value in record.items()}
    fields = {column_key(name): value for name, value in cells.items() if value not in ("", None)}
    trace_id = fields.get("traceid", fields["id"])
    trace = traces.setdefault(trace_id, Trace(trace_id))
    trace.session = trace.session or fields.get("sessionid")
    if "datatype" in fields:
        trace.assessments.append(_score(fields))
        return

    span = Span(fields["id"], str(fields.get("starttime", "")), fields.get("input"), fields.get("output"))
    is_observation = "traceid" in fields
    if fields.get("type") == "GENERATION":
        trace.spans.append(span)
    if not is_observation or not (trace.root or "parentobservationid" in fields):
        trace.root = span
    trace.assessments += _attached(cells, span.id if is_observation and span is not trace.root else None)
    for inner in (*fields.get("observations", ()), *fields.get("scores", ())):
        if isinstance(inner, dict):  # in a list of traces, these are only ids
            _add(traces, {"traceId": trace_id} | inner)


def _score(fields: Json) -> Assessment:
    value: Any = fields.get("value")
    if fields["datatype"] not in ("NUMERIC", "BOOLEAN"):
        value = fields.get("stringvalue", value)
    elif isinstance(value, str):  # as every cell of a table is
        value = {"true": 1, "false": 0}.get(value.lower()) if value.isalpha() else float(value)
    comment = fields.get("comment")
    return Assessment(fields["name"], value, comment and str(comment), fields.get("observationid"))


def _attached(cells: Json, span: str | None) -> Iterator[Assessment]:
    for name, cell in cells.items():
        if column_key(name) == "comments":
            texts = [each["content"] for each in cell] if isinstance(cell, list) else [cell]
            yield from (Assessment(comment=text, span=span) for text in texts)
        elif isinstance(cell, list) and column_key(name) not in _NOT_SCORES:
            values = [value for value in cell if not isinstance(value, dict | list)]
            yield from (Assessment(name, value, span=span) for value in values)
