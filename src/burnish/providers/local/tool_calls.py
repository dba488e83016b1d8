"""Tool calls as local models write them: JSON, after a mark that each family of models chooses."""

import json
import re
from typing import Any, NamedTuple

from burnish.core.messages import Messages, ToolCall, as_dicts
from burnish.providers.remote.reading import parse

_MARK = re.compile(r"<\|?tool_call\|?>")
_BEFORE_A_CALL = re.compile(r"(?:</?\|?tool_call\|?>|[\s;])*")


class CallSyntax(NamedTuple):
    """How one chat template has its model call tools."""

    opening: str
    between: str
    closing: str
    in_template: bool  # whether the template itself writes out the calls in a conversation

    def start(self, tool_choice: str) -> str:
        """What a reply begins with if it must make a call."""
        if tool_choice == "required":
            return f'{self.opening}{{"name":'
        return f'{self.opening}{{"name": {json.dumps(tool_choice)}, "arguments":'

    def turns(self, messages: Messages) -> list[dict[str, Any]]:
        """The messages as the template takes them."""
        turns = as_dicts(messages)
        for turn in turns:
            if not isinstance(turn["content"], str):
                turn["content"] = "".join(part["text"] for part in turn["content"] or ())
            functions = [call["function"] for call in turn.get("tool_calls", ())]
            for function in functions:
                function["arguments"] = parse(function["arguments"]) or {}
            if functions and not self.in_template:
                written = self.between.join(json.dumps(each, ensure_ascii=False) for each in functions)
                turn["content"] += f"{self.opening}{written}{self.closing}"
        return turns


def find_syntax(template: str) -> CallSyntax | None:
    """None if the chat template has no place for tools."""
    if not re.search(r"\btools\b", template):
        return None
    in_template = "tool_calls" in template
    if "<|tool_call|>" in template:
        return CallSyntax("<|tool_call|>[", ", ", "]", in_template)
    if "<tool_call>" in template:
        return CallSyntax("<tool_call>\n", "\n</tool_call>\n<tool_call>\n", "\n</tool_call>", in_template)
    return CallSyntax("", "\n", "", in_template)


def split_calls(written: str) -> tuple[str, tuple[ToolCall, ...]]:
    """A reply's text and its calls. Without a mark, which a tokenizer may drop, they must open the reply."""
    mark = _MARK.search(written)
    start = mark.start() if mark else 0
    calls: list[ToolCall] = []
    rest = written[start:]
    while True:
        rest = _BEFORE_A_CALL.sub("", rest, count=1)
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(rest)
        except ValueError, RecursionError:
            break
        rest = rest[end:]
        for item in value if isinstance(value, list) else [value]:
            if call := _call(item, len(calls), is_marked=bool(mark)):
                calls.append(call)
    return (written[:start].strip(), tuple(calls)) if calls else (written, ())


def has_mark(text: str) -> bool:
    return bool(_MARK.search(text))


def _call(item: Any, number: int, *, is_marked: bool) -> ToolCall | None:
    """Unmarked JSON with a name and no arguments is more likely an answer."""
    if not isinstance(item, dict) or not isinstance(item.get("name"), str):
        return None
    arguments = item.get("arguments", item.get("parameters"))
    if arguments is None and not is_marked:
        return None
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(f"call_{number}", item["name"], arguments)
