"""The functions that a target may call, read from the layouts that people keep them in."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from burnish.core.errors import InputError
from burnish.data.files import expand_user, read_text, unfenced
from burnish.data.values import parse_container

# As OpenAI, Anthropic, MCP and Gemini name them.
_PARAMETERS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
_JSON_TYPES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "float": "number",
    "int": "integer",
    "str": "string",
    "bool": "boolean",
}
_EXAMPLE = '{"name": "search", "description": "...", "parameters": {"type": "object", "properties": {}}}'


def read_tools(source: Path | list[Any] | str) -> list[dict[str, Any]]:
    """The functions in a file, a list or a cell's text, in the layout of Chat Completions."""
    origin = str(source) if isinstance(source, Path) else "The tools"
    try:
        tools = [_in_chat_layout(tool) for tool in _flattened(_parsed(source))]
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{origin}: {error}") from None
    for name, count in Counter(tool["function"]["name"] for tool in tools).items():
        if count > 1:
            raise InputError(f"{origin}: two functions are named {name!r}. Rename or remove one.")
    return tools


def sent_name(name: str) -> str:
    """A function's name as the model sees it. MCP and BFCL allow dots, which providers refuse."""
    return name.replace(".", "_")


def function_of(tool: dict[str, Any]) -> dict[str, Any]:
    """The part of a definition, in any layout, that holds its name."""
    inner = tool.get("function")
    return inner if isinstance(inner, dict) else tool


def parameters_of(function: dict[str, Any]) -> Any:
    return next((function[key] for key in _PARAMETERS if function.get(key) is not None), None)


def _parsed(source: Path | list[Any] | str) -> Any:
    """A copy that holds only what JSON can."""
    if isinstance(source, list):
        return json.loads(json.dumps(source))
    text = unfenced(read_text(expand_user(source))) if isinstance(source, Path) else source.strip() or "[]"
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if (literal := parse_container(text)) is not None:  # as pandas writes a list into a cell
            return literal
        raise ValueError(f"this is not valid JSON ({error}). Give a list of functions.") from None


def _flattened(value: Any) -> list[Any]:
    """The definitions, out of any request, MCP listing or Gemini tool that wraps them."""
    if isinstance(value, list):
        return [tool for item in value for tool in _flattened(item)]
    if isinstance(value, dict) and "name" not in value:
        for key in (*_LISTS, "result"):
            if isinstance(value.get(key), list | dict):
                return _flattened(value[key])
    return [value]


def _in_chat_layout(tool: Any) -> dict[str, Any]:
    given = function_of(tool) if isinstance(tool, dict) else {}
    if given and tool.get("type") not in (None, "function", "custom"):
        raise ValueError(f"{tool['type']!r:.60} is a provider's own tool, not a function. Remove it.")
    name = given.get("name")
    if not isinstance(name, str):
        raise ValueError(f"{json.dumps(tool):.60} has no name. A function looks like {_EXAMPLE}.")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", sent_name(name)):
        raise ValueError(
            f"providers refuse the name {name!r:.80}. Use up to 64 letters, digits, underscores and dashes."
        )
    function: dict[str, Any] = {"name": sent_name(name)}
    if (description := given.get("description")) is not None:
        if not isinstance(description, str):
            raise ValueError(f"the description of {name} is not text.")
        function["description"] = description
    if (parameters := parameters_of(given)) is not None:
        function["parameters"] = _checked_parameters(parameters, name)
    if given.get("strict") is not None:
        function["strict"] = given["strict"]
    return {"type": "function", "function": function}


def _checked_parameters(parameters: Any, name: str) -> dict[str, Any]:
    if isinstance(parameters, dict):
        _use_json_types(parameters)
        is_object = not parameters or parameters.get("type") == "object" or "properties" in parameters
        if is_object and isinstance(parameters.get("properties", {}), dict):
            return parameters
    raise ValueError(f"the parameters of {name} are not an object's JSON Schema, as in {_EXAMPLE}.")


def _use_json_types(schema: Any) -> None:
    """BFCL names types as Python does, and Gemini writes them in capitals."""
    if not isinstance(schema, dict):
        return
    if schema.get("type") == "any":
        del schema["type"]
    elif isinstance(schema.get("type"), str):
        kind = schema["type"].lower()
        schema["type"] = _JSON_TYPES.get(kind, kind)
    if isinstance(schema.get("properties"), dict):
        for inner in schema["properties"].values():
            _use_json_types(inner)
    _use_json_types(schema.get("items"))
