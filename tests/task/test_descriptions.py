"""Reading tools, and the descriptions in tools and schemas."""

import json

import pytest
from pydantic import BaseModel, Field

from burnish.core.errors import InputError
from burnish.task.descriptions import (
    read_tools,
    schema_descriptions,
    tool_descriptions,
    with_schema_descriptions,
    with_tool_descriptions,
)


def parameters(whole="object", number="number"):
    properties = {"query": {"description": "Words.", "type": "string"}, "type": {"type": number}}
    return {"type": whole, "properties": properties, "required": ["query"]}


NAMED = {"name": "web_search", "description": "Searches."}
CHAT = [{"type": "function", "function": {**NAMED, "parameters": parameters()}}]
LISTS = {
    "chat": CHAT,
    "responses": [{"type": "function", **NAMED, "parameters": parameters(), "strict": None}],
    "anthropic": [{**NAMED, "input_schema": parameters(), "cache_control": {"type": "ephemeral"}}],
    "mcp": [{**NAMED, "title": "Search", "inputSchema": parameters()}],
    "bfcl": [{**NAMED, "name": "web.search", "parameters": parameters("dict", "float")}],
}
WRAPPED = {
    "one": CHAT[0],
    "request": {"model": "m", "tools": CHAT},
    "mcp listing": {"jsonrpc": "2.0", "result": {"tools": LISTS["mcp"]}},
    "gemini": [{"functionDeclarations": [{**NAMED, "parameters": parameters("OBJECT", "NUMBER")}]}],
}


@pytest.mark.parametrize("layout", [*LISTS, *WRAPPED])
def test_every_layout_is_read_as_chat_completions(layout, tmp_path):
    given = (LISTS | WRAPPED)[layout]
    (tmp_path / "tools.json").write_text(json.dumps(given))
    for source in (tmp_path / "tools.json", json.dumps(given), repr(given), [given]):
        assert read_tools(source) == CHAT


def test_a_cell_may_be_empty_and_a_file_may_not(tmp_path):
    assert read_tools(" ") == []
    (tmp_path / "tools.json").touch()
    with pytest.raises(InputError, match="not valid JSON"):
        read_tools(tmp_path / "tools.json")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("[{", "not valid JSON"),
        ('["search"]', "has no name"),
        ([{"description": "x"}], "has no name"),
        ([{"name": "PDF&URL"}], "providers refuse the name 'PDF&URL'"),
        ([{"name": "a" * 65}], "up to 64"),
        ([{"name": "a.b"}, {"name": "a_b"}], "two functions are named 'a_b'"),
        ([{"type": "web_search"}], "provider's own tool"),
        ([{"name": "a", "description": 1}], "not text"),
        ([{"name": "a", "parameters": {"query": {"type": "string"}}}], "not an object's JSON Schema"),
        ([print], "not JSON serializable"),
    ],
)
def test_bad_tools_are_refused_with_the_cause(source, said):
    with pytest.raises(InputError, match=said):
        read_tools(source)


@pytest.mark.parametrize("layout", LISTS)
def test_only_a_tools_descriptions_change(layout):
    tools = LISTS[layout]
    before = json.dumps(tools)
    texts = tool_descriptions(tools)
    name = "tools.web_search"
    assert texts == {name: "Searches.", f"{name}.query": "Words.", f"{name}.type": ""}
    assert json.dumps(with_tool_descriptions(tools, texts)) == before
    changed = with_tool_descriptions(tools, {f"{name}.query": "Keywords.", "system": "Be brief."})
    assert json.dumps(changed) == before.replace("Words.", "Keywords.")
    assert json.dumps(tools) == before


class Line(BaseModel):
    """One line."""

    description: str = Field(description="What was sold.")


class Invoice(BaseModel):
    total: float | None
    first: Line
    lines: list[Line]


def test_a_schemas_descriptions_are_named_by_their_fields():
    schema = Invoice.model_json_schema()
    texts = schema_descriptions(schema)
    assert texts == {
        "schema.Line": "One line.",
        "schema.Line.description": "What was sold.",
        "schema.total": "",
        "schema.lines": "",
    }
    assert json.dumps(with_schema_descriptions(schema, texts)) == json.dumps(schema)
    changed = with_schema_descriptions(schema, {"schema.total": "With tax."})
    assert changed["properties"]["total"].pop("description") == "With tax."
    assert changed == schema


def test_each_place_has_a_name_of_its_own():
    branch = {"properties": {"id": {"type": "string"}}}
    schema = {"properties": {"a": {"items": {"anyOf": [branch, branch]}}, "a.id": {}, "b": True}}
    texts = {name: name for name in schema_descriptions(schema)}
    assert list(texts) == ["schema.a", "schema.a.id", "schema.a.id#2", "schema.a.id#3"]
    assert schema_descriptions(with_schema_descriptions(schema, texts)) == texts
