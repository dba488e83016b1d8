"""Reads a Chat Completions body: replies, the likeliest first tokens, and token counts."""

import json
import re
from typing import Any

from burnish.core.messages import Messages, Reply, Status, ToolCall
from burnish.providers.reasoning import strip_reasoning
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import dig, is_number, make_reply, storable

_ENDINGS: dict[str, Status] = {
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "prohibited_content"), "filtered"),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), "failed"),
    "refusal": "refused",
}
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W_]{1,16}")  # seldom less than a token
_SMALLEST_CONTEXT = 480
_CHARACTERS_PER_TOKEN = 4.2
_TICKS_PER_DOLLAR = 1e10


def read_choice(choice: Any, options: tuple[str, ...]) -> Reply | None:
    """One choice as a reply; None where the server failed to make it."""
    ending = _ENDINGS.get(str(dig(choice, "finish_reason")).partition(":")[0].lower())
    message = dig(choice, "message")
    content = dig(choice, "text") if message is None else dig(message, "content")
    present = isinstance(message, dict) or isinstance(content, str)
    if ending == "failed" or dig(choice, "error") or not (present or ending):
        return None
    if refusal := _text(dig(message, "refusal"), "text") or _text(content, "refusal"):
        return Reply(storable(refusal), "refused")
    first_tokens = None
    if options and not has_reasoning(choice):
        first_tokens = read_first_tokens(dig(choice, "logprobs"))
    return make_reply(_text(content, "text"), ending, read_tool_calls(message), options, first_tokens)


def has_reasoning(choice: Any) -> bool:
    message = dig(choice, "message")
    if dig(message, "reasoning") or dig(message, "reasoning_content"):
        return True
    content = dig(message, "content")
    return isinstance(content, str) and strip_reasoning(content) != content


def _text(content: Any, kind: str) -> str:
    """A string, or the parts of one kind from a list of parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) and kind == "text" else ""
    texts = []
    for part in content:
        if not isinstance(part, dict):
            part = {"text": part}
        if part.get("type", "text") in (kind, f"output_{kind}") and isinstance(part.get(kind), str):
            texts.append(part[kind])
    return "".join(texts)


def read_tool_calls(message: Any) -> tuple[ToolCall, ...]:
    listed = dig(message, "tool_calls")
    if not isinstance(listed, list):
        return ()
    calls = []
    for number, call in enumerate(listed):
        name, arguments = dig(call, "function", "name"), dig(call, "function", "arguments")
        if not isinstance(arguments, str):  # some servers send the object itself
            arguments = json.dumps(arguments or {})
        if isinstance(name, str):
            calls.append(ToolCall(str(dig(call, "id") or f"call_{number}"), name, arguments))
    return tuple(calls)


def read_first_tokens(logprobs: Any) -> list[tuple[str, float]]:
    """The likeliest first tokens, from the chat layout, the older completion one, or Together's one map."""
    top = dig(logprobs, "content", 0, "top_logprobs") or dig(logprobs, "top_logprobs", 0)
    top = top or dig(logprobs, "top_logprobs")
    pairs = []
    if isinstance(top, list):
        pairs = [(dig(item, "token"), dig(item, "logprob")) for item in top]
    elif isinstance(top, dict):
        pairs = list(top.items())
    return [(token, min(value, 0.0)) for token, value in pairs if isinstance(token, str) and is_number(value)]


def read_bill(body: Any) -> Bill | None:
    usage = dig(body, "usage")

    def count(*path: str) -> int:
        value = dig(usage, *path)
        return max(int(value), 0) if is_number(value) else 0

    read, total = count("prompt_tokens"), count("total_tokens")
    if not read or not (total or is_number(dig(usage, "completion_tokens"))):  # zeros stand in for "unknown"
        return None
    cached = count("prompt_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens")
    cached = cached or count("cache_read_input_tokens")
    written = count("prompt_tokens_details", "cache_write_tokens") or count("cache_creation_input_tokens")
    if cached + written > read:  # this server counts them apart
        read += cached + written
    reasoning = count("completion_tokens_details", "reasoning_tokens") or count("reasoning_tokens")
    completion = count("completion_tokens")
    if reasoning > completion:  # this server counts them apart, as xAI does
        completion += reasoning
    output = max(completion, total - read)  # Gemini counts thinking only in the total
    tier = dig(body, "service_tier")
    return Bill(
        read, output, cached, written, reasoning, _charge(usage), tier if isinstance(tier, str) else None
    )


def _charge(usage: Any) -> float | None:
    """The dollars that xAI or OpenRouter say they charged."""
    ticks = dig(usage, "cost_in_usd_ticks")
    if is_number(ticks) and ticks >= 0:
        return float(ticks / _TICKS_PER_DOLLAR)
    parts = [dig(usage, "cost")]
    if dig(usage, "is_byok"):  # with the user's own upstream key, `cost` is only OpenRouter's fee
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    if all(is_number(part) and part >= 0 for part in parts):
        return float(sum(parts))
    return None


def was_cut(messages: Messages, bill: Bill) -> bool:
    """Whether the server read fewer tokens than any tokenizer could make of this text."""
    read = bill.input
    if bill.cached < 0.9 * bill.input:  # the cached tokens may then have been left out of the count
        read += bill.cached
    if read < _SMALLEST_CONTEXT:  # such a count is made up, or leaves out a cached start
        return False
    if read * _CHARACTERS_PER_TOKEN >= sum(len(message.text) for message in messages):
        return False
    return read < 0.8 * sum(len(_WORD.findall(message.text)) for message in messages)
