"""OTLP's JSON, with spans and logs that follow OpenTelemetry's conventions for generative AI.

Those have had three forms: messages in two attributes, an event for each message, and attributes that are
numbered, as in `gen_ai.prompt.0.content`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from burnish.data.tables.cells import JsonNumber
from burnish.data.tables.exports.trace import Assessment, Json, Span, Trace, decoded

_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_EVALUATION = "gen_ai.evaluation.result"
_NOT_CHAT = ("embeddings", "execute_tool", "retrieval")


@dataclass
class _Operation:
    """All that is known of one span, from the span itself and from the logs that name it."""

    start: int = 0
    is_root: bool = False
    attributes: Json = field(default_factory=dict)
    sent: list[Json] = field(default_factory=list)  # messages that came as events
    received: list[Json] = field(default_factory=list)


def matches(keys: Set[str]) -> bool:
    return bool(keys & {"resourcespans", "resourcelogs", "scopespans", "scopelogs"})


def read(documents: Sequence[Json]) -> Iterator[Trace]:
    # A collector that retries may write a span twice.
    spans = {(span["traceId"], span["spanId"]): span for span in _records(documents, "Spans", "spans")}
    events = [event | _ids(span) for span in spans.values() for event in span.get("events") or ()]
    events += _records(documents, "Logs", "logRecords")

    operations: dict[str, dict[str, _Operation]] = defaultdict(lambda: defaultdict(_Operation))
    for (trace_id, span_id), span in spans.items():
        start = int(span.get("startTimeUnixNano", 0))
        operations[trace_id][span_id] = _Operation(start, not span.get("parentSpanId"), _attributes(span))
    evaluations = []
    for place, event in enumerate(events):
        attributes = _attributes(event)
        name = event.get("eventName") or attributes.get("event.name") or event.get("name") or ""
        if name == _EVALUATION:
            evaluations.append((event, attributes))
        elif name.startswith("gen_ai."):
            operation = operations[event.get("traceId") or f"log {place + 1}"][event.get("spanId", "")]
            _add_event(operation, name, attributes, _value(event.get("body") or {}))

    traces = {trace_id: _trace(trace_id, its) for trace_id, its in operations.items()}
    by_response = {
        operation.attributes["gen_ai.response.id"]: {"traceId": trace_id, "spanId": span_id}
        for trace_id, its in operations.items()
        for span_id, operation in its.items()
        if "gen_ai.response.id" in operation.attributes
    }
    for event, attributes in evaluations:
        about = by_response.get(attributes.get("gen_ai.response.id"), event)
        if trace := traces.get(about.get("traceId", "")):
            is_a_call = any(span.id == about.get("spanId") for span in trace.spans)
            trace.assessments.append(_assessment(attributes, about["spanId"] if is_a_call else None))
    yield from traces.values()


def _records(documents: Sequence[Json], signal: str, key: str) -> Iterator[Json]:
    for document in documents:
        for resource in decoded(document.get(f"resource{signal}")) or [document]:
            for scope in decoded(resource.get(f"scope{signal}")) or ():
                yield from scope.get(key) or ()


def _ids(span: Json) -> Json:
    return {"traceId": span["traceId"], "spanId": span["spanId"]}


def _add_event(operation: _Operation, name: str, attributes: Json, body: Any) -> None:
    content = decoded(body or attributes.get("gen_ai.event.content")) or attributes
    if speaker := _MESSAGE_EVENT.fullmatch(name):
        message = {key: content[key] for key in ("content", "tool_calls") if key in content}
        if speaker[1] == "tool":
            message["tool_call_id"] = content.get("id", "")
        if message.keys() & {"content", "tool_calls"}:
            operation.sent.append({"role": speaker[1], **message})
    elif name == "gen_ai.choice":
        message = decoded(content.get("message") or {})
        operation.received.append(
            {"role": "assistant"} | (message if isinstance(message, dict) else {"content": message})
        )
    else:
        operation.attributes |= attributes


def _trace(trace_id: str, operations: dict[str, _Operation]) -> Trace:
    trace = Trace(trace_id)
    for span_id, operation in operations.items():
        attributes = operation.attributes
        trace.session = (
            trace.session or attributes.get("gen_ai.conversation.id") or attributes.get("session.id")
        )
        messages = _messages(attributes, "input", "prompt") or operation.sent
        if not messages or attributes.get("gen_ai.operation.name") in _NOT_CHAT:
            continue
        request = {
            "messages": messages,
            "system": decoded(attributes.get("gen_ai.system_instructions")),
            "tools": decoded(attributes.get("gen_ai.tool.definitions")),
        }
        replies = _messages(attributes, "output", "completion") or operation.received
        span = Span(span_id, operation.start, request, replies or None)
        trace.spans.append(span)
        if operation.is_root:
            trace.root = span
    return trace


def _messages(attributes: Json, side: str, older_name: str) -> Any:
    whole = decoded(attributes.get(f"gen_ai.{side}.messages") or attributes.get(f"gen_ai.{older_name}"))
    usual_role = "user" if side == "input" else "assistant"
    if isinstance(whole, str):
        return [{"role": usual_role, "content": whole}]
    if whole:
        return whole
    messages = []
    for fields in _numbered(attributes, f"gen_ai.{older_name}"):
        message = {"role": usual_role} | {
            key: fields[key] for key in ("role", "content", "tool_call_id") if key in fields
        }
        match decoded(message.get("content")):
            case [{"type": "text" | "tool_use" | "tool_result" | "image_url"}, *_] as parts:
                message["content"] = parts
        if calls := _numbered(fields, "tool_calls"):
            message["tool_calls"] = calls
        messages.append(message)
    return messages


def _numbered(attributes: Json, prefix: str) -> list[Json]:
    """The list that attributes such as `PREFIX.0.role` spell out."""
    items: dict[int, Json] = defaultdict(dict)
    for key, value in attributes.items():
        if match := re.fullmatch(rf"{re.escape(prefix)}\.(\d+)\.(.+)", key):
            items[int(match[1])][match[2]] = value
    return [items[place] for place in sorted(items)]


def _assessment(attributes: Json, span: str | None) -> Assessment:
    value = attributes.get("gen_ai.evaluation.score.value", attributes.get("gen_ai.evaluation.score.label"))
    name = attributes.get("gen_ai.evaluation.name", "")
    return Assessment(name, value, attributes.get("gen_ai.evaluation.explanation"), span)


def _attributes(record: Json) -> Json:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in record.get("attributes") or ()}


def _value(typed: Json) -> Any:
    """A plain value from one such as `{"stringValue": "a"}`."""
    match typed:
        case {"kvlistValue": pairs}:
            return _attributes({"attributes": pairs.get("values")})
        case {"arrayValue": items}:
            return [_value(item) for item in items.get("values") or ()]
        case {"intValue": number}:  # which is written as a string
            return JsonNumber(int(number))
    return next(iter(typed.values()), None)
