"""Tool calls in a target or an output, in the layouts of the providers and of BFCL."""

import re
from typing import Any, NamedTuple

from burnish.data.values import parse_container
from burnish.scoring.answers.extract import bare
from burnish.task.descriptions.tools import sent_name

NO_CALL = "no call"

_NAME = re.compile(r"[\w.-]+")
_CODE = re.compile(r"[\[{]|[\w.]+\(")
_FEWEST_WORDS_OF_A_REPLY = 3
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_WRAPPERS = ("tool_calls", "function_call", "functionCall", "function")
_NOT_CALLS = ("text", "output_text", "message", "thinking", "redacted_thinking", "reasoning")


class Invocation(NamedTuple):
    name: str
    arguments: dict[str, Any] | None  # None: a target that names only the tool


def read_target(target: str) -> list[Invocation] | None:
    """The calls that a target asks for, or None if it cannot be read. A reply in words asks for none."""
    if (value := parse_container(target)) is not None:
        return read_calls(value)
    if bare(target) in ("none", NO_CALL):
        return []
    if _NAME.fullmatch(target) and not target.endswith("."):
        return [Invocation(sent_name(target), None)]
    is_a_reply = len(target.split()) >= _FEWEST_WORDS_OF_A_REPLY or re.search(r"[.!?。！？]$", target)
    return [] if is_a_reply and not _CODE.match(target) else None


def read_calls(value: Any) -> list[Invocation] | None:
    """The calls in a JSON value, or None if it is something else."""
    try:
        return _calls(value)
    except ValueError, RecursionError:
        return None


def is_compact(value: object) -> bool:
    """Whether this is one call, written as `{name: {argument: value}}`."""
    if not isinstance(value, dict) or len(value) != 1:
        return False
    [(name, arguments)] = value.items()
    return isinstance(arguments, dict) and name not in _WRAPPERS


def _calls(value: Any) -> list[Invocation]:
    if isinstance(value, list):
        return [call for item in value for call in _calls(item)]
    if isinstance(value, str) and _NAME.fullmatch(value):
        return [Invocation(sent_name(value), None)]
    if not isinstance(value, dict):
        raise ValueError
    if is_compact(value):
        return [Invocation(sent_name(name), arguments) for name, arguments in value.items()]
    for key in _WRAPPERS:
        if value.get(key):
            return _calls(value[key])
    if "role" in value:
        parts = value.get("content") or value.get("parts")
        return _calls(parts) if isinstance(parts, list) else []
    if value.get("type") in _NOT_CALLS or value.keys() == {"text"}:
        return []
    if not isinstance(value.get("name"), str):
        raise ValueError
    return [Invocation(sent_name(value["name"]), _arguments(value))]


def _arguments(call: dict[str, Any]) -> dict[str, Any] | None:
    given = next((call[key] for key in _ARGUMENTS if call.get(key) is not None), None)
    if given is None:
        return None
    arguments = parse_container(given or "{}") if isinstance(given, str) else given
    if not isinstance(arguments, dict):
        raise ValueError
    return arguments
