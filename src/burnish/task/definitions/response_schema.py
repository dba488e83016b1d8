"""The JSON Schema for a target's replies, out of whatever a request wraps it in."""

import json
from pathlib import Path
from typing import Any

from burnish.core.errors import InputError
from burnish.data.files import expand_user, read_text

# Where the providers' requests, and their definitions of tools, keep the schema or a wrapper of it.
_WRAPPERS = (
    "response_format",
    "text",
    "format",
    "json_schema",
    "schema",
    "function",
    "parameters",
    "input_schema",
    "response_schema",
    "responseSchema",
)
_KEYWORDS = ("properties", "items", "enum", "anyOf", "oneOf", "allOf", "$ref", "$schema")


def read_schema(source: Path | dict[str, Any] | None) -> dict[str, Any] | None:
    """The bare schema in a file or a dict."""
    if source is None:
        return None
    schema = _read_file(source) if isinstance(source, Path) else source
    while not any(keyword in schema for keyword in _KEYWORDS):
        inner = [schema[key] for key in _WRAPPERS if isinstance(schema.get(key), dict)]
        if not inner:
            break
        schema = inner[0]
    if schema.get("type") in ("json_object", "json_schema", "function", "text"):
        raise InputError(
            f"The response schema is a format of the type {schema['type']}, with no schema in it."
        )
    return schema


def _read_file(path: Path) -> dict[str, Any]:
    try:
        schema = json.loads(read_text(expand_user(path)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). It must hold a JSON Schema.") from None
    if not isinstance(schema, dict):
        raise InputError(f"{path} must hold a JSON Schema, which is an object.")
    return schema
