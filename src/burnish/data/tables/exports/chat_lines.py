"""A chat log as a database holds it: one message in each row, with the id of its conversation."""

import re
from collections.abc import Sequence, Set

from burnish.core.errors import InputError
from burnish.data.tables.objects import read_items
from burnish.data.tables.table import DataTable, column_key

_CONVERSATION = ("conversationid", "sessionid", "threadid", "chatid")
_ROLE = ("role", "sender", "author", "speaker")
_TEXT = ("content", "text", "message")
_TIME = ("timestamp", "createdat", "time")
_USERS, _ASSISTANTS = {"user", "human"}, {"assistant", "bot", "ai"}
_OTHERS = {"system", "developer", "tool"}
_SORTS_AS_TEXT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:.*|\d{10,19}(\.\d+)?")  # ISO 8601, or Unix time

Record = dict[str, str]


def read(table: DataTable, wanted: Set[str]) -> DataTable | None:
    """The log's rows, or None if the table is no such log, or the task is about single messages.

    A conversation's last reply gives a row. So does an earlier one with a cell, such as a rating, in one of
    the `wanted` columns.
    """
    conversation, role, text, time = (_column(table, keys) for keys in (_CONVERSATION, _ROLE, _TEXT, _TIME))
    if not (conversation and role and text) or wanted & {column_key(role), column_key(text)}:
        return None
    roles = {record[role].strip().lower() for record in table.records}
    if not (roles & _USERS and roles & _ASSISTANTS):
        return None
    lines = list(zip(table.numbers, table.records, strict=True))
    if time and all(_SORTS_AS_TEXT.fullmatch(record[time]) for record in table.records):
        lines.sort(key=lambda line: line[1][time])
    marks = [name for name in table.columns if column_key(name) in wanted and name != conversation]

    said: dict[str, list[Record]] = {}
    rows: dict[int, dict[str, object]] = {}
    unmarked: dict[str, int] = {}  # each conversation's latest reply, which gives way to the next
    for number, record in lines:
        key, speaker = record[conversation], record[role].strip().lower()
        if speaker not in _USERS | _ASSISTANTS | _OTHERS:
            raise InputError(
                f"{table.origin}, row {number}: {record[role]!r:.40} is not a role. "
                "Use system, user, assistant or tool."
            )
        messages = said.setdefault(key, [])
        messages.append({"role": speaker, "content": record[text]})
        if speaker not in _ASSISTANTS or not any(each["role"] in _USERS for each in messages):
            continue
        rows.pop(unmarked.pop(key, 0), None)
        cells = {name: cell for name, cell in record.items() if name not in (role, text)}
        rows[number] = {**cells, "messages": list(messages)}
        if not any(record[name].strip() for name in marks):
            unmarked[key] = number
    numbers = sorted(rows)
    return read_items((rows[number] for number in numbers), table.origin, numbers) if rows else None


def _column(table: DataTable, keys: Sequence[str]) -> str | None:
    return next((name for name in table.columns if column_key(name) in keys), None)
