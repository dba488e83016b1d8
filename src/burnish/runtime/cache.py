"""Answers shared between runs. It only ever saves money, so a run goes on without it when it breaks."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.data.files import expand_user
from burnish.runtime.store import REPLIES, REPLIES_VERSION_2, Store, StoredReply, is_damage

MIGRATIONS = [[REPLIES], REPLIES_VERSION_2]


def cache_dir() -> Path:
    return expand_user(os.environ.get("BURNISH_CACHE_DIR") or user_cache_path("burnish"))


class Cache:
    def __init__(self, emit: Listener) -> None:
        self._path = cache_dir() / "answers.sqlite"
        self._emit = emit
        self._store: Store | None = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(f"{self._path}.lock"):  # SQLite does not wait for its turn to switch to WAL
                self._store = Store(self._path, MIGRATIONS)
        except (sqlite3.Error, OSError, InputError) as error:
            self._give_up(error)

    @property
    def has_version_1_keys(self) -> bool:
        return self._store is not None and self._store.has_version_1_keys

    def get(self, key: bytes) -> StoredReply | None:
        try:
            return self._store.get(key) if self._store else None
        except sqlite3.Error as error:
            self._give_up(error)
            return None

    def put(self, records: Iterable[tuple[bytes, StoredReply]]) -> None:
        try:
            if self._store:
                self._store.put(records)
        except sqlite3.Error as error:
            self._give_up(error)

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def _give_up(self, error: Exception) -> None:
        self.close()
        if is_damage(error):
            with suppress(OSError):  # so that the next run starts a sound one
                self._path.replace(self._path.with_suffix(".damaged"))
        self._emit(Notice(f"Going on without the answer cache at {self._path}: {error}"))
