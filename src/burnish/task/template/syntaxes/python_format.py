"""Python's `str.format`, which LangChain's templates use too."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import Formatter
from typing import Any

from burnish.data.values import ABSENT, dig
from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable, make_slot

# An escaped brace, a field with any fields in its format, or a brace that is out of place.
_TOKEN = re.compile(r"\{\{|\}\}|\{(?P<field>(?:[^{}]|\{[^{}]*+\})*+)\}|[{}]")
_FIELD_NAME = re.compile(r"""[^\W\d][\w -]*+(?:\.\w+|\[[^\[\]"']+\])*+""")


class _DataFormatter(Formatter):
    """Reads `{a.b}` and `{a[b]}` from the row's data, and never from an attribute of a Python object."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, str]:
        value = dig(dict(kwargs), _path(field_name))
        if value is ABSENT:
            raise LookupError(f"there is no {field_name}")
        return value, field_name


class PythonFormat(Syntax):
    name = "format"
    title = "str.format"

    def slots(self, text: str) -> tuple[Slot, ...]:
        return _slots(text)

    def fault(self, text: str) -> str | None:
        for slot in _slots(text):
            if not slot.variables:
                line = text.count("\n", 0, slot.start) + 1
                return f"line {line}: {slot.spelling!r:.40} is not a named field. Double a brace that is text"
        return None

    def render(self, text: str, values: Mapping[str, object]) -> str:
        return _DataFormatter().vformat(text, (), values)

    def escape(self, text: str) -> str:
        return text.replace("{", "{{").replace("}", "}}")


@lru_cache(maxsize=1024)
def _slots(text: str) -> tuple[Slot, ...]:
    found = []
    for token in _TOKEN.finditer(text):
        if token[0] not in ("{{", "}}"):
            verbatim = bool(_FIELD_NAME.fullmatch(token["field"] or ""))
            found.append(make_slot(text, token.span(), _variables(token[0]), verbatim=verbatim))
    return tuple(found)


def _variables(tag: str) -> tuple[Variable, ...]:
    """Those of a field and of its format, as in `{price:.{places}f}`. Empty if the tag is not a field."""
    try:
        [(_, name, specification, _)] = Formatter().parse(tag)
        inner = [field for _, field, _, _ in Formatter().parse(specification or "") if field is not None]
    except ValueError:
        return ()
    names = [name or "", *inner]
    if not all(map(_FIELD_NAME.fullmatch, names)):
        return ()
    return tuple(Variable(_path(each)) for each in names)


def _path(field_name: str) -> tuple[str, ...]:
    steps = re.findall(r"\[([^\]]+)\]|([^.\[]+)", field_name)
    return tuple(in_brackets or after_dot for in_brackets, after_dot in steps)
