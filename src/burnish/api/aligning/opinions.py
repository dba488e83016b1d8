"""What people made of some replies: a rating of one, or a preference between two."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.data.conversations import is_message_list, read_conversation
from burnish.data.nested import Address, find, locate
from burnish.data.tables import DataTable, column_key

GOOD, BAD = "good", "bad"
FIRST, SECOND, TIE = "the first is better", "the second is better", "a tie"
_FEWEST, _FEWEST_OF_A_KIND = 40, 5

_USUAL_PAIR = ("chosen", "rejected")
_WINNERS = {
    FIRST: re.compile(r"(model|reply|answer|response|output)?(a|1)|first|left"),
    SECOND: re.compile(r"(model|reply|answer|response|output)?(b|2)|second|right"),
    TIE: re.compile(r"|tie.*|draw|equal|same|both.*|neither"),
}


class Opinion(NamedTuple):
    row: Row
    replies: tuple[str, ...]  # one that was rated, or two that were compared
    verdict: str


class PairColumns(NamedTuple):
    """Where a table has two replies, and which of them won. With no `winner`, the first did."""

    first: Address
    second: Address
    winner: Address | None

    def left_out_of(self, table: DataTable) -> DataTable:
        """The table without these columns, which must not be taken for inputs."""
        ours = {address.column for address in self if address and not address.steps}
        columns = tuple(name for name in table.columns if name not in ours)
        if not columns:
            raise InputError(f"{table.origin} has no column for what was asked. Add one.")
        records = [{name: record[name] for name in columns} for record in table.records]
        return replace(table, columns=columns, records=records)


def find_pair(table: DataTable, pair: Sequence[str], winner: str | None) -> PairColumns:
    if not pair and not all(locate(table, name) for name in _USUAL_PAIR):
        raise InputError(
            "There are no ratings to align with. Name their column with --rating, "
            "or the columns of two replies with --pair FIRST SECOND and --winner."
        )
    addresses = [find(table, name) for name in pair or _USUAL_PAIR]
    if len(addresses) != 2 or addresses[0] == addresses[1]:
        raise InputError("--pair takes two different columns, each of replies.")
    return PairColumns(addresses[0], addresses[1], find(table, winner) if winner else None)


def read_ratings(rows: Sequence[Row]) -> list[Opinion]:
    """A mark above the middle of its scale is good. One in the very middle says neither, and is left out."""
    opinions = [
        Opinion(row, (row.logged_reply,), GOOD if row.rating > 0.5 else BAD)
        for row in rows
        if row.logged_reply and row.rating is not None and row.rating != 0.5
    ]
    if not any(row.logged_reply for row in rows):
        raise InputError("The rows have no replies that were rated. Name their column with --reply.")
    _require_enough(opinions, "replies that were rated good or bad")
    counts = Counter(opinion.verdict for opinion in opinions)
    for verdict in (GOOD, BAD):
        if counts[verdict] < _FEWEST_OF_A_KIND:
            raise InputError(
                f"Only {counts[verdict]} of the replies were rated {verdict}, which cannot show a judge "
                f"where the line runs. Add some, so that there are at least {_FEWEST_OF_A_KIND}."
            )
    return opinions


def read_preferences(rows: Sequence[Row], table: DataTable, columns: PairColumns) -> list[Opinion]:
    """Ties are left out."""
    records = dict(zip(table.numbers, table.records, strict=True))
    opinions = []
    for row in rows:
        record, where = records[row.number], f"{table.origin}, row {row.number}"
        first, second = (_reply(address.text(record), where) for address in (columns.first, columns.second))
        if columns.winner:
            verdict = _winner(columns.winner.text(record), columns, where)
        elif random.Random(row.number).random() < 0.5:  # or the optimizer would learn that the first wins
            first, second, verdict = second, first, SECOND
        else:
            verdict = FIRST
        if verdict != TIE and first != second:
            opinions.append(Opinion(row, (first, second), verdict))
    _require_enough(opinions, "pairs with a winner")
    return opinions


def better_of(first: float, second: float) -> str:
    """The verdict on two replies that have these scores."""
    if first == second:
        return TIE
    return FIRST if first > second else SECOND


def _reply(cell: str, where: str) -> str:
    """A cell may hold the whole conversation, as in the usual layout of chosen and rejected."""
    return (read_conversation(cell, where).reply or "") if is_message_list(cell) else cell


def _winner(cell: str, columns: PairColumns, where: str) -> str:
    said = column_key(cell)
    by_name = {column_key(columns.first.name): FIRST, column_key(columns.second.name): SECOND}
    if said in by_name:
        return by_name[said]
    for verdict, pattern in _WINNERS.items():
        if pattern.fullmatch(said):
            return verdict
    raise InputError(f"{where}: {cell!r:.60} names no winner. Write A or 1, B or 2, or tie.")


def _require_enough(opinions: Sequence[Opinion], what: str) -> None:
    if len(opinions) < _FEWEST:
        raise InputError(
            f"There are {len(opinions)} {what}, and fewer than {_FEWEST} say little of a judge. Add some."
        )
