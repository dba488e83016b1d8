"""Rows that are already objects: lists, dicts of columns, data frames and Parquet files."""

from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from itertools import count
from typing import Any

from burnish.core.errors import InputError, listed
from burnish.data.limits import MAX_CELLS, check_inflated, check_limit, check_row_length, check_shape
from burnish.data.tables.cells import cell_json, cell_text
from burnish.data.tables.table import DataTable, check_distinct, column_key


def read_object(source: Any, origin: str) -> DataTable:
    if isinstance(source, Mapping):
        return read_items(_rows_of_mapping(source, origin), origin)
    if not isinstance(source, list | tuple) and (rows := _rows_of_frame(source, origin)) is not None:
        return read_items(rows, origin)
    if not isinstance(source, Iterable) or isinstance(source, bytes | Set) or hasattr(source, "read"):
        kind = type(source).__name__
        raise InputError(f"Cannot read rows from a {kind}. Give a path, a list of dicts or a data frame.")
    return read_items(source, origin)


def read_items(
    items: Iterable[object], origin: str, lines: Iterable[int] | None = None, unit: str = "row"
) -> DataTable:
    """A table from its rows.

    Args:
        items: Each is a dict, or else all are bare inputs.
        origin: Their source's name, for an error.
        lines: The number of each, if that is not its place.
        unit: The word for such a number.
    """
    by_key: dict[str, str] = {}  # each column under its first spelling
    spellings: dict[object, str] = {}
    records: list[dict[str, str]] = []
    encoded: list[dict[str, str]] = []
    numbers = []
    kinds = set()
    for number, item in zip(lines or count(1), items, strict=False):
        where = f"{origin}, {unit} {number}"
        if item is None:
            continue
        kinds.add(isinstance(item, Mapping))
        if len(kinds) > 1 or isinstance(item, list | tuple):
            raise InputError(f'{where}: write every row with named cells, like {{"question": "..."}}.')
        cells = item if isinstance(item, Mapping) else {"input": item}
        for name in cells:
            if name not in spellings:
                typed = cell_text(name, where).strip() or "unnamed"
                spellings[name] = by_key.setdefault(column_key(typed), typed)
        record = {spellings[name]: cell_text(value, where) for name, value in cells.items()}
        if len(record) < len(cells):
            check_distinct((spellings[name] for name in cells), where)
        check_row_length(sum(map(len, record.values())), where)
        check_shape(number if lines is None else len(records), len(by_key), origin)
        if any(map(str.strip, record.values())):
            records.append(record)
            encoded.append(_encode(cells, record, spellings, where))
            numbers.append(number)

    columns = tuple(by_key.values())
    for index, record in enumerate(records):
        if len(record) < len(columns):
            encoded[index] |= {column: "" for column in columns if column not in record}
        records[index] = {column: record.get(column, "") for column in columns}
    return DataTable(origin, columns, records, numbers, encoded)


def _encode(
    cells: Mapping[object, object], record: dict[str, str], columns: dict[object, str], where: str
) -> dict[str, str]:
    """The JSON of each cell that is not text, by column."""
    encoded = {}
    for name, value in cells.items():
        column = columns[name]
        if isinstance(value, dict | list):  # its text is its JSON already
            encoded[column] = record[column]
        elif type(value) is not str and (source := cell_json(value, where)):
            encoded[column] = source
    return encoded


def _rows_of_mapping(source: Mapping[Any, Any], origin: str) -> Iterable[object]:
    """The rows of a dict of columns, or of the one list of objects that a dict wraps."""
    if source and all(_is_numbered(column) for column in source.values()):  # pandas' to_dict and to_json
        places = dict.fromkeys(place for column in source.values() for place in column)
        return ({name: column.get(place) for name, column in source.items()} for place in places)
    lists = {name: value for name, value in source.items() if _is_column(value)}
    tables = [name for name, rows in lists.items() if isinstance(next(iter(rows), None), Mapping)]
    lengths = {len(column) for column in lists.values()}
    if len(tables) < len(lists) == len(source) and len(lengths) == 1:
        return (dict(zip(source, row, strict=True)) for row in zip(*source.values(), strict=True))
    if len(tables) == 1:
        return list(lists[tables[0]])
    if tables:
        raise InputError(f"{origin} holds several lists of rows ({listed(tables)}). Keep one.")
    if len(lengths) > 1 and len(lists) == len(source):
        raise InputError(f"The columns of {origin} ({listed(lists)}) differ in length. Make them equal.")
    raise InputError(f'{origin} holds no list of rows. Write it like [{{"question": "..."}}, ...].')


def _is_numbered(value: object) -> bool:
    return isinstance(value, Mapping) and all(str(key).isdigit() for key in value)


def _is_column(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping | Set)


def _rows_of_frame(source: Any, origin: str) -> Iterator[object] | None:
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(source):
        check_distinct(map(str, source.columns), origin)
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index()  # a named index is a column to its owner
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    check_shape(*frame.shape, origin)
    columns = [
        column.to_numpy() if column.dtype == nw.Float32 else column.to_list()  # to_list would add digits
        for column in frame.iter_columns()
    ]
    return (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))


def read_parquet(data: bytes, origin: str) -> DataTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, len(file.schema_arrow), origin)
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_limit(sum(chunk.num_values for chunk in chunks), MAX_CELLS, origin, "cells")
        check_inflated(sum(chunk.total_uncompressed_size for chunk in chunks), origin)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_distinct(names, origin)
        batches = []
        size = 0
        for batch in file.iter_batches(64, columns=names):  # a repeated value is stored once, so count again
            size += batch.nbytes
            check_inflated(size, origin)
            batches.append(batch)
        return read_object(pa.Table.from_batches(batches) if batches else [], origin)
    except pa.ArrowException, OSError, OverflowError, UnicodeError:
        raise InputError(f"{origin} is a damaged Parquet file. Save or download it again.") from None
