"""The descriptions in tools and schemas, as named texts that a search may rewrite."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from burnish.task.descriptions.tools import function_of, parameters_of, sent_name

JsonObject = dict[str, Any]
Place = tuple[str, JsonObject]  # a text's name, and the object whose `description` it is


def tool_descriptions(tools: list[JsonObject]) -> dict[str, str]:
    """Under names such as `tools.search` and `tools.search.query`. A missing one is empty."""
    return _read(_in_tools(tools))


def schema_descriptions(schema: JsonObject) -> dict[str, str]:
    """Under names such as `schema.total` and `schema.lines.price`. A missing one is empty."""
    return _read(_in_schema(schema, "schema"))


def with_tool_descriptions(tools: list[JsonObject], texts: Mapping[str, str]) -> list[JsonObject]:
    """A copy of the tools, in whichever layout they are, with these descriptions. Other texts are ignored."""
    tools = _copy(tools)
    _write(_in_tools(tools), texts)
    return tools


def with_schema_descriptions(schema: JsonObject, texts: Mapping[str, str]) -> JsonObject:
    """A copy of the schema with these descriptions. Other texts are ignored."""
    schema = _copy(schema)
    _write(_in_schema(schema, "schema"), texts)
    return schema


def _copy[Json](value: Json) -> Json:
    """Unlike deepcopy, this makes two objects of one that is used twice."""
    return cast(Json, json.loads(json.dumps(value)))


def _read(places: Iterable[Place]) -> dict[str, str]:
    return {name: _description(holder) for name, holder in _by_name(places).items()}


def _write(places: Iterable[Place], texts: Mapping[str, str]) -> None:
    for name, holder in _by_name(places).items():
        if name in texts and texts[name] != _description(holder):
            holder["description"] = texts[name]


def _description(holder: JsonObject) -> str:
    text = holder.get("description")
    return text if isinstance(text, str) else ""


def _by_name(places: Iterable[Place]) -> dict[str, JsonObject]:
    """Where a name comes again, as a field does in two branches of a union, it is numbered."""
    holders: dict[str, JsonObject] = {}
    for name, holder in places:
        unique, count = name, 1
        while unique in holders:
            count += 1
            unique = f"{name}#{count}"
        holders[unique] = holder
    return holders


def _in_tools(tools: list[JsonObject]) -> Iterator[Place]:
    for function in map(function_of, tools):
        name = f"tools.{sent_name(function['name'])}"
        yield name, function
        yield from _in_schema(parameters_of(function), name)


def _in_schema(schema: Any, name: str, *, is_field: bool = False) -> Iterator[Place]:
    """Every field, and any other part that is described already."""
    if not isinstance(schema, dict):
        return
    may_be_added = is_field and "$ref" not in schema  # OpenAI refuses a description beside a reference
    if may_be_added or isinstance(schema.get("description"), str):
        yield name, schema
    for key, inner in schema.items():
        if key in ("properties", "$defs", "definitions") and isinstance(inner, dict):
            for part_name, part in inner.items():
                yield from _in_schema(part, f"{name}.{part_name}", is_field=key == "properties")
        elif key in ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"):
            for part in inner if isinstance(inner, list) else [inner]:
                yield from _in_schema(part, name)
