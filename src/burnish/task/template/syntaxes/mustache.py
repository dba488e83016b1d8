"""Mustache, as its specification has it, rendered by mstache."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from burnish.data.limits import MAX_NESTING
from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable, make_slot

_TAG = re.compile(
    r"\{\{(?P<triple>\{)?\s*+(?P<sign>[#^/!&><$=]?)(?P<name>(?:(?!\}\}).)*+)(?:\}\}(?(triple)\})|\Z|\}\})",
    re.DOTALL,
)
_NAME = re.compile(r"\.|[\w?-]+(?:\.[\w?-]+)*")
_UNSUPPORTED = {
    ">": "a partial, and burnish reads no other files. Paste its text in",
    "<": "a parent template, and burnish reads no other files. Paste its text in",
    "$": "a block of a parent template. Replace it with its text",
    "=": "a change of delimiters, which burnish does not follow. Use double braces",
}


class Mustache(Syntax):
    name = "mustache"
    title = "Mustache"

    def slots(self, text: str) -> tuple[Slot, ...]:
        return _slots(text)

    def fault(self, text: str) -> str | None:
        open_sections: list[str] = []
        for tag in _TAG.finditer(text):
            if problem := _problem(tag, open_sections):
                line = text.count("\n", 0, tag.start()) + 1
                return f"line {line}: {tag[0]!r:.40} is {problem}"
        return f"the section {open_sections[-1]!r} is never closed" if open_sections else None

    def render(self, text: str, values: Mapping[str, object]) -> str:
        import mstache

        return mstache.render(text, values, getter=_look_up, strict=True)

    def escape(self, text: str) -> str | None:
        return None if "{{" in text else text


@lru_cache(maxsize=1024)
def _slots(text: str) -> tuple[Slot, ...]:
    found = []
    sections: list[Slot] = []
    for tag in _TAG.finditer(text):
        sign, name = tag["sign"], tag["name"].strip()
        variables: tuple[Variable, ...] = ()
        if sign in ("", "&", "#", "^") and name != "." and _NAME.fullmatch(name):
            in_a_loop = any("#" in section.spelling for section in sections)
            variables = (Variable(tuple(name.split(".")), maybe_local=in_a_loop),)
        unescaped = bool(tag["triple"]) or sign == "&"
        within = tuple(section.start for section in sections)
        slot = make_slot(
            text, tag.span(), variables, prints=sign in ("", "&"), verbatim=unescaped, within=within
        )
        found.append(slot)
        if sign in ("#", "^") and len(sections) < MAX_NESTING:
            sections.append(slot)
        elif sign == "/" and sections:
            sections.pop()
    return tuple(found)


def _problem(tag: re.Match[str], open_sections: list[str]) -> str | None:
    """What is wrong with a tag. It also opens or closes its section."""
    sign, name = tag["sign"], tag["name"].strip()
    if not tag[0].endswith("}}}" if tag["triple"] else "}}"):
        return "never closed"
    if sign in _UNSUPPORTED:
        return _UNSUPPORTED[sign]
    if sign == "!":
        return None
    if not _NAME.fullmatch(name) or name == "else" or (tag["triple"] and sign):
        return "not a name. Helpers and filters are not Mustache"
    if sign in ("#", "^"):
        open_sections.append(name)
    if sign == "/" and not (open_sections and open_sections.pop() == name):
        return "the end of a section that is not open"
    return "nested too deeply" if len(open_sections) > MAX_NESTING else None


def _look_up(scope: Any, scopes: Sequence[Any], key: Any, default: Any = None) -> Any:
    """A name's value, from the data alone. The library's own look-up would also call Python's methods."""
    if key == ".":
        return scope
    first, *steps = key.split(".")
    owners = (each for each in (scope, *reversed(scopes)) if isinstance(each, Mapping) and first in each)
    value = next(owners, {}).get(first, default)
    for step in steps:
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else default
        elif isinstance(value, list) and step == "length":
            value = len(value)
        else:
            value = value.get(step, default) if isinstance(value, Mapping) else default
    return value
