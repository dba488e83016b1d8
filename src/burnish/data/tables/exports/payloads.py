"""The messages in what a model's API was sent and what it gave back, as tracing tools record those."""

from typing import Any

_USERS = ("user", "human")
_TEXT_PARTS = ("text", "output_text")
_OF_A_REPLY = ("content", "parts", "tool_calls")


def request_in(sent: Any) -> dict[str, Any] | None:
    """The `messages` and any `tools` of a request, or None if it is no request to a chat model."""
    body = sent if isinstance(sent, dict) else {"messages": sent}
    messages = body.get("messages") or body.get("contents")
    if not messages and ("model" in body or "instructions" in body) and "encoding_format" not in body:
        messages = body.get("input")  # OpenAI's Responses, which also takes a bare text
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
    if isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list):
        messages = messages[0]  # LangChain's batch of one
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        return None
    if not any((each.get("role") or each.get("type")) in _USERS for each in messages):
        return None
    if system := body.get("system") or body.get("instructions"):
        messages = [{"role": "system", "content": system}, *messages]
    tools = [each["content"] for each in messages if _defines_a_tool(each)]
    messages = [each for each in messages if not _defines_a_tool(each)]
    return {"messages": messages, "tools": body.get("tools") or tools}


def reply_in(received: Any) -> Any:
    """The first reply in a response: its text, or the assistant's message if that is more than text.

    What is no model's response stays as it is.
    """
    message = _message_in(received)
    if message is None:
        return received
    said = {key: message[key] for key in _OF_A_REPLY if message.get(key)}
    content = said.get("content") or said.get("parts") or ""
    if "tool_calls" not in said and isinstance(content, str):
        return content
    if "tool_calls" not in said and len(content) == 1 and (text := _text_of(content[0])):
        return text
    return {"role": "assistant", **said}


def _message_in(received: Any) -> dict[str, Any] | None:
    match received:
        case {"role": "assistant" | "model"} | {"type": "ai"}:
            return dict(received)
        case {"choices": [{"message": inner}, *_]} | {"candidates": [{"content": inner}, *_]}:
            return _message_in(inner)
        case {"generations": [[{"message": inner}, *_], *_]} | {"messages": [*_, inner]}:  # LangChain's
            return _message_in(inner)
        case {"object": "response", "output": list(items)}:
            return _message_in(items)
        case [{"type": "reasoning" | "message" | "function_call"}, *_]:  # the items of OpenAI's Responses
            parts = [part for item in received if item["type"] == "message" for part in item["content"]]
            calls = [item for item in received if item["type"] == "function_call"]
            return {"content": parts, "tool_calls": calls}
        case [first, *_]:
            return _message_in(first)
    return None


def _defines_a_tool(message: dict[str, Any]) -> bool:
    """Langfuse's handler for LangChain lists the tools among the messages."""
    match message:
        case {"role": "tool", "content": {"type": "function"} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False


def _text_of(part: Any) -> Any:
    if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS:
        return part.get("text") or part.get("content")
    return None
