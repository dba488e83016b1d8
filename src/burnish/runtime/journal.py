"""A run's own record: every reply, all that was spent, and the few facts that a replay cannot derive."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from burnish.core.usage import Usage
from burnish.runtime.store import REPLIES, REPLIES_VERSION_2, Damaged, Store, StoredReply

# Append to this list; never edit an entry that has been released.
MIGRATIONS = [
    [
        REPLIES,
        "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE spend (
            id INTEGER PRIMARY KEY, role TEXT NOT NULL,
            calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, usd REAL
        )""",
    ],
    # `unsettled` is the key that a call asked for, until it is known what the call cost.
    [*REPLIES_VERSION_2, "ALTER TABLE spend ADD COLUMN unsettled BLOB"],
]


class Reservation(NamedTuple):
    entry: int  # its row in the journal
    key: bytes  # that the call asks for
    bound: Usage  # the most that the call can cost


class Journal(Store):
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing outlives the process."""
        super().__init__(path or ":memory:", MIGRATIONS)

    def reserve(self, role: str, key: bytes, bound: Usage) -> Reservation:
        """Write down the most that a call can cost. If the process dies in the call, this stands."""
        with self.db:
            cursor = self.db.execute(
                "INSERT INTO spend VALUES (NULL, ?, ?, ?, ?, ?, ?)", (role, *bound.as_tuple(), key)
            )
        return Reservation(cursor.lastrowid or 0, key, bound)

    def settle(
        self, reservation: Reservation, usage: Usage, records: Iterable[tuple[bytes, StoredReply]] = ()
    ) -> None:
        """Replace a reservation by what the call cost, in one commit with its replies."""
        self.db.execute(
            "UPDATE spend SET calls = ?, input_tokens = ?, output_tokens = ?, usd = ?, unsettled = NULL "
            "WHERE id = ?",
            (*usage.as_tuple(), reservation.entry),
        )
        self.put(records)

    def unsettled(self) -> list[Reservation]:
        """The reservations of the calls that were lost."""
        rows = self.db.execute(
            "SELECT id, unsettled, calls, input_tokens, output_tokens, usd FROM spend "
            "WHERE unsettled IS NOT NULL"
        )
        return [Reservation(entry, key, Usage(*usage)) for entry, key, *usage in rows]

    def spent(self) -> dict[str, Usage]:
        """The spend of each role."""
        rows = self.db.execute(
            "SELECT role, sum(calls), sum(input_tokens), sum(output_tokens), round(total(usd), 12), "
            "count(usd) = count(*) FROM spend GROUP BY role"
        )
        spent = {}
        for role, calls, read, written, usd, all_priced in rows:
            spent[role] = (
                Usage(calls, read, written, usd) if all_priced else Usage(calls, read, written, None, usd)
            )
        return spent

    def forget_unanswered(self, keys: Iterable[bytes]) -> None:
        with self.db:
            self.db.executemany(
                "DELETE FROM replies WHERE key = ? AND status IN ('failed', 'too_long', 'filtered')",
                zip(keys),
            )

    def note(self, name: str, value: object) -> None:
        with self.db:
            self.db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def recall(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        try:
            return row and json.loads(row[0])
        except ValueError, TypeError:
            raise Damaged(f"its note {name} cannot be read") from None

    def enter(self, name: str, value: object) -> int:
        """Add `value` to the list `name` unless it is there, and give its place in it, from 1."""
        entries, entry = self.recall(name) or [], json.loads(json.dumps(value))
        if entry not in entries:
            self.note(name, entries := [*entries, entry])
        return entries.index(entry) + 1
