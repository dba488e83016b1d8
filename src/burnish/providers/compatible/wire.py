"""Reads a server's JSON, trusting none of its shapes: replies, option weights and token counts."""

import json
import math
import re
from collections import defaultdict
from typing import Any

from burnish.core.messages import Messages, Reply, Status
from burnish.providers.compatible.prices import Bill
from burnish.providers.reasoning import strip_reasoning

TOP_TOKENS = 20  # the most first tokens that endpoints report

_ENDINGS: dict[str, Status] = {
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "prohibited_content"), "filtered"),
    **dict.fromkeys(("error", "abort", "insufficient_system_resource"), "failed"),
    "refusal": "refused",
}
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W_]{1,16}")  # seldom less than a token
_SMALLEST_CONTEXT = 480
_JSON = json.JSONDecoder(strict=False)


def parse(text: str) -> Any:
    """The body's JSON, or None. Gemini wraps some bodies in a list."""
    try:
        body = _JSON.decode(text)
    except ValueError, RecursionError:
        return None
    return body[0] if isinstance(body, list) and body else body


def dig(value: Any, *path: str | int) -> Any:
    """The item at `path`, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def read_choice(choice: Any, options: tuple[str, ...]) -> Reply | None:
    """One choice as a reply; None where the server failed to make it."""
    ending = _ENDINGS.get(str(dig(choice, "finish_reason")).partition(":")[0].lower())
    message = dig(choice, "message")
    content = dig(choice, "text") if message is None else dig(message, "content")
    present = isinstance(message, dict) or isinstance(content, str)
    if ending == "failed" or dig(choice, "error") or not (present or ending):
        return None
    if refusal := _text(dig(message, "refusal"), "text") or _text(content, "refusal"):
        return Reply(refusal, "refused")
    written = _text(content, "text")
    text = strip_reasoning(written)
    # After thinking, the first token is not the answer's.
    thought = text != written or dig(message, "reasoning") or dig(message, "reasoning_content")
    weights = weigh(options, _first_tokens(dig(choice, "logprobs"))) if options and not thought else None
    return Reply(text, ending or ("ok" if text.strip() else "empty"), weights)


def _text(content: Any, kind: str) -> str:
    """A string, or the parts of one kind from a list of parts."""
    if isinstance(content, list):
        parts = (part if isinstance(part, dict) else {"text": part} for part in content)
        texts = (part.get(kind) for part in parts if part.get("type", "text") in (kind, f"output_{kind}"))
        content = "".join(text for text in texts if isinstance(text, str))
    elif not isinstance(content, str) or kind == "refusal":
        return ""
    return _UNSTORABLE.sub("\ufffd", content)


def _first_tokens(logprobs: Any) -> list[tuple[str, float]]:
    """The likeliest first tokens, from the chat layout or the older completion one."""
    top = dig(logprobs, "content", 0, "top_logprobs") or dig(logprobs, "top_logprobs", 0)
    if isinstance(top, list):
        pairs = [(dig(item, "token"), dig(item, "logprob")) for item in top]
    else:
        pairs = list(top.items()) if isinstance(top, dict) else []
    return [(token, min(value, 0.0)) for token, value in pairs if isinstance(token, str) and _number(value)]


def weigh(options: tuple[str, ...], top: list[tuple[str, float]]) -> tuple[float, ...] | None:
    spellings = defaultdict(list)
    for token, value in top:
        if word := token.lstrip("Ġ▁").strip().casefold():  # some servers show the tokenizer's own space
            spellings[word].append(value)
    firsts = [
        max(filter(option.strip().casefold().startswith, spellings), key=len, default="")
        for option in options
    ]
    weights = {word: _log_sum(spellings[word]) for word in firsts if word}
    # Where two options begin with the likeliest token, such as 1 and 10, it cannot choose between them.
    if not weights or firsts.count(max(weights, key=weights.__getitem__)) > 1:
        return None
    floor = min(value for _, value in top) - math.log(2)
    return tuple(weights.get(word, floor) for word in firsts)


def _log_sum(values: list[float]) -> float:
    peak = max(values)
    return min(peak + math.log(sum(math.exp(value - peak) for value in values)), 0.0)


def read_bill(body: Any) -> Bill | None:
    usage = dig(body, "usage")

    def count(*path: str) -> int:
        value = dig(usage, *path)
        return max(int(value), 0) if _number(value) else 0

    read, total = count("prompt_tokens"), count("total_tokens")
    if not read or not (total or _number(dig(usage, "completion_tokens"))):  # zeros stand in for "unknown"
        return None
    output = max(count("completion_tokens"), total - read)  # Gemini counts thinking only in the total
    reasoning = count("completion_tokens_details", "reasoning_tokens") or count("reasoning_tokens")
    cached = count("prompt_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens")
    cached = cached or count("cache_read_input_tokens")
    written = count("prompt_tokens_details", "cache_write_tokens") or count("cache_creation_input_tokens")
    if cached + written > read:  # this server counts them apart
        read += cached + written
        output = max(count("completion_tokens"), total - read)
    tier = dig(body, "service_tier")
    tier = tier if isinstance(tier, str) else None
    return Bill(read, output, cached, written, min(reasoning, output), _charge(usage), tier)


def _charge(usage: Any) -> float | None:
    """OpenRouter's figure. With the user's own upstream key, that is only its fee."""
    parts = [dig(usage, "cost")]
    if dig(usage, "is_byok"):
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    return float(sum(parts)) if all(_number(part) and part >= 0 for part in parts) else None


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e12


def was_cut(messages: Messages, bill: Bill) -> bool:
    """Whether the server read fewer tokens than any tokenizer could make of this text."""
    # Cached tokens may have been left out of the count, unless they are nearly all of it.
    read = bill.input + (bill.cached if bill.cached < 0.9 * bill.input else 0)
    # A count below any context's size is made up, or leaves out a cached prefix.
    if read < _SMALLEST_CONTEXT or read * 4.2 >= sum(len(message.text) for message in messages):
        return False
    return read < 0.8 * sum(len(_WORD.findall(message.text)) for message in messages)
