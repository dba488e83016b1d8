"""Which rows the search may see, and which are kept for the test."""

import hashlib
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.rows import Row

HELD_OUT = 0.4
FEWEST_TEST_ROWS = 4  # fewer could prove nothing, so they serve the search instead


class Split(NamedTuple):
    """Both sides are in an order in which the first rows, however few, are a fair sample."""

    search: list[Row]
    test: list[Row]  # one row for each input: a repeat is no further evidence


def identity(row: Row) -> str:
    """Inputs that differ only in case or spacing are the same input."""
    return _fold("\n".join([*(turn.text for turn in row.history), row.input, *row.follow_ups]))


def split(rows: Sequence[Row], *, size: float | None, seed: int, test: Sequence[Row] | None = None) -> Split:
    """Hold out `size` distinct inputs, or that share of them; or else the given `test` rows."""
    name = cache(identity)  # it is most of the work, and each row needs it four times
    if test is not None:
        held_out = distinct(test, name)
    else:
        inputs = distinct(rows, name)
        share = HELD_OUT if size is None else size
        count = round(share * len(inputs)) if share < 1 else int(share)
        held_out = inputs[: 0 if size is None and count < FEWEST_TEST_ROWS else count]
    taken = {name(row) for row in held_out}
    search = [row for row in rows if name(row) not in taken]
    if not search:
        fix = "Give test_data rows of its own" if test is not None else f"Set test_size below {len(held_out)}"
        raise InputError(f"Every row is held out for the test, so none is left to search with. {fix}.")
    return Split(stratified(search, str(seed), name), held_out)


def distinct(rows: Sequence[Row], name: Callable[[Row], str] = identity) -> list[Row]:
    """One row for each input, in an order that depends only on the rows' text."""
    ordered = sorted(rows, key=lambda row: (row.target or "", row.input))
    return stratified(list({name(row): row for row in ordered}.values()), name=name)


def stratified(rows: Sequence[Row], salt: str = "", name: Callable[[Row], str] = identity) -> list[Row]:
    """Shuffle by hash, with each label spread evenly. Targets that seldom repeat are not labels."""
    strata: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: _hash(salt, name(row))):
        strata[_fold(row.target or "")].append(row)
    rare = [row for stratum in strata.values() if len(stratum) < 3 for row in stratum]
    groups = [(label, stratum) for label, stratum in strata.items() if len(stratum) >= 3] + [("\0", rare)]
    placed = (
        ((rank + offset) / len(stratum), row)
        for label, stratum in groups
        for offset in [_hash(salt, label)]
        for rank, row in enumerate(stratum)
    )
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _hash(salt: str, text: str) -> float:
    digest = hashlib.blake2b(f"{salt}\0{text}".encode(errors="replace"), digest_size=6).digest()
    return math.ldexp(int.from_bytes(digest), -48)
