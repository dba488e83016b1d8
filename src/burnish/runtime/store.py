"""Replies in SQLite, by key. A run's journal and the shared cache are both made of this."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from burnish.core.errors import InputError
from burnish.core.messages import Reply, Status, ToolCall
from burnish.core.usage import Usage

REPLIES = """
CREATE TABLE replies (
    key BLOB NOT NULL UNIQUE, text TEXT NOT NULL, status TEXT NOT NULL, logprobs TEXT,
    calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, usd REAL
)"""
# A key is a hash, so no migration can rewrite it. This notes whether any are of version 1's making.
REPLIES_VERSION_2 = [
    "ALTER TABLE replies ADD COLUMN tool_calls TEXT",
    "CREATE TABLE version_1 AS SELECT EXISTS (SELECT 1 FROM replies) AS has_replies",
]
_STATUSES = get_args(Status)


class Damaged(sqlite3.DatabaseError):
    """Damage to values, which SQLite does not notice."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, and not the disk or another process."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def _decode(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise Damaged("some text cannot be read") from None


class StoredReply(NamedTuple):
    reply: Reply
    usage: Usage  # its share of the call that gave it


class Store:
    """Opens a file of replies, and brings it up to date.

    Args:
        path: The file.
        migrations: The statements of each version of its format. Its version is the number that have run.
    """

    def __init__(self, path: Path | str, migrations: Sequence[Sequence[str]]) -> None:
        self.db = sqlite3.connect(path, timeout=30)
        self.db.text_factory = _decode
        try:
            self.db.execute("PRAGMA journal_mode = WAL")
            # A commit then outlives a killed process without waiting for the disk.
            self.db.execute("PRAGMA synchronous = NORMAL")
            if self._version() != len(migrations):
                self._migrate(path, migrations)
            self.has_version_1_keys = bool(
                self.db.execute("SELECT max(has_replies) FROM version_1").fetchone()[0]
            )
        except BaseException:
            self.db.close()
            raise

    def get(self, key: bytes) -> StoredReply | None:
        row = self.db.execute("SELECT * FROM replies WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        _, text, status, logprobs, *usage, tool_calls = row
        try:
            if isinstance(text, str) and status in _STATUSES and min(*usage[:3], usage[3] or 0) >= 0:
                weights = tuple(json.loads(logprobs)) if logprobs else None
                calls = tuple(ToolCall(*call) for call in json.loads(tool_calls)) if tool_calls else ()
                reply = Reply(text, status, weights, calls)
                return StoredReply(reply, Usage(*usage))
        except TypeError, ValueError:
            pass
        raise Damaged("a reply cannot be read")

    def put(self, records: Iterable[tuple[bytes, StoredReply]]) -> None:
        """Commit these replies, with whatever else is pending."""
        rows = []
        for key, (reply, usage) in records:
            logprobs = json.dumps(reply.logprobs) if reply.logprobs else None
            tool_calls = json.dumps(reply.tool_calls) if reply.tool_calls else None
            rows.append((key, reply.text, reply.status, logprobs, *usage.as_tuple(), tool_calls))
        with self.db:
            self.db.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self.db.close()

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, path: Path | str, migrations: Sequence[Sequence[str]]) -> None:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")  # another process may be doing the same
            if (version := self._version()) > len(migrations):
                raise InputError(f"{path} was written by a newer burnish. Upgrade to open it.")
            for migration in migrations[version:]:
                for statement in migration:
                    self.db.execute(statement)
            self.db.execute(f"PRAGMA user_version = {len(migrations)}")
