from burnish.core.messages import Image, Message, ToolCall, ToolResult, as_dicts
from burnish.providers.backend import Request
from burnish.runtime.keys import request_keys


def test_parts_are_written_in_the_chat_completions_layout():
    messages = (
        Message("user", ("Look.", Image("image/png", "AAAA"))),
        Message("assistant", (ToolCall("1", "zoom", "{}"),)),
        Message("tool", (ToolResult("1", "A cat."),)),
    )
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    call = {"id": "1", "type": "function", "function": {"name": "zoom", "arguments": "{}"}}
    assert as_dicts(messages) == [
        {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "A cat."},
    ]
    assert messages[0].text == "Look."


def test_every_part_is_in_a_requests_key():
    contents = ["a", ("a", Image("b", "c")), ("a", Image("b", "d")), ("a", ToolResult("b", "c"))]
    keys = {request_keys("m", Request((Message("user", each),), 9), None, [0])[0] for each in contents}
    assert len(keys) == len(contents)
