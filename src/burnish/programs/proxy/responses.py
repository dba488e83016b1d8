"""OpenAI's Responses format."""

import time
from collections.abc import Iterator

from burnish.core.messages import Message, Part, Reply, ToolCall, ToolResult
from burnish.core.traces import Step
from burnish.programs.call import Call, CallRefused
from burnish.programs.proxy import chat, wire
from burnish.programs.proxy.wire import Fields

_INCOMPLETE = {"truncated": "max_output_tokens", "filtered": "content_filter"}
_TEXT_FIELDS = {"input_text": "text", "output_text": "text", "refusal": "refusal"}


class History:
    """One program's earlier responses, since a request may name them instead of sending them again."""

    def __init__(self) -> None:
        self._conversations: dict[str, list[Fields]] = {}
        self._items: dict[str, Fields] = {}

    def expand(self, body: Fields) -> Fields:
        """The request with all of its input written out."""
        with wire.reading():
            given = body.get("input") or []
            if isinstance(given, str):
                given = [{"role": "user", "content": given}]
            items = []
            if previous := body.get("previous_response_id"):
                items += _recall(self._conversations, previous)
            for item in given:
                is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
                items.append(_recall(self._items, item["id"]) if is_reference else item)
            return {**body, "input": items}

    def add(self, expanded: Fields, response: Fields) -> None:
        self._conversations[response["id"]] = expanded["input"] + response["output"]
        self._items.update((item["id"], item) for item in response["output"])


def read_call(body: Fields) -> Call:
    """From a request that `History.expand` has written out."""
    with wire.reading():
        wire.refuse_fields(body, "conversation", "prompt", "background", "top_logprobs")
        if "message.output_text.logprobs" in (body.get("include") or ()):
            raise wire.unsupported("log-probabilities", "Take them out of the request's 'include'.")
        messages = []
        if body.get("instructions"):
            messages.append(Message("system", wire.text_of(body["instructions"])))
        for item in body["input"]:
            _add_item(item, messages)
        return Call(
            tuple(messages),
            tools=chat.read_tools(body.get("tools")),
            tool_choice=chat.read_tool_choice(body.get("tool_choice")),
            schema=chat.read_format((body.get("text") or {}).get("format")),
            temperature=wire.number_of(body.get("temperature")),
            top_p=wire.number_of(body.get("top_p")),
            max_tokens=wire.count_of(body.get("max_output_tokens")),
            reasoning=wire.effort_of((body.get("reasoning") or {}).get("effort")),
        )


def write_reply(body: Fields, step: Step) -> Fields:
    reason = _INCOMPLETE.get(step.reply.status)
    return {
        "id": wire.new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": body.get("model", ""),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": _output(step.reply),
        "previous_response_id": body.get("previous_response_id"),
        "tools": body.get("tools") or [],
        "tool_choice": body.get("tool_choice") or "auto",
        "parallel_tool_calls": True,
        "text": body.get("text") or {"format": {"type": "text"}},
        "usage": {
            "input_tokens": step.usage.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": step.usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": step.usage.tokens,
        },
    }


def write_events(response: Fields) -> Iterator[Fields]:
    for number, event in enumerate(_events(response)):
        yield {**event, "sequence_number": number}


def _recall[T](known: dict[str, T], name: str) -> T:
    if name not in known:
        raise CallRefused(f"{name!r:.80} is not from this run of the program. Send the messages themselves.")
    return known[name]


def _add_item(item: Fields, messages: list[Message]) -> None:
    """A function's call is an item of its own here, and a part of the assistant's turn elsewhere."""
    match item.get("type") or "message":
        case "message":
            if item["role"] not in chat.ROLES:
                raise ValueError(f"{item['role']!r:.40} is not a role")
            messages.append(wire.message_of(chat.ROLES[item["role"]], _parts(item["content"])))
        case "function_call":
            call = ToolCall(*map(wire.text_of, (item["call_id"], item["name"], item["arguments"])))
            said = messages.pop().parts if messages and messages[-1].role == "assistant" else ()
            messages.append(wire.message_of("assistant", [*said, call]))
        case "function_call_output":
            result = ToolResult(wire.text_of(item["call_id"]), wire.result_text(_parts(item["output"])))
            messages.append(Message("tool", (result,)))
        case "reasoning":
            pass
        case kind:
            raise wire.unsupported_part(kind)


def _parts(content: str | list[Fields]) -> list[Part]:
    if isinstance(content, str):
        return [wire.text_of(content)]
    parts: list[Part] = []
    for part in content:
        kind = part["type"]
        if kind in _TEXT_FIELDS:
            parts.append(wire.text_of(part[_TEXT_FIELDS[kind]]))
        elif kind == "input_image":
            parts.append(wire.image_at(part.get("image_url") or ""))
        else:
            raise wire.unsupported_part(kind)
    return parts


def _output(reply: Reply) -> list[Fields]:
    items: list[Fields] = []
    if reply.text or not reply.tool_calls:
        part: Fields = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        if reply.status == "refused":
            part = {"type": "refusal", "refusal": reply.text}
        items.append({"type": "message", "id": wire.new_id("msg_"), "role": "assistant", "content": [part]})
    for call in reply.tool_calls:
        function = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        items.append({"type": "function_call", "id": wire.new_id("fc_"), **function})
    return [{**item, "status": "completed"} for item in items]


def _events(response: Fields) -> Iterator[Fields]:
    opening: Fields = {
        **response,
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    for index, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        empty: Fields = {"content": []} if is_message else {"arguments": ""}
        started = {**item, **empty, "status": "in_progress"}
        yield {"type": "response.output_item.added", "output_index": index, "item": started}
        for event in _message_events(item) if is_message else _call_events(item):
            yield {**event, "output_index": index, "item_id": item["id"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def _message_events(item: Fields) -> Iterator[Fields]:
    [part] = item["content"]
    kind = part["type"]
    field = _TEXT_FIELDS[kind]
    yield {"type": "response.content_part.added", "content_index": 0, "part": {**part, field: ""}}
    yield {"type": f"response.{kind}.delta", "content_index": 0, "delta": part[field], "logprobs": []}
    yield {"type": f"response.{kind}.done", "content_index": 0, field: part[field], "logprobs": []}
    yield {"type": "response.content_part.done", "content_index": 0, "part": part}


def _call_events(item: Fields) -> Iterator[Fields]:
    arguments = item["arguments"]
    yield {"type": "response.function_call_arguments.delta", "delta": arguments}
    yield {"type": "response.function_call_arguments.done", "name": item["name"], "arguments": arguments}
