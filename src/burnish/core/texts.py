"""What burnish itself says to models. Each text is a Jinja file in a `prompts` folder beside its sender."""

import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment

_OUR_TAG = re.compile(
    r"<(?=\s*/?\s*(prompt|verdict|score|reasons|points|request|answer(_[ab])?|reference|rubric"
    r"|think|add|old|new)\s*>|add to=|/?other_prompt\b)",
    re.IGNORECASE,
)


def render(packages: str | tuple[str, ...], name: str, *, chinese: bool = False, **values: object) -> str:
    """The text `name`.txt, or its Chinese form `name`.zh.txt where that is wanted and exists.

    It, and any text that it includes, comes from the first of the `packages` that has it.
    """
    names = [f"{name}.zh.txt", f"{name}.txt"] if chinese else [f"{name}.txt"]
    return _environment(packages).select_template(names).render(values).strip()


def render_source(packages: str | tuple[str, ...], source: str, **values: object) -> str:
    """The same for a text that is not in a file."""
    return _environment(packages).from_string(source).render(values).strip()


@cache
def sources_in(package: str) -> list[str]:
    """All of a package's texts, as they are written."""
    return [file.read_text("utf-8") for file in sorted((files(package) / "prompts").iterdir(), key=str)]


def quoted(text: str) -> str:
    """Text in which nothing can pass for one of our tags, even if the reader repeats it."""
    return _OUR_TAG.sub("‹", text)


def literal(text: str) -> str:
    """A pattern for just this text. Unlike `re.escape`, it leaves spaces as the engine wants them."""
    return re.sub(r"([^\w\s])", r"\\\1", text)


def is_chinese(text: str) -> bool:
    return len(re.findall(r"[\u4e00-\u9fff]", text)) > len(re.findall(r"[A-Za-z]+|[\u3040-\u30ff]", text))


@cache
def _environment(packages: str | tuple[str, ...]) -> Environment:
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    names = [packages] if isinstance(packages, str) else packages
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name, "prompts") for name in names]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["quoted"] = quoted
    return environment
