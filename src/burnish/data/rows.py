"""From a table's records to rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.data.columns import LAST_TURN, Columns
from burnish.data.columns.log import MODEL_WRITTEN
from burnish.data.columns.names import names_options
from burnish.data.columns.ratings import read_rating
from burnish.data.conversations import Conversation, read_conversation, read_messages, reply_text
from burnish.data.nested import Address, find, holds, locate, without
from burnish.data.options import OptionColumn, Question, find_options, lettered, option_texts
from burnish.data.tables import DataTable
from burnish.data.tables.cells import cell_json
from burnish.data.values import ABSENT, Fields, parse_container

_RATED_RIGHT = 0.75  # 4 of 5, or 8 of 10


def make_rows(
    table: DataTable, columns: Columns, also: Iterable[str] = (), options: OptionColumn | None = None
) -> list[Row]:
    """The table's rows, with their fields under the task's names, however this table spells them.

    Args:
        table: The records.
        columns: What its columns mean.
        also: Further names, such as dotted ones, that each row is to have if the table does.
        options: The column to letter, if there is one.
    """
    whole = table
    withheld = _withheld(table, columns)
    table = without(table, [address for name, address in withheld.items() if not _has_target(name, columns)])
    needed = [
        name for name in (*columns.inputs, columns.history, columns.target) if name and name != LAST_TURN
    ]
    addresses = {name: find(table, name) for name in needed}
    addresses |= {name: address for name in also if (address := locate(table, name))}
    added = {name: address for name, address in addresses.items() if address != Address(name)}
    structured = _structured_columns(table)
    rows = []
    for index, number in enumerate(table.numbers):
        fields = _fields(table, index, added, structured)
        where = f"{table.origin}, row {number}"
        row = _row(number, fields, columns, options, where)
        if withheld:
            cells = {name: address.text(whole.records[index]) for name, address in withheld.items()}
            row = _with_log(row, cells, columns, where)
        rows.append(row)
    return rows


def input_text(fields: Mapping[str, str], inputs: Sequence[str]) -> str:
    """One input as it is, or several, each after its name."""
    if len(inputs) == 1:
        return fields[inputs[0]]
    return "\n".join(f"{name}: {fields[name]}" for name in inputs)


def choose_options(
    tables: Sequence[DataTable], columns: Columns, prompt: str, *, ours_to_list: bool
) -> OptionColumn | None:
    """The input that lists each question's options, if there is one. See `find_options` for the rest."""
    if columns.target in (None, LAST_TURN):
        return None
    for column in sorted(columns.inputs, key=names_options, reverse=True):
        questions = _questions(tables, column, str(columns.target))
        if questions and (
            options := find_options(
                column,
                questions,
                prompt,
                named_so=names_options(column),
                ours_to_list=ours_to_list,
                where=tables[0].origin,
            )
        ):
            return options
    return None


def _questions(tables: Sequence[DataTable], column: str, target: str) -> list[Question]:
    """Each row's options and target; or none, if some row has no options."""
    questions = []
    for table in tables:
        options_at = find(table, column)
        target_at = find(table, target)
        for record in table.records:
            options = option_texts(options_at.text(record))
            if options is None:
                return []
            if right := target_at.text(record).strip():
                questions.append((options, right))
    return questions


def _withheld(table: DataTable, columns: Columns) -> dict[str | None, Address]:
    """The fields that are kept out of `Row.fields`, so that no prompt or program can show them to a model."""
    found: dict[str | None, Address] = {
        name: address for name in columns.log.names if (address := locate(table, name))
    }
    if MODEL_WRITTEN in table.columns:
        found[MODEL_WRITTEN] = Address(MODEL_WRITTEN)
    return found


def _has_target(name: str | None, columns: Columns) -> bool:
    return bool(name and columns.target and holds(name, columns.target))


def _with_log(row: Row, cells: dict[str | None, str], columns: Columns, where: str) -> Row:
    """The row with what its withheld cells say of it."""
    log = columns.log
    rating = read_rating(cells.get(log.rating, ""), log.scale, where)
    if row.target and _has_target(log.reply, columns) and rating is not None and rating < _RATED_RIGHT:
        raise InputError(
            f"{where}: the reply is rated {cells[log.rating]!r:.40}, so it is no right answer. "
            "Leave out --target, and a judge will score; or keep only the rows that were rated well."
        )
    return replace(
        row,
        logged_reply=reply_text(cells.get(log.reply, ""), where).strip() or row.logged_reply,
        comment=cells.get(log.feedback, "").strip(),
        rating=rating,
        model_written=cells.get(MODEL_WRITTEN, "").strip().lower() not in ("", "false", "no", "0"),
    )


def _structured_columns(table: DataTable) -> list[str]:
    """In a file without types, the columns in which every filled cell is a list or an object."""
    if table.encoded is not None:
        return []
    return [
        column
        for column in table.columns
        if all(parse_container(record[column]) is not None for record in table.records if record[column])
    ]


def _fields(table: DataTable, index: int, added: dict[str, Address], structured: Sequence[str]) -> Fields:
    record = table.records[index]
    if table.encoded is None:
        fields = Fields(record, {column: record[column] for column in structured}, typed=False)
    else:
        fields = Fields(record, dict(table.encoded[index]), typed=True)
    for name, address in added.items():
        fields[name] = address.text(record)
        if address.steps:
            value = address.value(record)
            source = "" if value is ABSENT else cell_json(value, name)
        else:
            source = fields.encoded.get(address.column)
        if source is not None:
            fields.encoded[name] = source
    return fields


def _row(number: int, fields: Fields, columns: Columns, options: OptionColumn | None, where: str) -> Row:
    if not any(fields[name].strip() for name in columns.inputs):
        raise InputError(f"{where}: {columns.inputs[0]!r} is empty. Fill it in or delete the row.")
    conversation = _conversation(fields, columns, where)
    if columns.target == LAST_TURN:
        fields[LAST_TURN] = conversation.reply or ""
    target = reply_text(fields[columns.target], where).strip() if columns.target else ""

    texts: list[str] = []
    if options:
        texts = option_texts(fields[options.column]) or []
        fields[options.column] = lettered(fields[options.column])
        target = target and options.letter(texts, target)

    text = conversation.question if columns.conversation else input_text(fields, columns.inputs)
    return Row(
        number,
        text,
        target or None,
        fields,
        conversation.history,
        conversation.follow_ups,
        tuple(texts),
        tool_turns=conversation.tool_turns,
        logged_reply=conversation.reply,
    )


def _conversation(fields: Fields, columns: Columns, where: str) -> Conversation:
    """The row's conversation. Its column is left holding only the question."""
    if columns.history:
        return Conversation(read_messages(fields[columns.history] or "[]", where), "")
    if not columns.conversation:
        return Conversation((), "")
    cell = fields[columns.conversation]
    if not cell.lstrip().startswith("["):
        return Conversation((), cell)
    conversation = read_conversation(cell, where)
    fields[columns.conversation] = conversation.question
    fields.encoded.pop(columns.conversation, None)
    return conversation
