"""Rows of cells, from a CSV file or a sheet, as a table: where the header is, and which columns count."""

from collections.abc import Sequence, Set
from statistics import median_low
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.data.limits import check_row_length, check_shape
from burnish.data.tables.table import DataTable, check_distinct, column_key

HEAD = 30  # the rows in which a header is looked for


class Line(NamedTuple):
    number: int
    cells: list[str]

    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    def hits(self, wanted: Set[str]) -> int:
        """How many of the wanted column keys this line names."""
        return len(wanted & {column_key(cell) for cell in self.cells if len(cell) < 200})


def find_header(lines: Sequence[Line], wanted: Set[str]) -> int:
    """The index of the header among lines that are not blank. What stands above it is a title."""
    head = lines[:HEAD]
    filled = [line.filled() for line in head]
    left = min(cells[0] for cells in filled)
    widest = max(map(len, filled))
    usual = median_low(map(len, filled))

    def is_title(index: int) -> bool:
        count = len(filled[index])
        starts_left = filled[index][0] == left
        if count == 1:
            return widest > (1 if starts_left else 2)  # pandas leaves the first of two columns unnamed
        gap_below = head[index + 1].number > head[index].number + 1
        padded = 2 * count < usual <= len(head[index].cells)
        return starts_left and count < usual and (gap_below or padded)

    by_shape = next((index for index in range(len(head) - 1) if not is_title(index)), len(head) - 1)
    hits = [line.hits(wanted) for line in head]
    by_name = hits.index(max(hits))
    # One wanted name alone may be a cell of data, such as the label "question".
    set_apart = head[by_name].number > head[by_name - 1].number + 1 and by_name < 5
    if hits[by_name] > 1 or (hits[by_name] and (by_name <= by_shape or set_apart or widest == 1)):
        return by_name
    return by_shape


def to_table(lines: Sequence[Line], origin: str, unit: str) -> DataTable:
    """A table from its header and the lines below it. `unit` is the word for a line in messages."""
    header = [cell.strip() for cell in lines[0].cells]
    # Files that were joined repeat their header.
    repeated = lines[0].cells if len(lines[0].filled()) > 1 else None
    body = [line for line in lines[1:] if line.cells != repeated]
    width = max(len(line.cells) for line in lines)
    check_shape(len(body), width, origin)

    columns: dict[int, str] = {}
    for index, name in enumerate(header + [""] * (width - len(header))):
        cells = (cell for line in body for cell in line.cells[index : index + 1] if cell.strip())
        # A column with no name is left out if it is empty, or holds the row numbers that pandas and R write.
        if name or any(index > 0 or not cell.isdigit() for cell in cells):
            columns[index] = name or f"column {index + 1}"
    try:
        check_distinct(columns.values(), f"{origin}, {unit} {lines[0].number}")
    except InputError as error:
        raise InputError(f"{error} If that is data, add a header above it.") from None

    records = []
    for number, row in body:
        check_row_length(sum(map(len, row)), f"{origin}, {unit} {number}")
        records.append({name: row[index] if index < len(row) else "" for index, name in columns.items()})
    return DataTable(origin, tuple(columns.values()), records, [line.number for line in body])
