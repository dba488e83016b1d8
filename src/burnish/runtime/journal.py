"""A run's own record: every reply, all that was spent, and the few facts that a replay cannot derive."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from burnish.core.usage import Usage
from burnish.runtime.store import REPLIES, Damaged, Store, StoredReply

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
]


class Journal(Store):
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing outlives the process."""
        super().__init__(path or ":memory:", MIGRATIONS)

    def reserve(self, role: str, bound: Usage) -> int:
        """Write down the most that a call can cost. If the process dies in the call, this stands."""
        with self.db:
            cursor = self.db.execute(
                "INSERT INTO spend VALUES (NULL, ?, ?, ?, ?, ?)", (role, *bound.as_tuple())
            )
        return cursor.lastrowid or 0

    def settle(self, entry: int, usage: Usage, records: Iterable[tuple[bytes, StoredReply]] = ()) -> None:
        """Replace a reservation by what the call cost, in one commit with its replies."""
        self.db.execute(
            "UPDATE spend SET calls = ?, input_tokens = ?, output_tokens = ?, usd = ? WHERE id = ?",
            (*usage.as_tuple(), entry),
        )
        self.put(records)

    def spent(self) -> dict[str, Usage]:
        """The spend of each role."""
        rows = self.db.execute(
            "SELECT role, sum(calls), sum(input_tokens), sum(output_tokens), "
            "CASE count(usd) WHEN count(*) THEN round(sum(usd), 12) END FROM spend GROUP BY role"
        )
        return {role: Usage(*usage) for role, *usage in rows}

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
