"""Tool calls in the text of local models. tests/real runs one."""

import pytest

from burnish.core.messages import Message, ToolCall, ToolResult
from burnish.providers.local.tool_calls import find_syntax, split_calls

ROME = '{"name": "find", "arguments": {"city": "Rome"}}'
FIND = ("find", '{"city": "Rome"}')
HISTORY = (
    Message("assistant", ("Wait.", ToolCall("1", *FIND), ToolCall("2", *FIND))),
    Message("tool", (ToolResult("1", "Found."), ToolResult("2", "Again."))),
)


@pytest.mark.parametrize(
    ("written", "text", "count"),
    [
        (f"<tool_call>\n{ROME}\n</tool_call>", "", 1),
        (f"One moment.\n<tool_call>{ROME}</tool_call>\n<tool_call>{ROME}</tool_call>", "One moment.", 2),
        (f"<|tool_call|>[{ROME}, {ROME}]", "", 2),
        (f"<tool_call>[{ROME}]", "", 1),
        (f"[{ROME}]", "", 1),
        (f"{ROME}; {ROME}".replace("arguments", "parameters"), "", 2),
    ],
)
def test_calls_are_read_in_each_familys_style(written, text, count):
    said, calls = split_calls(written)
    assert (said, [(call.name, call.arguments) for call in calls]) == (text, [FIND] * count)
    assert len({call.id for call in calls}) == count


@pytest.mark.parametrize("written", ["", "12 [1]", '{"name": "Ada"}', f"Try {ROME}", '<tool_call>{"name": '])
def test_other_text_stays_text(written):
    assert split_calls(written) == (written, ())


@pytest.mark.parametrize("template", ["tools <|tool_call|>", "tools <tool_call>", "tools"])
def test_calls_that_a_template_would_drop_are_written_as_its_model_writes_them(template):
    syntax = find_syntax(template)
    called, *results = syntax.turns(HISTORY)
    assert called["content"].startswith(f"Wait.{syntax.start('find')}")
    assert len(split_calls(called["content"].removeprefix("Wait."))[1]) == 2
    assert [(each["role"], each["content"]) for each in results] == [("tool", "Found."), ("tool", "Again.")]


def test_a_template_that_writes_calls_gets_their_arguments_as_objects():
    called = find_syntax("tools message.tool_calls").turns(HISTORY)[0]
    assert (called["content"], called["tool_calls"][0]["function"]["arguments"]) == (
        "Wait.",
        {"city": "Rome"},
    )
    assert find_syntax("{{ messages }}") is None
