"""The metric tool-call."""

import json
import os
from pathlib import Path

import pytest

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.scoring.metrics.selection import make_metric
from burnish.task.descriptions import read_tools
from burnish.task.settings import Settings

BFCL = Path(os.environ.get("BURNISH_TEST_DATA", "/nonexistent"), "bfcl")
TOOLS = read_tools([{"name": "find"}, {"name": "book"}, {"name": "maps.route"}])
FIND_ROME = '[{"find": {"city": "Rome"}}]'
LOGGED = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"city": "Rome"}'}}
TWICE = '[{"find": {"city": "Rome"}}, {"find": {"city": "Oslo"}}]'


def metric_for(*targets, tools=TOOLS):
    rows = [Row(number, "Q?", target, {}) for number, target in enumerate(targets, 1)]
    return make_metric("tool-call", rows, rows, Settings(tools=tools)), rows


def score(target, output, tools=TOOLS):
    metric, rows = metric_for(target, *["book"] * (target in ("none", "[]") or " you" in target), tools=tools)
    return metric.grade(metric.expect(rows[0]), output)


@pytest.mark.parametrize(
    "target",
    [
        [{"find": {"city": "Rome"}}],
        {"find": {"city": "rome "}},
        {"name": "find", "args": {"city": "Rome"}},
        [LOGGED],
        {"role": "assistant", "content": "One moment.", "tool_calls": [LOGGED]},
        [{"type": "text", "text": "Yes."}, {"type": "tool_use", "name": "find", "input": {"city": "Rome"}}],
        [{"type": "function_call", "call_id": "1", **LOGGED["function"]}],
        {"role": "model", "parts": [{"functionCall": {"name": "find", "args": {"city": "Rome"}}}]},
        [{"find": {"city": {"$any": ["Roma", "Rome"]}, "limit": {"$any": [10, ""]}}}],
        [{"find": {"city": ["Roma", "Rome"], "limit": [10, ""]}}],
    ],
)
def test_a_call_is_read_in_every_layout(target):
    assert score(json.dumps(target), FIND_ROME).value == 1
    assert score(json.dumps(target), FIND_ROME.replace("Rome", "Oslo")).value == 0


@pytest.mark.parametrize(
    ("target", "output", "feedback"),
    [
        ("find", FIND_ROME, "Right."),
        ("find", TWICE, "Right."),
        ("maps.route", '[{"maps_route": {}}]', "Right."),
        ('["find", "book"]', '[{"book": {}}, {"find": {}}]', "Right."),
        ("book", FIND_ROME, "Expected book, but got find."),
        ("find", '[{"book": {}}, {"find": {}}]', "but got book + find."),
        ("find", "find", "but got a reply with no call."),
        ("find", '{"name": "find", "arguments": {}}', "but got a reply with no call."),
        ("none", "Hello.", "Right."),
        ("How can I help you?", "Hello.", "Right."),
        ("[]", FIND_ROME, "Expected no call, but got find."),
        ("none", '[{"find": {"city": }]', "not a JSON object"),
        ("none", '[{"find": "Rome"}]', "not a JSON object"),
        (TWICE, '[{"find": {"city": "Oslo"}}, {"find": {"city": "Rome"}}]', "Right."),
        (TWICE, FIND_ROME, "find should be called 2 times, and not 1"),
        (FIND_ROME, TWICE, "and not 2"),
        (FIND_ROME, '[{"find": {}}]', 'city is missing, and should be "Rome"'),
        (FIND_ROME, '[{"find": {"city": "Rome", "limit": 3}}]', "limit should be left out"),
        (FIND_ROME, '[{"find": {"city": "Rome", "limit": null}}]', "Right."),
        ('{"find": {"n": 5}}', '[{"find": {"n": 5.0}}]', "Right."),
        ('{"find": {"n": 5}}', '[{"find": {"n": "5"}}]', 'n should be 5, and not "5"'),
        ('{"find": {"n": 1}}', '[{"find": {"n": true}}]', "n should be 1"),
        ('{"find": {"n": "1.5"}}', '[{"find": {"n": "15"}}]', "n should be"),
        ('{"find": {"day": ["April 1, 2024"]}}', '[{"find": {"day": "april 1 2024"}}]', "Right."),
        ('{"find": {"at": [1, 2], "n": 1}}', '[{"find": {"at": [2, 1], "n": 1}}]', "at should be [1, 2]"),
        ('{"name": "find", "args": {"at": [1, 2]}}', '[{"find": {"at": 1}}]', "at should be [1, 2]"),
    ],
)
def test_the_feedback_says_what_is_wrong(target, output, feedback):
    scored = score(target, output)
    assert feedback in scored.feedback
    assert scored.value == (feedback == "Right.")


@pytest.mark.parametrize("output", ["find", '```json\n{"name": "find", "arguments": {}}\n```'])
def test_where_no_tools_are_sent_a_call_may_be_written_as_text(output):
    assert score("find", output, tools=None).value == 1


def test_tools_are_labels_and_arguments_are_criteria():
    metric, rows = metric_for(*[FIND_ROME, "book", "none"] * 2)
    assert [metric.label_of(row) for row in rows[:3]] == ["find", "book", "no call"]
    assert (metric.labels, metric.named_labels) == (("book", "find", "no call"), ())
    assert metric_for(*["find", "book", "none"] * 2)[0].named_labels == ("book", "find")
    scored = score(FIND_ROME, '[{"find": {"city": "Oslo"}}]')
    assert (scored.answer, dict(scored.criteria)) == ("find", {"choice of tool": 1, "argument find.city": 0})


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (None, "write `none`"),
        ("none", "No target calls a tool"),
        ("fnid", "Did you mean 'find'"),
        ("Find Tool", "not a tool call"),
        ('find(city="Rome", n=1, at=2)', "not a tool call"),
        ('[{"find": {"city": "New York City"', "not a tool call"),
        ('{"city": "Rome"}', "not a tool call"),
    ],
)
def test_a_target_that_cannot_be_used_is_refused(target, said):
    with pytest.raises(InputError, match=said):
        metric_for(target)


def accepted(value):
    """The values that BFCL accepts for one that it lists, with one choice changed at a time."""
    if isinstance(value, dict):
        choices = {key: listed if isinstance(listed, list) else [listed] for key, listed in value.items()}
        choices = {key: [each for one in listed for each in accepted(one)] for key, listed in choices.items()}
        first = {key: listed[0] for key, listed in choices.items()}
        varied = [first | {key: each} for key, listed in choices.items() for each in listed] or [{}]
        return [{key: each for key, each in one.items() if each != ""} for one in varied]
    if isinstance(value, list):
        return [[accepted(item)[pick] for item in value] for pick in (0, -1)]
    return [value]


@pytest.mark.skipif(not BFCL.is_dir(), reason="BURNISH_TEST_DATA has no folder bfcl")
def test_bfcl_is_scored_as_its_accepted_answers_say():
    questions, answers = (
        [json.loads(line) for line in (BFCL / f"simple_python{part}.jsonl").read_text().splitlines()]
        for part in ("", "_answers")
    )
    rows = [
        Row(number, "Q?", json.dumps(answer["ground_truth"]), {"function": json.dumps(question["function"])})
        for number, (question, answer) in enumerate(zip(questions, answers, strict=True))
    ]
    metric = make_metric("tool-call", rows, rows, Settings().model_copy(update={"tools": "function"}))
    right, wrong = [], []
    for row in rows:
        [[(name, listed)]] = (call.items() for call in json.loads(row.target))
        name = name.replace(".", "_")
        ways = accepted(listed)
        right += [(row, [{name: way}]) for way in ways]
        way = ways[0]
        mutants = [way | {"extra": 1}, *(way | {key: "zzz"} for key in listed)]
        mutants += [{k: v for k, v in way.items() if k != key} for key in way if "" not in listed[key]]
        mutants += [way | {key: value + 77} for key, value in way.items() if type(value) in (int, float)]
        wrong += [(row, [{name: mutant}]) for mutant in mutants]
        wrong += [(row, [{f"{name}2": way}]), (row, [{name: way}] * 2), (row, "No.")]
    for cases, value in ((right, 1), (wrong, 0)):
        scores = [(metric.grade(metric.expect(row), json.dumps(calls)), calls) for row, calls in cases]
        assert [each for each in scores if each[0].value != value] == []
    assert len(right) > len(rows) == 400
