"""A cell that holds a conversation: messages, as in logs and fine-tuning files, or user turns."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from burnish.core.errors import InputError
from burnish.core.messages import Message, Messages, Part, Speaker, ToolCall, ToolResult
from burnish.data.tables.cells import cell_text
from burnish.data.values import parse_container

ROLES: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "tool": "tool",
}
_ROLE_KEYS = ("role", "from", "type")
_CONTENT_KEYS = ("content", "value", "parts", "text")
_OF_A_REPLY = {"content", "parts", "tool_calls"}
_TEXT_PARTS = ("text", "input_text", "output_text")
_THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning")


class Conversation(NamedTuple):
    history: Messages  # what was said before the question
    question: str  # the user's last turn; in a list of user turns, the first
    follow_ups: tuple[str, ...] = ()
    reply: str | None = None  # the assistant's last turn, where it follows the question; tool calls are JSON
    tool_turns: Messages = ()  # the tool calls and their results between the question and that turn


def is_message_list(cell: str) -> bool:
    """Whether a cell holds messages with roles, the user's among them."""
    items = _items(cell)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return False
    return any(_role(_lower_keys(item)) == "user" for item in items)


def read_conversation(cell: str, where: str) -> Conversation:
    """Split a conversation at the question that the model is to answer.

    Args:
        cell: A list of messages, or of the user's turns.
        where: The file and the row, for an error.
    """
    items = _items(cell)
    if isinstance(items, list) and items and all(isinstance(item, str) for item in items):
        return Conversation((), items[0], tuple(items[1:]))
    messages = read_messages(cell, where)
    questions = [index for index, message in enumerate(messages) if _is_question(message)]
    if not questions:
        raise InputError(f"{where}: the conversation has no turn of the user's. Add one, or delete the row.")
    history = messages[: questions[-1]]
    question, *rest = messages[questions[-1] :]
    results = [place for place, message in enumerate(rest, 1) if _has_results(message)]
    answered = max(results, default=0)
    tool_turns, replies = rest[:answered], rest[answered:]
    if any(message.role != "assistant" for message in replies):
        raise InputError(
            f"{where}: a system message follows the user's last turn. Move it before that turn, or delete it."
        )
    reply = _as_reply(replies) if replies else None
    return Conversation(history, question.text, reply=reply, tool_turns=tuple(tool_turns))


def reply_text(cell: str, where: str) -> str:
    """The text of a reply that is written as one message of the assistant's. Any other stays as it is."""
    if "assistant" not in cell:
        return cell
    value = parse_container(cell)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict) or value.get("role") != "assistant":
        return cell
    filled = {key for key, item in value.items() if item} - {"role"}
    is_message = filled <= _OF_A_REPLY and value.keys() & _OF_A_REPLY
    return _as_reply([_message(value, where)]) if is_message else cell


def read_messages(cell: str, where: str) -> Messages:
    """The messages of a cell, in the layouts of OpenAI, Anthropic, Gemini, LangChain, ShareGPT or OTel."""
    items = _items(cell)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(
            f"{where}: a conversation must be a JSON list of user turns, or of {{role, content}} messages."
        )
    messages: list[Message] = []
    for item in map(_lower_keys, items):
        kind = item.get("type")
        # OpenAI's Responses lists reasoning, calls and their results as items that have no role.
        if kind == "function_call":
            earlier = messages.pop().parts if messages and messages[-1].role == "assistant" else ()
            messages.append(Message("assistant", (*earlier, _tool_call(item, where))))
        elif kind == "function_call_output":
            result = ToolResult(str(item.get("call_id", "")), _text(_parts(item.get("output"), where)))
            messages.append(Message("tool", (result,)))
        elif kind not in _THINKING_PARTS:
            messages.append(_message(item, where))
    return tuple(messages)


def _items(cell: str) -> Any:
    """Some data sets wrap each conversation in one more list."""
    items = parse_container(cell)
    is_wrapped = isinstance(items, list) and len(items) == 1 and isinstance(items[0], list)
    return items[0] if is_wrapped else items


def _as_reply(turns: Sequence[Message]) -> str:
    """The last turn's text; or, where tools were called, the calls as JSON in OpenAI's layout."""
    calls = [part for turn in turns for part in turn.parts if isinstance(part, ToolCall)]
    written = [
        {"type": "function", "function": {"name": call.name, "arguments": call.arguments}} for call in calls
    ]
    return json.dumps(written, ensure_ascii=False) if calls else turns[-1].text


def _has_results(message: Message) -> bool:
    return any(isinstance(part, ToolResult) for part in message.parts)


def _is_question(message: Message) -> bool:
    return message.role == "user" and isinstance(message.content, str)


def _lower_keys(item: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in item.items()}


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _role(item: dict[str, Any]) -> Speaker | None:
    return ROLES.get(str(_first(item, _ROLE_KEYS)).strip().lower())


def _message(item: dict[str, Any], where: str) -> Message:
    role = _role(item)
    if role is None:
        raise InputError(
            f"{where}: a message has the role {_first(item, _ROLE_KEYS)!r:.40}. "
            "Use system, user, assistant or tool."
        )
    content = _first(item, _CONTENT_KEYS)
    parts = _parts(content, where)
    if role == "tool" and all(isinstance(part, str) for part in parts):
        return Message(role, (ToolResult(str(item.get("tool_call_id", "")), _text(parts)),))
    parts += [_tool_call(call, where) for call in item.get("tool_calls") or ()]
    if content is None and not parts:
        raise InputError(f"{where}: a message has no content. Write it as {{role, content}}.")
    if all(isinstance(part, str) for part in parts):
        return Message(role, _text(parts))
    return Message(role, tuple(filter(None, parts)))  # some APIs refuse an empty text beside a call


def _parts(content: object, where: str) -> list[Part]:
    if content is None:
        return []
    if not isinstance(content, list):
        return [cell_text(content, where)]
    parts: list[Part] = []
    for part in content:
        if not isinstance(part, dict):
            parts.append(cell_text(part, where))
            continue
        kind = part.get("type") or next(iter(part), "")
        if kind in _TEXT_PARTS:
            parts.append(cell_text(_first(part, ("text", "content")), where))
        elif kind in ("tool_use", "tool_call"):
            parts.append(_tool_call(part, where))
        elif kind == "tool_result":
            result = _text(_parts(part.get("content"), where))
            parts.append(ToolResult(str(part.get("tool_use_id", "")), result))
        elif kind == "tool_call_response":
            result = cell_text(_first(part, ("response", "result")), where)
            parts.append(ToolResult(str(part.get("id") or ""), result))
        elif kind not in _THINKING_PARTS:
            raise InputError(
                f"{where}: a message has a part of the type {kind!r:.40}, and burnish sends only text. "
                "Remove the part, or the row."
            )
    return parts


def _tool_call(call: object, where: str) -> ToolCall:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(call, dict) or not isinstance(function, dict) or "name" not in function:
        raise InputError(f"{where}: a tool call has no function's name. Add it, or delete the row.")
    arguments = cell_text(_first(function, ("arguments", "input", "args")) or {}, where)
    return ToolCall(str(_first(call, ("call_id", "id")) or ""), str(function["name"]), arguments)


def _text(parts: list[Part]) -> str:
    return "\n".join(part for part in parts if isinstance(part, str))
