"""MLflow's traces: each as its own JSON, or the table that `mlflow.search_traces` gives."""

import base64
from collections.abc import Iterator, Sequence, Set
from typing import Any

from burnish.data.tables.exports.trace import Assessment, Json, Span, Trace, decoded
from burnish.data.tables.table import column_key

_MODEL_CALLS = ("CHAT_MODEL", "LLM")


def matches(keys: Set[str]) -> bool:
    return keys == {"info", "data"} or keys >= {"trace", "request", "response", "spans"}


def read(records: Sequence[Json]) -> Iterator[Trace]:
    for record in records:
        cells = {column_key(name): cell for name, cell in record.items()}
        whole = decoded(cells.get("trace", cells))
        yield _trace(decoded(whole["info"]), decoded(whole["data"]) or {})


def _trace(info: Json, data: Json) -> Trace:
    session = (info.get("trace_metadata") or {}).get("mlflow.trace.session")
    trace = Trace(info.get("trace_id") or info["request_id"], session)
    for written in data.get("spans") or ():
        attributes = written["attributes"]
        sent, received = (decoded(attributes.get(f"mlflow.span{side}")) for side in ("Inputs", "Outputs"))
        start = written.get("start_time_unix_nano") or written.get("start_time") or 0
        span = Span(_span_id(written), int(start), sent, received)
        if not (written.get("parent_span_id") or written.get("parent_id")):
            trace.root = span
        if decoded(attributes.get("mlflow.spanType")) in _MODEL_CALLS:
            trace.spans.append(span)
    for each in info.get("assessments") or ():
        if each.get("valid") is False:  # a later one has overridden it
            continue
        name = each["assessment_name"]
        if "expectation" in each:
            trace.expectations[name] = _value(each["expectation"])
        else:
            value = _value(each.get("feedback") or {})
            trace.assessments.append(Assessment(name, value, each.get("rationale"), each.get("span_id")))
    return trace


def _span_id(span: Json) -> str:
    """In hexadecimal, as an assessment gives it."""
    return base64.b64decode(span["span_id"]).hex() if "span_id" in span else ""


def _value(held: Json) -> Any:
    if "value" in held:
        return held["value"]
    return decoded(held.get("serialized_value", {}).get("value"))
