"""An outline in each tool's own syntax."""

import json
import re
from textwrap import indent

from burnish.core.errors import InputError
from burnish.report.export.decoding import (
    Decoding,
    for_anthropic,
    for_langchain,
    for_openai,
    for_promptfoo,
    titled,
)
from burnish.report.export.outline import Outline, identifiers

_PROMPTFOO_PROVIDERS = {"openai": "openai:chat", "anthropic": "anthropic:messages", "gemini": "google"}
_ECHO = "echo  # returns the prompt; name your model here"
# What Nunjucks would read as the start of a tag, beside a gap too, or as the end of a comment.
_NUNJUCKS = re.compile(r"\{(?=[{%#]|\Z)|#(?=\})")


def openai(outline: Outline, model: str, decoding: Decoding) -> str:
    return as_json({"messages": _double_braced(outline), **for_openai(decoding, model)})


def anthropic(outline: Outline, model: str, decoding: Decoding) -> str:
    messages = _double_braced(outline)
    system = {"system": messages.pop(0)["content"]} if messages[0]["role"] == "system" else {}
    return as_json({**system, "messages": messages, **for_anthropic(decoding)})


def langchain(outline: Outline, model: str, decoding: Decoding) -> str:
    names = dict(zip(outline.spelt, identifiers(outline.spelt.values()), strict=True))
    messages = outline.write(
        lambda text: re.sub(r"[{}]", r"\g<0>\g<0>", text), lambda gap: f"{{{names[gap]}}}"
    )
    lines = "".join(f"        ({each['role']!r}, {each['content']!r}),\n" for each in messages)
    module = "from langchain_core.prompts import ChatPromptTemplate\n\n"
    module += f"prompt = ChatPromptTemplate.from_messages(\n    [\n{lines}    ]\n)\n"
    if settings := for_langchain(decoding, model):
        module += f"\n# For init_chat_model(NAME, **settings).\nsettings = {settings!r}\n"
    if decoding.response_schema:
        module += f"\n# For with_structured_output(schema).\nschema = {titled(decoding.response_schema)!r}\n"
    if decoding.tools:
        module += f"\n# For bind_tools(tools).\ntools = {decoding.tools!r}\n"
    return module


def promptfoo(outline: Outline, model: str, decoding: Decoding) -> str:
    """Its variables are named after the columns, since promptfoo reads them from the same file."""
    names = dict(zip(outline.spelt, identifiers(outline.spelt), strict=True))
    messages = outline.write(
        lambda text: _NUNJUCKS.sub(r"{{ '\g<0>' }}", text), lambda gap: f"{{{{{names[gap]}}}}}"
    )
    known = re.fullmatch(rf"({'|'.join(_PROMPTFOO_PROVIDERS)}):(\w[\w.-]*)", model)
    provider = f"{_PROMPTFOO_PROVIDERS[known[1]]}:{known[2]}" if known else _ECHO
    kind = known[1] if known else ""
    if kind == "openai" and decoding.tools:  # its reasoning models call tools only in this API
        kind = "openai:responses"
        provider = provider.replace("openai:chat", kind)
    config = as_json(for_promptfoo(decoding, kind))
    return (
        f"# promptfoo eval -c THIS_FILE -t ROWS.csv, with the columns: {', '.join(names.values())}\n"
        f"prompts:\n  - label: burnish\n    raw: |\n{indent(as_json(messages), ' ' * 6)}"
        f"providers:\n  - id: {provider}\n    config:\n{indent(config, ' ' * 6)}"
    )


def _double_braced(outline: Outline) -> list[dict[str, str]]:
    """These APIs have no templates and no escapes, so text must not look like one of the gaps."""
    names = dict(zip(outline.spelt, identifiers(outline.spelt.values()), strict=True))
    gaps = {column: f"{{{{{name}}}}}" for column, name in names.items()}

    def unchanged(text: str) -> str:
        if clash := next((gap for gap in gaps.values() if gap in text), None):
            raise InputError(
                f"{clash} is both a placeholder and plain text in this prompt, and this format cannot tell "
                "them apart. Use --format langchain or promptfoo."
            )
        return text

    return outline.write(unchanged, gaps.__getitem__)


def as_json(value: object) -> str:
    """Readable in any language, with only unprintable characters escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return (
        "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)
        + "\n"
    )
