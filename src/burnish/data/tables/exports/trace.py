"""A trace, whichever tool exported it, and the rows that it gives."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from burnish.data.tables.cells import JsonNumber
from burnish.data.tables.exports.payloads import reply_in, request_in

Json = dict[str, Any]
_ALWAYS = ("logged_reply", "comments")  # other columns are left out where they would be empty
_MOST_ENCODINGS = 3  # of one value; a CSV export quotes a string that already holds JSON


class Assessment(NamedTuple):
    """A score, a comment, or a score with its comment."""

    name: str = ""
    value: object = None
    comment: str | None = None
    span: str | None = None  # the id of the span that it is about, if not the whole trace


class Span(NamedTuple):
    id: str
    start: int | str  # for the order
    input: Any
    output: Any


@dataclass
class Trace:
    id: str
    session: str | None = None
    root: Span | None = None  # what the application took and gave
    spans: list[Span] = field(default_factory=list)  # those that may be calls to a model
    assessments: list[Assessment] = field(default_factory=list)
    expectations: Json = field(default_factory=dict)


def decoded(value: Any) -> Any:
    """The value that a string holds as JSON. Anything else stays as it is."""
    for _ in range(_MOST_ENCODINGS):
        if not isinstance(value, str) or not (value == "null" or value.lstrip().startswith(("{", "[", '"'))):
            break
        try:
            value = json.loads(value, strict=False)
        except ValueError:
            break
    return value


def rows_of(traces: Sequence[Trace]) -> list[Json]:
    """Where the export has calls to a model, a trace without one is a failure or some other job's."""
    rows = [row for trace in traces for row in _rows(trace)]
    return [row for row in rows if "messages" in row] or rows


def _rows(trace: Trace) -> Iterator[Json]:
    """One for the call that gave the trace's answer, and one for each other call that was assessed itself."""
    root = trace.root or Span("", 0, None, None)
    calls = [span for span in sorted(trace.spans, key=lambda span: span.start) if request_in(span.input)]
    main = _answering(calls, root) if calls else root
    assessed = {each.span for each in trace.assessments}
    others = [call for call in calls if call is not main and call.id in assessed]
    for call in others:
        yield _row(trace, call, [each for each in trace.assessments if each.span == call.id], {})
    if main.input:
        about_main = (None, main.id, root.id)
        extras = {"expectations": trace.expectations}
        if not request_in(root.input):
            extras["inputs" if isinstance(root.input, dict) else "input"] = root.input
        yield _row(trace, main, [each for each in trace.assessments if each.span in about_main], extras)


def _answering(calls: Sequence[Span], root: Span) -> Span:
    """The last call whose reply the application gave back. A check or a title may have come after it."""
    given_back = reply_in(root.output)
    same = [call for call in calls if given_back and reply_in(call.output) == given_back]
    return (same or calls)[-1]


def _row(trace: Trace, call: Span, assessments: Sequence[Assessment], extras: Json) -> Json:
    comments = dict.fromkeys(each.comment.strip() for each in assessments if each.comment)
    row = {
        "trace_id": trace.id,
        "session_id": trace.session,
        **(request_in(call.input) or {}),
        **extras,
        "logged_reply": reply_in(call.output),
        "scores": _scores(assessments),
        "comments": "\n".join(comments),
    }
    return {name: value for name, value in row.items() if name in _ALWAYS or value not in (None, "", {}, [])}


def _scores(assessments: Iterable[Assessment]) -> Json:
    """By name. Several numbers give their mean, and several words the last."""
    given: dict[str, list[Any]] = {}
    for each in assessments:
        if each.name and each.value is not None:
            given.setdefault(each.name, []).append(each.value)
    scores = {}
    for name, values in given.items():
        are_numbers = all(isinstance(value, int | float | JsonNumber) for value in values)
        scores[name] = fmean(map(float, values)) if are_numbers else values[-1]
    return scores
