"""Which rows the search may see, and which are kept for the test."""

import hashlib
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.data.near_copies import near_copies

HELD_OUT = 0.4
FEWEST_TEST_ROWS = 4  # fewer could prove nothing, so they serve the search instead


class Split(NamedTuple):
    """Both sides are in an order in which the first rows, however few, are a fair sample."""

    search: list[Row]
    test: list[Row]  # one row for each unit


def identity(row: Row) -> str:
    """Inputs that differ only in case or spacing are the same input."""
    return _fold(_all_input(row))


def find_units(rows: Sequence[Row], group: str | None = None) -> dict[Row, str]:
    """For each row, a name that it shares with every row that is no further evidence beside it.

    Those are its repeats, its near-copies, and the rows with its value in the column `group`.
    """
    if group and any(group not in row.fields for row in rows):
        raise InputError(
            f"Rows cannot be grouped by {group!r}, which no model is shown. Choose another column."
        )
    identities = {row: identity(row) for row in rows}
    # In an order of their own, so that the file's order cannot matter.
    by_name = dict(sorted(((name, row) for row, name in identities.items()), key=_name_and_target))
    names, kept = list(by_name), list(by_name.values())
    # One question about two pictures is not a near-copy.
    answers = [" ".join([row.target or "", *(image.marker for image in row.images)]) for row in kept]
    copies = near_copies([_all_input(row) for row in kept], answers)
    links = [(names[one], names[other]) for one, other in copies]
    first_of_group: dict[str, str] = {}
    for row, name in identities.items():
        if group and (value := _fold(row.fields[group])):
            links.append((first_of_group.setdefault(value, name), name))

    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while name in leaders:
            leaders[name] = leaders.get(leaders[name], leaders[name])  # shorten the path for next time
            name = leaders[name]
        return name

    for one, other in links:
        least, most = sorted((leader(one), leader(other)))
        if least != most:
            leaders[most] = least
    return {row: leader(name) for row, name in identities.items()}


def split(
    rows: Sequence[Row],
    *,
    size: float | None,
    seed: int,
    test: Sequence[Row] | None = None,
    units: Mapping[Row, str] | None = None,
) -> Split:
    """Divide the rows so that no unit is on both sides.

    Args:
        rows: All that may be used.
        size: How many units to hold out, or a share below 1.
        seed: For the order of the search rows. It does not move the split.
        test: Rows to hold out, in place of a share.
        units: From `find_units`, for both `rows` and `test`.
    """
    units = units or find_units([*rows, *(test or ())])
    if test is not None:
        held_out = distinct(test, units.__getitem__)
    else:
        inputs = distinct(rows, units.__getitem__)
        share = HELD_OUT if size is None else size
        count = round(share * len(inputs)) if share < 1 else int(share)
        too_few = size is None and count < FEWEST_TEST_ROWS
        held_out = [] if too_few else inputs[:count]
    taken = {units[row] for row in held_out}
    search = [row for row in rows if units[row] not in taken]
    if not search:
        fix = "Give test_data rows of its own" if test is not None else f"Set test_size below {len(held_out)}"
        raise InputError(f"Every row is held out for the test, so none is left to search with. {fix}.")
    return Split(stratified(search, str(seed)), held_out)


def distinct(rows: Sequence[Row], name: Callable[[Row], str] = identity) -> list[Row]:
    """One row for each name, in an order that depends only on the rows' text."""
    # By hash first, or the row that stands for a group would always have its last label.
    ordered = sorted(rows, key=lambda row: (_hash("stands for", identity(row)), row.target or "", row.input))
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


def _all_input(row: Row) -> str:
    return "\n".join([*(turn.text for turn in row.history), row.input, *row.follow_ups])


def _name_and_target(pair: tuple[str, Row]) -> tuple[str, str, str]:
    name, row = pair
    return name, row.target or "", row.input


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _hash(salt: str, text: str) -> float:
    digest = hashlib.blake2b(f"{salt}\0{text}".encode(errors="replace"), digest_size=6).digest()
    return math.ldexp(int.from_bytes(digest), -48)
