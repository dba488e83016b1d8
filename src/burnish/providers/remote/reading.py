"""Reads what a server sent, trusting none of its shapes."""

import json
import re
from typing import Any

from burnish.core.messages import Reply, Status, ToolCall
from burnish.providers.reasoning import strip_reasoning
from burnish.providers.weighing import weigh

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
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


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e12


def storable(text: str) -> str:
    """The text without the characters that SQLite or UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def read_functions(tools: str) -> list[tuple[str, str, dict[str, Any]]]:
    """The name, the description and the parameters' schema of each of a request's tools."""
    functions = [tool.get("function", tool) for tool in json.loads(tools)]
    no_parameters = {"type": "object", "properties": {}}
    return [
        (function["name"], function.get("description", ""), function.get("parameters") or no_parameters)
        for function in functions
    ]


def make_reply(
    written: str,
    ending: Status | None,
    tool_calls: tuple[ToolCall, ...] = (),
    options: tuple[str, ...] = (),
    first_tokens: list[tuple[str, float]] | None = None,
) -> Reply:
    """A reply from the parts that every API gives.

    Args:
        written: The text, which may open with the model's thinking.
        ending: How it ended, if that was not in the usual way.
        tool_calls: The functions that it called.
        options: The request's options.
        first_tokens: The likeliest first tokens, each with its log-probability.
    """
    written = storable(written)
    text = strip_reasoning(written)
    weights = None
    if options and first_tokens and text == written:  # after thinking, the first token is not the answer's
        weights = weigh(options, first_tokens)
    if ending is None:
        ending = "ok" if text.strip() or tool_calls else "empty"
    return Reply(text, ending, weights, tool_calls)
