"""Which JSON Schemas OpenAI can enforce. It refuses `strict` for any other."""

from collections.abc import Iterator
from typing import Any

_UNSUPPORTED = {
    *("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "dependencies"),
    *("uniqueItems", "contains", "minContains", "maxContains", "prefixItems", "unevaluatedItems"),
    *("patternProperties", "propertyNames", "minProperties", "maxProperties", "unevaluatedProperties"),
}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_MOST_PROPERTIES, _MOST_LEVELS, _MOST_ENUM_VALUES = 5000, 10, 1000


def response_format(schema: Any) -> dict[str, Any]:
    """That field of Chat Completions."""
    described = {"name": "response", "schema": schema, "strict": can_be_strict(schema)}
    return {"type": "json_schema", "json_schema": described}


def can_be_strict(schema: Any) -> bool:
    if not isinstance(schema, dict) or schema.get("type") != "object" or "anyOf" in schema:
        return False
    properties = enum_values = 0
    for part, level in _subschemas(schema, 1):
        if level > _MOST_LEVELS or not _is_supported(part):
            return False
        properties += len(part.get("properties", ()))
        enum_values += len(part.get("enum", ()))
    return properties <= _MOST_PROPERTIES and enum_values <= _MOST_ENUM_VALUES


def _is_supported(part: Any) -> bool:
    if not isinstance(part, dict) or _UNSUPPORTED & part.keys():
        return False
    if not part.keys() & {"type", "anyOf", "$ref"} or part.get("format", "uuid") not in _FORMATS:
        return False
    kinds = part["type"] if isinstance(part.get("type"), list) else [part.get("type")]
    if "array" in kinds and "items" not in part:
        return False
    if "object" not in kinds:
        return True
    all_required = set(part.get("required", ())) == set(part.get("properties", ()))
    return all_required and part.get("additionalProperties") is False


def _subschemas(schema: Any, level: int) -> Iterator[tuple[Any, int]]:
    """The schema and all those in it, each with how deep it lies."""
    yield schema, level
    for inner in schema.get("properties", {}).values():
        yield from _subschemas(inner, level + 1)
    if "items" in schema:
        yield from _subschemas(schema["items"], level + 1)
    definitions = schema.get("$defs") or schema.get("definitions") or {}
    for inner in (*schema.get("anyOf", ()), *definitions.values()):
        yield from _subschemas(inner, level)
