"""The one form that every source of rows is read into."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from burnish.core.errors import InputError
from burnish.core.messages import Image


@dataclass(frozen=True)
class DataTable:
    origin: str
    """The file's name, or "the data", for messages."""
    columns: tuple[str, ...]
    records: list[dict[str, str]]
    """Each holds every column. A missing cell is ""."""
    numbers: list[int]
    """Each record's row in a spreadsheet, its line of JSON or its place in a list, from 1."""
    encoded: list[dict[str, str]] | None = None
    """For each record, the JSON of its cells that were not text, and "" for a cell that it lacked.

    None where the source has no types, as in a CSV file.
    """
    images: dict[str, Image] = field(default_factory=dict)
    """By the markers that stand for them in the cells."""


def column_key(name: str) -> str:
    """The fold under which two column names are the same: `Gold Answer`, `gold_answer`, `gold-answer`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", folded) or folded.strip()


def check_distinct(names: Iterable[str], where: str) -> None:
    seen: set[str] = set()
    for name in names:
        if (key := column_key(name)) in seen:
            raise InputError(f"{where} has two columns named {name!r}. Rename or delete one.")
        seen.add(key)
