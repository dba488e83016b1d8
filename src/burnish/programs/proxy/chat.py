"""OpenAI's Chat Completions format."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from burnish.core.messages import Message, Part, Reply, Speaker, ToolCall, ToolResult
from burnish.core.traces import Step
from burnish.core.usage import Usage
from burnish.programs.call import Call
from burnish.programs.proxy import wire
from burnish.programs.proxy.wire import Fields

ROLES: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}
_ENDINGS = {"truncated": "length", "filtered": "content_filter"}


def read_call(body: Fields) -> Call:
    """Raises `CallRefused` for a request that is malformed, or asks for what a run cannot give."""
    with wire.reading():
        wire.refuse_fields(body, "logprobs", "logit_bias", "audio", "functions")
        if body.get("web_search_options") is not None:
            raise wire.unsupported_tool("web_search")
        return Call(
            tuple(map(_message, body["messages"])),
            tools=read_tools(body.get("tools")),
            tool_choice=read_tool_choice(body.get("tool_choice")),
            schema=read_format(body.get("response_format")),
            stop=wire.stops_of(body.get("stop")),
            temperature=wire.number_of(body.get("temperature")),
            top_p=wire.number_of(body.get("top_p")),
            max_tokens=wire.count_of(body.get("max_completion_tokens") or body.get("max_tokens")),
            reasoning=wire.effort_of(body.get("reasoning_effort")),
        )


def read_tools(tools: list[Fields] | None) -> str | None:
    """This and the next two also read the Responses format, which has the same fields less nested."""
    functions = []
    for tool in tools or ():
        if tool["type"] != "function":
            raise wire.unsupported_tool(tool["type"])
        function = tool.get("function", tool)
        functions.append((function["name"], function.get("description"), function.get("parameters")))
    return wire.tools_json(functions)


def read_tool_choice(choice: Any) -> str | None:
    if choice in (None, "auto"):
        return None
    if isinstance(choice, str):
        return choice
    if choice["type"] != "function":
        what = f"a tool_choice of the type {choice['type']!r:.40}"
        raise wire.unsupported(what, "Name one function, or send fewer tools.")
    return wire.text_of(choice.get("function", choice)["name"])


def read_format(form: Fields | None) -> str | None:
    """The reply's schema."""
    if not form or form["type"] == "text":
        return None
    if form["type"] == "json_object":
        return '{"type": "object"}'
    return wire.schema_json(form.get("json_schema", form))


def reply_message(reply: Reply) -> Fields:
    """The assistant's message, which can be sent back as it is."""
    if reply.status == "refused":
        return {"role": "assistant", "content": None, "refusal": reply.text}
    if not reply.tool_calls:
        return {"role": "assistant", "content": reply.text}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.tool_calls
    ]
    return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}


def write_reply(body: Fields, steps: Sequence[Step]) -> Fields:
    usage = sum((step.usage for step in steps), Usage())
    return {
        "id": wire.new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body.get("model", ""),
        "choices": [_choice(index, step.reply) for index, step in enumerate(steps)],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.tokens,
        },
    }


def write_events(completion: Fields, *, with_usage: bool) -> Iterator[Fields]:
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    for choice in completion["choices"]:
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
        index = choice["index"]
        yield {**chunk, "choices": [{"index": index, "delta": delta, "finish_reason": None}]}
        yield {**chunk, "choices": [{"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if with_usage:
        yield {**chunk, "choices": [], "usage": completion["usage"]}


def _message(item: Fields) -> Message:
    if item["role"] not in ROLES:
        raise ValueError(f"{item['role']!r:.40} is not a role")
    parts = _parts(item.get("content") or item.get("refusal") or [])
    if item["role"] == "tool":
        return Message("tool", (ToolResult(wire.text_of(item["tool_call_id"]), wire.result_text(parts)),))
    for call in item.get("tool_calls") or ():
        function = call["function"]
        parts.append(ToolCall(*map(wire.text_of, (call["id"], function["name"], function["arguments"]))))
    return wire.message_of(ROLES[item["role"]], parts)


def _parts(content: str | list[Fields]) -> list[Part]:
    if isinstance(content, str):
        return [wire.text_of(content)]
    parts: list[Part] = []
    for part in content:
        kind = part["type"]
        if kind in ("text", "refusal"):
            parts.append(wire.text_of(part[kind]))
        elif kind == "image_url":
            parts.append(wire.image_at(part[kind]["url"]))
        else:
            raise wire.unsupported_part(kind)
    return parts


def _choice(index: int, reply: Reply) -> Fields:
    ending = _ENDINGS.get(reply.status, "tool_calls" if reply.tool_calls else "stop")
    message = {"refusal": None, **reply_message(reply)}
    return {"index": index, "message": message, "logprobs": None, "finish_reason": ending}
