"""A cell as the value that a program would hold: a list, an object, a number or a flag.

Every cell is kept as text. A template with loops and conditions needs the value behind that text.
"""

import ast
import json
import operator
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from burnish.data.tables import column_key
from burnish.data.tables.cells import JsonNumber

ABSENT = object()  # the value of a field that a row does not have
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(\.\d{1,30})?")
_LONGEST_PYTHON_LITERAL = 100_000  # characters


class Fields(dict[str, str]):
    """A row's cells as text, with what is known of their types.

    Args:
        cells: The text of each column.
        encoded: The source of each cell that is not text. An empty source means that the row lacks the field.
        typed: Whether the file has types, as JSON has. If not, `12` may be a number as well as text.
    """

    def __init__(self, cells: Mapping[str, str], encoded: dict[str, str], *, typed: bool) -> None:
        super().__init__(cells)
        self.encoded = encoded
        self.typed = typed


def value_of(fields: Mapping[str, str], column: str) -> object:
    """The value of a cell. One from a file without types still prints just as it was typed."""
    text = fields[column]
    if not isinstance(fields, Fields):
        return _untyped(text)
    source = fields.encoded.get(column)
    if not fields.typed:
        return _untyped(text) if source is None else as_container(source)
    if source is None:
        return text
    return json.loads(source) if source else ABSENT


def parse_container(text: str, *, keep_spelling: bool = False) -> Any:
    """The list or object that a cell holds as JSON, or as pandas writes one. None if it holds neither.

    Args:
        text: The cell.
        keep_spelling: Whether a number stays as it is spelt, as a `JsonNumber`.
    """
    text = text.strip()
    if not text.startswith(("[", "{")):
        return None
    number = JsonNumber if keep_spelling else None
    try:
        return json.loads(text, parse_int=number, parse_float=number)
    except ValueError, RecursionError:
        return _python_literal(text)


def as_container(text: object) -> object:
    """The list or object in this text, which prints as the text. Any other value stays as it is."""
    parsed = parse_container(text) if isinstance(text, str) else None
    if parsed is None:
        return text
    container = _TextList(parsed) if isinstance(parsed, list) else _TextDict(parsed)
    container._text = str(text)
    return container


def dig(value: object, steps: Sequence[str]) -> object:
    """What lies at a path of keys and list positions, or `ABSENT`. Keys match as column names do."""
    for step in steps:
        if isinstance(value, dict):
            value = _by_key(value, step)
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            in_range = -len(value) <= int(step) < len(value)
            value = value[int(step)] if in_range else ABSENT
        else:
            return ABSENT
    return value


def _by_key(value: dict[Any, object], key: str) -> object:
    if key in value:
        return value[key]
    wanted = column_key(key)
    for name, item in value.items():
        if column_key(str(name)) == wanted:
            return item
    return ABSENT


def _python_literal(text: str) -> Any:
    if len(text) > _LONGEST_PYTHON_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # an unknown escape makes the parser warn
            value = ast.literal_eval(text)
        plain = json.loads(json.dumps(value))  # refuses sets and bytes, and makes tuples lists
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return None
    return plain if isinstance(value, list | dict) else None


def _untyped(text: str) -> str:
    if text.lower() in ("true", "false"):
        return _TextScalar(text, text.lower() == "true")
    if number := _NUMBER.fullmatch(text):
        return _TextScalar(text, float(text) if number[1] else int(text))
    return text


class _TextList(list[Any]):
    _text = ""

    def __str__(self) -> str:
        return self._text


class _TextDict(dict[str, Any]):
    _text = ""

    def __str__(self) -> str:
        return self._text


def _mixed(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """An operator that acts on the text beside other text, and on the value beside a number."""

    def method(cell: _TextScalar, other: object) -> Any:
        if isinstance(other, _TextScalar):
            return operation(cell._value, other._value)
        if isinstance(other, str):
            return operation(str(cell), other)
        return operation(cell._value, other)

    return method


def _reflected(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return _mixed(lambda cell, other: operation(other, cell))


class _TextScalar(str):
    """Text such as `0` or `FALSE`, from a file that cannot say whether it is text. It serves as either."""

    _value: float

    def __new__(cls, text: str, value: float) -> _TextScalar:
        cell = super().__new__(cls, text)
        cell._value = value
        return cell

    def __getnewargs__(self) -> tuple[str, float]:  # type: ignore[override]
        return str(self), self._value

    def __bool__(self) -> bool:
        return bool(self._value)

    def __hash__(self) -> int:
        return hash(str(self))

    def __format__(self, specification: str) -> str:
        if re.search(r"[,_bcdeEfFgGnoxX%]$", specification):
            return format(self._value, specification)
        return format(str(self), specification)

    def __round__(self, places: int | None = None) -> float:
        return round(self._value, places)

    def __abs__(self) -> float:
        return abs(self._value)

    __eq__ = _mixed(operator.eq)
    __ne__ = _mixed(operator.ne)
    __lt__ = _mixed(operator.lt)
    __le__ = _mixed(operator.le)
    __gt__ = _mixed(operator.gt)
    __ge__ = _mixed(operator.ge)
    __add__ = _mixed(operator.add)
    __sub__ = _mixed(operator.sub)
    __mul__ = _mixed(operator.mul)
    __mod__ = _mixed(operator.mod)
    __truediv__ = _mixed(operator.truediv)
    __floordiv__ = _mixed(operator.floordiv)
    __radd__ = _reflected(operator.add)
    __rsub__ = _reflected(operator.sub)
    __rmul__ = _reflected(operator.mul)
    __rtruediv__ = _reflected(operator.truediv)
