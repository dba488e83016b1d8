"""From a table to rows: which columns are the input and the target."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.errors import InputError, did_you_mean, listed
from burnish.core.messages import Message, Messages
from burnish.core.rows import Row
from burnish.data.tables import DataTable, column_key


def _keys(names: str) -> frozenset[str]:
    return frozenset(column_key(name) for name in names.split())


_CONVERSATIONS = _keys("messages turns conversation")
_INPUTS = _keys("input question text prompt query message request instruction sentence") | _CONVERSATIONS
_TARGETS = _keys("target label answer expected expected_output output gold reference category class")
_IDS = _keys("id qid uid uuid index idx row no question_id")


class Columns(NamedTuple):
    inputs: tuple[str, ...]
    target: str | None


def find_column(table: DataTable, name: str) -> str:
    for column in sorted(table.columns, key=lambda column: column != name):
        if column_key(column) == column_key(name):
            return column
    raise InputError(f"{table.origin} has no column {name!r}. {did_you_mean(name, table.columns)}")


def choose_columns(
    table: DataTable,
    *,
    inputs: Sequence[str],
    placeholders: Sequence[str],
    target: str | None,
    needs_target: bool,
) -> Columns:
    """Take the columns that were named, and infer the rest where only one reading is plausible."""
    target = target and find_column(table, target)
    used = dict.fromkeys(find_column(table, name) for name in placeholders or inputs)
    rest = [
        name for name in table.columns if name != target and name not in used and column_key(name) not in _IDS
    ]
    if target is None:
        # A target's name among several placeholders marks a few-shot item, or a leak: never an input.
        target = _only(rest, _TARGETS) or (
            _only(list(used), _TARGETS) if len(used) > 1 and not rest and needs_target else None
        )
    chosen = [name for name in used if name != target]
    rest = [name for name in rest if name != target]
    if not chosen:
        guess = rest[0] if len(rest) == 1 else _only(rest, _INPUTS)
        # With a known name beside other columns, those could as well be part of the question.
        if guess is None or (len(rest) > 1 and (target is not None or len(rest) > 2)):
            raise InputError(
                f"{table.origin}: cannot tell which of {listed(rest or table.columns)} is the input. "
                "Put {column} placeholders in the prompt, or name it with --input."
            )
        chosen = [guess]
        rest.remove(guess)
    if target is None and needs_target and rest:
        if len(rest) > 1:
            raise InputError(
                f"{table.origin}: cannot tell which of {listed(rest)} holds the right answers. "
                "Name it with --target, or give --requirements for a judge."
            )
        target = rest[0]
    return Columns(tuple(chosen), target)


def make_rows(table: DataTable, columns: Columns) -> list[Row]:
    """The table's rows, with their fields under the names in `columns`, however this table spells them."""
    wanted = [*columns.inputs, *([columns.target] if columns.target else [])]
    renamed = {name: found for name in wanted if (found := find_column(table, name)) != name}
    first = columns.inputs[0]
    is_conversation = len(columns.inputs) == 1 and column_key(first) in _CONVERSATIONS
    rows = []
    for number, record in zip(table.numbers, table.records, strict=True):
        fields = record | {name: record[found] for name, found in renamed.items()} if renamed else record
        if not any(fields[name].strip() for name in columns.inputs):
            raise InputError(
                f"{table.origin}, row {number}: {first!r} is empty. Fill it in or delete the row."
            )
        history: Messages = ()
        follow_ups: tuple[str, ...] = ()
        if is_conversation and fields[first].startswith("["):
            history, asked, follow_ups = _conversation(fields[first], f"{table.origin}, row {number}")
            fields = fields | {first: asked}
        text = (
            fields[first]
            if len(columns.inputs) == 1
            else "\n".join(f"{name}: {fields[name]}" for name in columns.inputs)
        )
        target = fields[columns.target].strip() or None if columns.target else None
        rows.append(Row(number, text, target, fields, history, follow_ups))
    return rows


def _conversation(cell: str, where: str) -> tuple[Messages, str, tuple[str, ...]]:
    """Read a list of user turns, or a message list that ends with the user's question."""
    try:
        turns = json.loads(cell)
        if all(isinstance(turn, str) for turn in turns):
            return (), turns[0], tuple(turns[1:])
        messages = tuple(Message(turn["role"], turn["content"]) for turn in turns)
        if messages[-1].role == "user" and all(
            role in ("system", "user", "assistant") and isinstance(content, str) for role, content in messages
        ):
            return messages[:-1], messages[-1].text, ()
    except ValueError, LookupError, TypeError, RecursionError:
        pass
    raise InputError(
        f"{where}: a conversation must be a JSON list of user turns, "
        "or of {role, content} messages that ends with the user's."
    )


def _only(names: Sequence[str], known: frozenset[str]) -> str | None:
    found = [name for name in names if column_key(name) in known]
    return found[0] if len(found) == 1 else None
