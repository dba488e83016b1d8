"""Anthropic's Messages format."""

import json
from collections.abc import Iterator

from burnish.core.messages import Image, Message, Part, ToolCall, ToolResult
from burnish.core.traces import Step
from burnish.programs.call import Call, CallRefused
from burnish.programs.proxy import wire
from burnish.programs.proxy.wire import Fields
from burnish.task.model_spec import Effort

_ENDINGS = {"truncated": "max_tokens", "refused": "refusal", "filtered": "refusal"}
_TOOL_CHOICES = {"auto": None, "any": "required", "none": "none"}


def read_call(body: Fields) -> Call:
    with wire.reading():
        wire.refuse_fields(body, "mcp_servers", "container")
        messages = []
        if body.get("system"):
            messages.append(wire.message_of("system", _parts(body["system"])))
        for item in body["messages"]:
            messages += _messages(item)
        output = body.get("output_config") or {}
        form = output.get("format") or body.get("output_format")
        choice = body.get("tool_choice") or {"type": "auto"}
        return Call(
            tuple(messages),
            tools=wire.tools_json(map(_function, body.get("tools") or ())),
            tool_choice=wire.text_of(choice["name"]) if "name" in choice else _TOOL_CHOICES[choice["type"]],
            schema=wire.schema_json(form) if form else None,
            stop=wire.stops_of(body.get("stop_sequences")),
            temperature=wire.number_of(body.get("temperature")),
            top_p=wire.number_of(body.get("top_p")),
            max_tokens=wire.count_of(body.get("max_tokens")),
            reasoning=_effort(body.get("thinking") or {}, output),
        )


def write_reply(body: Fields, step: Step) -> Fields:
    reply = step.reply
    content: list[Fields] = []
    if reply.text or not reply.tool_calls:
        content.append({"type": "text", "text": reply.text})
    for call in reply.tool_calls:
        content.append({"type": "tool_use", "id": call.id, "name": call.name, "input": _arguments(call)})
    return {
        "id": wire.new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model", ""),
        "content": content,
        "stop_reason": _ENDINGS.get(reply.status, "tool_use" if reply.tool_calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": step.usage.input_tokens, "output_tokens": step.usage.output_tokens},
    }


def write_events(message: Fields) -> Iterator[Fields]:
    usage = message["usage"]
    opening: Fields = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _messages(item: Fields) -> list[Message]:
    """This format puts the results of tools in the user's turn."""
    if item["role"] not in ("system", "user", "assistant"):
        raise ValueError(f"{item['role']!r:.40} is not a role")
    parts = _parts(item["content"])
    messages = [Message("tool", (part,)) for part in parts if isinstance(part, ToolResult)]
    rest = [part for part in parts if not isinstance(part, ToolResult)]
    if rest or not messages:
        messages.append(wire.message_of(item["role"], rest))
    return messages


def _parts(content: str | list[Fields]) -> list[Part]:
    if isinstance(content, str):
        return [wire.text_of(content)]
    return [_part(block) for block in content if block["type"] not in ("thinking", "redacted_thinking")]


def _part(block: Fields) -> Part:
    match block["type"]:
        case "text":
            return wire.text_of(block["text"])
        case "image" if block["source"]["type"] == "base64":
            return Image(wire.text_of(block["source"]["media_type"]), wire.text_of(block["source"]["data"]))
        case "image":
            return wire.image_at(block["source"].get("url", ""))
        case "tool_use":
            return ToolCall(
                wire.text_of(block["id"]), wire.text_of(block["name"]), wire.to_json(block["input"])
            )
        case "tool_result":
            result = wire.result_text(_parts(block.get("content") or ""))
            return ToolResult(wire.text_of(block["tool_use_id"]), result)
    raise wire.unsupported_part(block["type"])


def _function(tool: Fields) -> tuple[str, str | None, Fields | None]:
    if tool.get("type") not in (None, "custom"):
        raise wire.unsupported_tool(tool["type"])
    return tool["name"], tool.get("description"), tool["input_schema"]


def _effort(thinking: Fields, output: Fields) -> Effort | None:
    if thinking.get("type") == "disabled":
        return "none"
    if output.get("effort"):
        return wire.effort_of(output["effort"])
    return "high" if thinking else None  # Anthropic's default, once thinking is on


def _arguments(call: ToolCall) -> Fields:
    """This format holds arguments as an object, so it has no way to hand on broken ones."""
    try:
        arguments = json.loads(call.arguments or "{}")
    except ValueError, RecursionError:
        arguments = None
    if not isinstance(arguments, dict):
        raise CallRefused(f"The model's arguments for {call.name} are no JSON object: {call.arguments:.200}")
    return arguments
