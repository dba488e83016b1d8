"""Exports of traces and chats, in the layouts that their tools write."""

import csv
import json

import pytest
from recording import evaluated, refusal, write, write_lines

from burnish.core.messages import as_dicts
from burnish.run.choose import choose_task
from burnish.task.settings import Settings

SYSTEM = {"role": "system", "content": "Help."}
ASKED = {"role": "user", "content": "Where is order 7?"}
CALL = {"id": "c1", "type": "function", "function": {"name": "order", "arguments": '{"id": 7}'}}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}
FOUND = {"role": "tool", "tool_call_id": "c1", "content": "Monday"}
SAID = {"role": "assistant", "content": "It ships on Monday."}
MESSAGES = [SYSTEM, ASKED, CALLED, FOUND]
MARKS = {"rating": "helpful", "feedback": "comments"}


def rows_of(data, prompt=None, **settings):
    return choose_task(Settings(prompt=prompt, data=data, **settings)).rows


def assert_is_the_order(data):
    [row] = rows_of(data, **MARKS)
    assert (as_dicts(row.history), row.input, as_dicts(row.tool_turns)) == (
        [SYSTEM],
        ASKED["content"],
        [CALLED, FOUND],
    )
    assert (row.logged_reply, row.target) == (SAID["content"], None)
    assert (row.rating, row.comment) == (0, "No link.")


def write_table(records, encode=json.dumps):
    with open("export.csv", "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        writer = csv.DictWriter(file, dict.fromkeys(key for record in records for key in record))
        writer.writeheader()
        writer.writerows({key: encode(value) for key, value in record.items()} for record in records)
    return "export.csv"


def typed(value):
    match value:
        case dict():
            return {"kvlistValue": {"values": pairs(value)}}
        case list():
            return {"arrayValue": {"values": [typed(item) for item in value]}}
        case int():
            return {"intValue": str(value)}
    return {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def span(name, attributes, start=2, **more):
    ids = {"traceId": "t", "spanId": name, "parentSpanId": "root"}
    return ids | {"startTimeUnixNano": str(start), "attributes": pairs(attributes)} | more


def log(name, attributes=None, body=None, about="call"):
    record = {"traceId": "t", "spanId": about, "eventName": name, "attributes": pairs(attributes or {})}
    return record | {"body": typed(body) if body else {}}


def evaluation(value, **more):
    said = {"name": "helpful", "score.value": value, "explanation": "No link."}
    return log(
        "gen_ai.evaluation.result", {f"gen_ai.evaluation.{key}": each for key, each in said.items()}, **more
    )


def otlp(spans, logs=()):
    return [
        {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]},
        {"resourceLogs": [{"scopeLogs": [{"logRecords": list(logs)}]}]},
    ]


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


IN_PARTS = {
    "gen_ai.system_instructions": [{"type": "text", "content": "Help."}],
    "gen_ai.input.messages": [
        text(**ASKED),
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", "name": "order", "arguments": {"id": 7}}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Monday"}]},
    ],
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, *text(**SAID)["parts"]]}
    ],
}
AS_JSON = {key: json.dumps(value) for key, value in IN_PARTS.items()}
NUMBERED = {
    f"gen_ai.{key}": value
    for key, value in {
        "prompt.0.role": "system",
        "prompt.0.content": "Help.",
        "prompt.10.role": "tool",
        "prompt.10.tool_call_id": "c1",
        "prompt.10.content": "Monday",
        "prompt.1.role": "user",
        "prompt.1.content": json.dumps([{"type": "text", "text": ASKED["content"]}]),
        "prompt.2.role": "assistant",
        "prompt.2.tool_calls.0.id": "c1",
        "prompt.2.tool_calls.0.name": "order",
        "prompt.2.tool_calls.0.arguments": '{"id": 7}',
        "completion.0.content": SAID["content"],
    }.items()
}
EVENTS = [
    log("gen_ai.system.message", body={"content": "Help."}),
    log("gen_ai.user.message", body={"content": ASKED["content"]}),
    log("gen_ai.assistant.message", body={"tool_calls": [CALL]}),
    log("gen_ai.tool.message", body={"id": "c1", "content": "Monday"}),
    log("gen_ai.choice", body={"index": 0, "message": SAID}),
]
SPAN_EVENTS = [
    {"name": "gen_ai.content.prompt", "attributes": pairs({"gen_ai.prompt": json.dumps(MESSAGES)})},
    {"name": "gen_ai.content.completion", "attributes": pairs({"gen_ai.completion": json.dumps([SAID])})},
]
EARLIER = span("first", {"gen_ai.input.messages": [text("user", "Classify.")]}, start=1)


@pytest.mark.parametrize(
    ("call", "logs"),
    [
        (span("call", AS_JSON), []),
        (span("call", {}), [log("gen_ai.client.inference.operation.details", IN_PARTS)]),
        (span("call", {}), EVENTS),
        (span("call", {}, events=SPAN_EVENTS), []),
        (span("call", NUMBERED), []),
    ],
    ids=["attributes", "one event", "an event a message", "span events", "numbered"],
)
def test_each_form_of_opentelemetry_gives_the_same_row(call, logs):
    spans, logs = otlp([call, EARLIER, call], [*logs, evaluation(0, about="root")])
    assert_is_the_order(write_lines([spans, logs]))
    assert_is_the_order(write("traces.json", json.dumps(spans | logs, indent=1)))


def test_a_call_with_a_score_of_its_own_is_a_row_of_its_own():
    data = write_lines(otlp([span("call", AS_JSON), EARLIER], [evaluation(1, about="first"), evaluation(0)]))
    assert [(row.input, row.rating) for row in rows_of(data, **MARKS)] == [
        ("Classify.", 1),
        (ASKED["content"], 0),
    ]


def test_an_exports_comments_are_withheld_without_being_named():
    [row] = rows_of(write_lines(otlp([span("call", AS_JSON)], [evaluation(0)])))
    assert row.comment == "No link." and "No link." not in str(row.fields)


def test_a_logged_reply_is_the_target_only_if_it_is_named():
    data = write_lines(otlp([span("call", AS_JSON)]))
    assert rows_of(data)[0].target is None
    assert rows_of(data, target="logged_reply")[0].target == SAID["content"]


@pytest.mark.parametrize(
    ("records", "said"),
    [
        (otlp([span("call", {"gen_ai.request.model": "m"})]), "CAPTURE_MESSAGE_CONTENT"),
        (otlp([{"name": "no ids"}]), "is not laid out as one"),
        ([{"info": {}, "data": {}}], "export of MLflow traces"),
    ],
)
def test_an_export_that_cannot_be_used_is_refused(records, said):
    assert said in refusal(None, write_lines(records))


def mlflow_span(kind, sent, received, start, parent="AAAAAAAAAAE="):
    attributes = {"mlflow.spanType": kind, "mlflow.spanInputs": sent, "mlflow.spanOutputs": received}
    return {
        "span_id": f"AAAAAAAAA{start}A=",
        "parent_span_id": parent,
        "start_time_unix_nano": start,
        "attributes": {key: json.dumps(value) for key, value in attributes.items()},
    }


def mlflow_trace(sent, received, *more):
    assessments = [
        {"assessment_name": "helpful", "feedback": {"value": True}, "rationale": "Fine.", "valid": False},
        {"assessment_name": "helpful", "feedback": {"value": False}, "rationale": "No link.", "valid": True},
        *more,
    ]
    spans = [
        mlflow_span("UNKNOWN", {"question": ASKED["content"]}, SAID["content"], 1, parent=None),
        mlflow_span("CHAT_MODEL", sent, received, 2),
        mlflow_span("CHAT_MODEL", {"messages": [{"role": "user", "content": "A title?"}]}, "Order 7", 3),
    ]
    return {"info": {"trace_id": "tr-1", "assessments": assessments}, "data": {"spans": spans}}


CHAT = {"messages": MESSAGES}, {"choices": [{"message": SAID | {"refusal": None}}]}
RESPONSES = (
    {
        "instructions": "Help.",
        "input": [
            ASKED,
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "id": "f1", "call_id": "c1", **CALL["function"]},
            {"type": "function_call_output", "call_id": "c1", "output": "Monday"},
        ],
    },
    {
        "object": "response",
        "output": [
            {"type": "reasoning", "summary": []},
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": SAID["content"]}],
            },
        ],
    },
)
LANGCHAIN = (
    [
        [
            {"type": "system", "content": "Help."},
            {"type": "human", "content": ASKED["content"]},
            {"type": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "order", "args": {"id": 7}}]},
            {"type": "tool", "tool_call_id": "c1", "content": "Monday"},
        ]
    ],
    {"generations": [[{"message": {"type": "ai", "content": SAID["content"]}}]]},
)


@pytest.mark.parametrize("call", [CHAT, RESPONSES, LANGCHAIN], ids=["chat", "responses", "langchain"])
def test_mlflows_traces_give_the_call_that_answered(call):
    assert_is_the_order(write_lines([mlflow_trace(*call)]))


def test_mlflows_table_gives_the_applications_inputs_and_the_expectations():
    trace = mlflow_trace(*CHAT, {"assessment_name": "expected_response", "expectation": {"value": "Monday"}})
    data = write_table([{"trace": json.dumps(trace), "request": {}, "response": "", "spans": []}], str)
    result, requests = evaluated("Q: {question}", data, "Monday", metric="exact")
    assert (result.score, requests) == (1, [[("user", "Q: Where is order 7?")]])


TRACE = {
    "id": "t",
    "timestamp": "2026-01-02T03:04:05Z",
    "sessionId": None,
    "bookmarked": False,
    "tags": ["a"],
}
GENERATION = {"id": "g", "traceId": "t", "type": "GENERATION", "startTime": "2026-01-02T03:04:06Z"}
GENERATION |= {"input": json.dumps(MESSAGES), "output": json.dumps(SAID)}
SCORE = {
    "id": "s",
    "traceId": "t",
    "name": "helpful",
    "dataType": "BOOLEAN",
    "value": 0,
    "comment": "No link.",
}
FROM_THE_BUTTON = {"helpful": [0], "other": None, "comments": [{"content": "No link."}]}
A_TOOL = {"role": "tool", "content": {"type": "function", "function": {"name": "order"}}}


@pytest.mark.parametrize(
    "records",
    [
        [TRACE | {"input": {"messages": MESSAGES}, "output": SAID["content"]} | FROM_THE_BUTTON],
        [GENERATION | {"parentObservationId": "r", "input": [*MESSAGES, A_TOOL]} | FROM_THE_BUTTON],
        [TRACE | {"input": "Hi", "output": "Bye", "observations": [GENERATION], "scores": [SCORE]}],
        [
            {"trace_id" if key == "traceId" else key: value for key, value in each.items()}
            for each in (GENERATION, SCORE)
        ],
    ],
    ids=["traces", "observations", "one with its details", "blob storage"],
)
def test_langfuses_layouts_give_the_same_row(records):
    assert_is_the_order(write_lines(records))
    assert_is_the_order(write("page.json", json.dumps({"data": records, "meta": {"page": 1}})))
    assert_is_the_order(write_table(records))


def test_a_task_that_names_an_exports_own_columns_gets_them():
    [row] = rows_of([TRACE | {"input": "Hi", "output": "Bye"}], "{input}", target="output")
    assert (row.input, row.target) == ("Hi", "Bye")


def test_a_log_of_single_messages_gives_each_last_or_rated_reply():
    lines = [
        ("a", 4, "assistant", "Goodbye.", ""),
        ("a", 3, "user", "Bye", ""),
        ("b", 4, "Bot", "Two.", "up"),
        ("b", 3, "Human", "Again?", ""),
        ("b", 2, "Bot", "One.", ""),
        ("b", 1, "Human", "Count.", ""),
        ("a", 2, "assistant", "What?", "down"),
        ("a", 1, "user", "Hi", ""),
    ]
    names = ("chat_id", "created_at", "role", "text", "thumbs")
    data = [dict(zip(names, (chat, f"2026-01-02 10:0{at}", *rest), strict=True)) for chat, at, *rest in lines]
    assert [
        (row.number, len(row.history), row.input, row.logged_reply, row.rating)
        for row in rows_of(data, rating="thumbs")
    ] == [
        (1, 2, "Bye", "Goodbye.", None),
        (3, 2, "Again?", "Two.", 1),
        (7, 0, "Hi", "What?", 0),
    ]
    assert len(rows_of(data, "Whose is this? {text}", target="role")) == len(lines)
    assert "row 9: 'Agent' is not a role" in refusal(None, [*data, data[0] | {"role": "Agent"}])
