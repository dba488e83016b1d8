"""How large an input may be. The limits are far above real use; docs/data-files.md lists them."""

from burnish.core.errors import InputError

MAX_FILE_BYTES = 256_000_000
MAX_INFLATED_BYTES = 512_000_000  # a workbook or Parquet file, once unpacked
MAX_WORKBOOK_MEMORY = 2_000_000_000
MAX_WORKBOOK_SECONDS = 60
MAX_ROWS = 1_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 20_000_000
MAX_ROW_CHARS = 10_000_000
MAX_NESTING = 64
MAX_RENDER_MEMORY = 1_000_000_000
MAX_RENDER_SECONDS = 5
RENDERS_AT_ONCE = 100  # of a template, which must together take less than those seconds
MAX_YAML_BYTES = 1_000_000
MAX_YAML_SIZE = 10_000_000  # characters, with each alias counted as what it stands for


def check_limit(amount: int, limit: int, where: str, unit: str, fix: str = "Use a smaller sample.") -> None:
    if amount > limit:
        raise InputError(f"{where} is over the limit of {limit:,} {unit}. {fix}")


def check_shape(rows: int, columns: int, where: str) -> None:
    check_limit(rows, MAX_ROWS, where, "rows")
    check_limit(columns, MAX_COLUMNS, where, "columns", "Keep only the columns that the task needs.")
    check_limit(rows * columns, MAX_CELLS, where, "cells")


def check_row_length(length: int, where: str) -> None:
    check_limit(length, MAX_ROW_CHARS, where, "characters in a row", "Shorten or remove it.")


def check_nesting(depth: int, where: str) -> None:
    check_limit(depth, MAX_NESTING, where, "levels of nesting", "Flatten it.")


def check_inflated(size: int, where: str) -> None:
    check_limit(size, MAX_INFLATED_BYTES, where, "bytes once unpacked")
