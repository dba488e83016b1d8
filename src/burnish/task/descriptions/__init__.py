"""Tools and schemas: reading them, and rewriting their descriptions."""

from burnish.task.descriptions.texts import (
    schema_descriptions,
    tool_descriptions,
    with_schema_descriptions,
    with_tool_descriptions,
)
from burnish.task.descriptions.tools import read_tools

__all__ = [
    "read_tools",
    "schema_descriptions",
    "tool_descriptions",
    "with_schema_descriptions",
    "with_tool_descriptions",
]
