"""Finds a column by name. A name such as `order.items.0.sku` reaches into a column of objects or lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from burnish.core.errors import InputError, did_you_mean
from burnish.data.tables import DataTable, column_key
from burnish.data.tables.cells import cell_text
from burnish.data.values import ABSENT, dig, parse_container

_ROWS_FOR_NAMES = 200  # the first rows, in which the names of nested fields are looked for
_DEEPEST = 4  # levels at which they are looked for


class Address(NamedTuple):
    """Where a field is: a column of the table, and the steps from there."""

    column: str
    steps: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ".".join((self.column, *self.steps))

    def value(self, record: Mapping[str, str]) -> object:
        """The nested field of one record, or `ABSENT`."""
        return dig(parse_container(record[self.column], keep_spelling=True), self.steps)

    def text(self, record: Mapping[str, str]) -> str:
        if not self.steps:
            return record[self.column]
        value = self.value(record)
        return "" if value is ABSENT else cell_text(value, self.name)


def locate(table: DataTable, name: str) -> Address | None:
    """The column of this name, the field at this dotted name, or the only nested field that is called so."""
    if column := _column_named(table, name):
        return Address(column)
    steps = name.split(".")
    for cut in reversed(range(1, len(steps))):
        if column := _column_named(table, ".".join(steps[:cut])):
            address = Address(column, tuple(steps[cut:]))
            if any(address.value(record) is not ABSENT for record in table.records):
                return address
    namesakes = [each for each in nested_fields(table) if column_key(each.steps[-1]) == column_key(name)]
    return namesakes[0] if len(namesakes) == 1 else None


def find(table: DataTable, name: str) -> Address:
    """As `locate`, but a name that is not there is refused."""
    if address := locate(table, name):
        return address
    raise InputError(f"{table.origin} has no column {name!r}. {did_you_mean(name, all_names(table))}")


def all_names(table: DataTable) -> list[str]:
    """The columns, and the dotted names of the fields in them."""
    return [*table.columns, *(address.name for address in nested_fields(table))]


def nested_fields(table: DataTable) -> list[Address]:
    """The fields of the objects in the table's first rows, at any depth."""
    found: dict[Address, None] = {}
    for record in table.records[:_ROWS_FOR_NAMES]:
        for column, cell in record.items():
            if cell.startswith("{"):
                found.update(dict.fromkeys(_fields_in(parse_container(cell), Address(column))))
    return list(found)


def holds(outer: str, inner: str) -> bool:
    """Whether the field `inner` is the field `outer`, or lies in it. Both are dotted names."""
    return f"{column_key(inner)}.".startswith(f"{column_key(outer)}.")


def without(table: DataTable, addresses: Sequence[Address]) -> DataTable:
    """The table without these columns and nested fields."""
    if not addresses:
        return table
    gone = {address.column for address in addresses if not address.steps}
    columns = tuple(column for column in table.columns if column not in gone)
    records = [{column: record[column] for column in columns} for record in table.records]
    encoded = table.encoded and [dict(sources) for sources in table.encoded]
    for column, steps in addresses:
        if column in gone:
            continue
        for index, record in enumerate(records):
            value = parse_container(record[column], keep_spelling=True)
            if dig(value, steps) is not ABSENT:
                record[column] = cell_text(_emptied(value, steps), column)
                if encoded and column in encoded[index]:
                    encoded[index][column] = record[column]
    return replace(table, columns=columns, records=records, encoded=encoded)


def _emptied(value: Any, steps: Sequence[str]) -> object:
    """The value without the field at `steps`. A list keeps its length, so that places in it stay."""
    owner = dig(value, steps[:-1])
    if isinstance(owner, list):
        owner[int(steps[-1])] = None
    elif isinstance(owner, dict):
        for key in [key for key in owner if column_key(key) == column_key(steps[-1])]:
            del owner[key]
    return value


def _fields_in(value: object, address: Address) -> Iterator[Address]:
    if isinstance(value, dict) and len(address.steps) < _DEEPEST:
        for key, item in value.items():
            inner = Address(address.column, (*address.steps, key))
            yield inner
            yield from _fields_in(item, inner)


def _column_named(table: DataTable, name: str) -> str | None:
    if name in table.columns:
        return name
    wanted = column_key(name)
    return next((column for column in table.columns if column_key(column) == wanted), None)
