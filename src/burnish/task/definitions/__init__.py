"""What a request defines beside its messages: tools to call, and a schema for the reply."""

import json
from dataclasses import dataclass
from typing import Any

from burnish.core.errors import InputError
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.nested import find, locate
from burnish.data.tables import DataTable
from burnish.data.values import parse_container
from burnish.task.descriptions import (
    read_tools,
    schema_descriptions,
    tool_descriptions,
    with_schema_descriptions,
    with_tool_descriptions,
)
from burnish.task.settings import Settings

_USUAL_COLUMN = "tools"  # as in OpenAI's files for fine-tuning


@dataclass(frozen=True)
class Definitions:
    """A task's tools and schema, whose descriptions a search may rewrite.

    Attributes:
        tools: Those that all rows have.
        tools_column: Where each row has its own.
        schema: The response schema, if its descriptions are to be rewritten. Otherwise the model holds it.
        edited: Whether there are descriptions among the task's prompts.
    """

    tools: list[dict[str, Any]] | None = None
    tools_column: str | None = None
    schema: dict[str, Any] | None = None
    edited: bool = False

    @property
    def has_tools(self) -> bool:
        return bool(self.tools or self.tools_column)

    def descriptions(self) -> dict[str, str]:
        """The texts to rewrite, by name."""
        if not self.edited:
            return {}
        return schema_descriptions(self.schema) if self.schema else tool_descriptions(self.tools or [])

    def for_request(self, prompts: Prompts, row: Row) -> dict[str, str]:
        """The fields of the request for a row, with the descriptions that `prompts` has."""
        fields = {}
        if self.tools:
            fields["tools"] = json.dumps(with_tool_descriptions(self.tools, prompts), ensure_ascii=False)
        elif self.tools_column and (cell := row.fields[self.tools_column].strip()) not in ("", "[]"):
            fields["tools"] = json.dumps(read_tools(cell), ensure_ascii=False)
        if self.schema:
            fields["schema"] = json.dumps(with_schema_descriptions(self.schema, prompts))
        return fields

    @property
    def bare_tools(self) -> list[dict[str, Any]]:
        """Without any descriptions that are being rewritten, which an optimizer is shown apart."""
        return with_tool_descriptions(self.tools or [], dict.fromkeys(self.descriptions(), ""))

    @property
    def bare_schema(self) -> dict[str, Any] | None:
        """The same for the schema."""
        return self.schema and with_schema_descriptions(self.schema, dict.fromkeys(self.descriptions(), ""))

    def show(self, prompts: Prompts) -> str:
        """What is being rewritten, as a JSON file."""
        if self.schema:
            return json.dumps(with_schema_descriptions(self.schema, prompts), ensure_ascii=False, indent=2)
        return json.dumps(with_tool_descriptions(self.tools or [], prompts), ensure_ascii=False, indent=2)


def read_definitions(settings: Settings, table: DataTable, mentioned: list[str]) -> Definitions:
    """Read and check them.

    Args:
        settings: With the response schema already read.
        table: The rows.
        mentioned: The columns that the prompts show as text.
    """
    source = settings.tools or _usual_column(table, mentioned)
    tools, column = None, None
    if isinstance(source, str):
        column = find(table, source).name
        _check_cells(table, column)
    elif source:
        tools = read_tools(source)

    if settings.edit == "schema":
        if not isinstance(settings.response_schema, dict) or not schema_descriptions(
            settings.response_schema
        ):
            raise InputError("--edit schema needs a schema with fields. Pass --response-schema FILE.")
        return Definitions(tools, column, settings.response_schema, edited=True)
    if settings.edit == "tools":
        if column and len(cells := set(map(find(table, column).text, table.records))) == 1:
            tools = read_tools(cells.pop())
        if not tools:
            raise InputError("--edit tools needs one list of tools for all the rows. Pass --tools FILE.json.")
    return Definitions(tools, column, edited=settings.edit == "tools")


def _usual_column(table: DataTable, mentioned: list[str]) -> str | None:
    address = locate(table, _USUAL_COLUMN)
    if not address or address.name in mentioned:
        return None
    first = parse_container(next(filter(None, map(address.text, table.records)), ""))
    holds_functions = isinstance(first, list) and any(
        "function" in each for each in first if isinstance(each, dict)
    )
    return address.name if holds_functions else None


def _check_cells(table: DataTable, column: str) -> None:
    cells = dict(zip(map(find(table, column).text, table.records), table.numbers, strict=True))
    for cell, number in cells.items():
        if cell.strip() not in ("", "[]"):
            try:
                read_tools(cell)
            except InputError as error:
                raise InputError(f"{table.origin}, row {number}: {error}") from None
