"""Which columns are the input and the target. They are inferred only where one reading is plain."""

from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.errors import InputError, listed
from burnish.data.columns.log import MODEL_WRITTEN, Log, infer_reply
from burnish.data.columns.names import (
    BACKGROUND,
    CONVERSATIONS,
    IDS,
    INPUT_WRAPPERS,
    TARGET_WRAPPERS,
    Claim,
    claim,
    last_key,
    names_a_correction,
    names_a_rating,
    names_a_reply,
    names_a_target,
    names_an_input,
    names_metadata,
    names_options,
    names_part_of_a_question,
)
from burnish.data.conversations import is_message_list, read_conversation
from burnish.data.nested import find, holds, nested_fields
from burnish.data.options import option_texts
from burnish.data.tables import DataTable, column_key

__all__ = ["LAST_TURN", "Columns", "Mentions", "choose_columns", "names_a_target"]

LAST_TURN = "last assistant turn"  # the name of a target or a logged reply that a conversation holds
_NO_LOG = Log()


class Columns(NamedTuple):
    """The columns that a task uses. Any of them may be a dotted name."""

    inputs: tuple[str, ...]
    target: str | None
    conversation: str | None = None  # the input whose cells are sent as messages, and end with the question
    history: str | None = None  # the column whose messages are sent before a question that is not in it
    log: Log = _NO_LOG


class Mentions(NamedTuple):
    """The columns that a task's prompts name."""

    anywhere: Sequence[str] = ()
    in_user_message: Sequence[str] = ()
    as_text: bool = True  # whether a placeholder stands for a cell's text; a template's logic takes its value


def choose_columns(
    table: DataTable,
    mentions: Mentions,
    *,
    inputs: Sequence[str],
    target: str | None,
    needs_target: bool,
    log: Log = _NO_LOG,
) -> Columns:
    """Take the columns that were named, and infer the rest.

    Args:
        table: The task's rows.
        mentions: The columns that the prompts name.
        inputs: The columns that the user named as inputs.
        target: The column that the user named as the target.
        needs_target: Whether the task cannot be scored without right answers.
        log: From `named_log`. A log needs no right answers, since a judge can score it.
    """
    target = target and find(table, target).name
    named = [find(table, name).name for name in inputs]
    used = list(dict.fromkeys(mentions.anywhere or named))
    if log.reply and _holds_conversations(table, log.reply):
        log = log._replace(reply=LAST_TURN)
    withheld = [*log.names, MODEL_WRITTEN]
    if mentions.anywhere and not mentions.in_user_message:
        # The system message's placeholders only set the scene, and the user has still to ask something.
        asked = named or _unplaced_question(table, used, [*withheld, *filter(None, [target])])
        used += [name for name in asked if name not in used]
    _refuse_as_inputs([*used, *named], withheld)
    conversation = _find_conversation(table, mentions, named, withheld, target)
    history = None
    if conversation and mentions.in_user_message and conversation not in mentions.in_user_message:
        history, conversation = conversation, None
    if conversation and conversation not in used:
        used.append(conversation)
    if target and target == conversation:
        target = LAST_TURN
    rest = _unused(table, [*used, *withheld, *filter(None, [target, history])])

    if log:
        needs_target = False
        rest = [name for name in rest if not names_a_rating(name)]
        if not log.reply and conversation and _ends_with_replies(table, conversation):
            log = log._replace(reply=LAST_TURN)
        elif not log.reply:
            log = log._replace(reply=infer_reply(table, rest, target, inputs_known=bool(used)))
        # In a log, a column such as `category` is more likely a model's guess than the truth.
        rest = [name for name in rest if name != log.reply and claim(name) != Claim.WEAK]
    if target is None:
        target = _target_by_name(table, rest, needs_target, inputs_known=bool(used))
    if target is None and needs_target and conversation and _ends_with_replies(table, conversation):
        raise _maybe_wrong(table, f"the {LAST_TURN}", conversation)
    if target is None and needs_target and len(used) > 1 and all(map(names_metadata, rest)):
        # A target's name among several placeholders marks a few-shot item, or a leak: never an input.
        target = _only([name for name in used if claim(name)])
    rest = [name for name in rest if name != target]
    chosen = [name for name in used if name != target]
    if not chosen:
        chosen = _infer_inputs(table, rest, target)
        rest = [name for name in rest if name not in chosen]
    if target is None and needs_target and rest:
        if len(rest) > 1:
            raise _unclear_target(table, rest)
        target = rest[0]
    return Columns(tuple(chosen), target, conversation, history, log)


def _unplaced_question(table: DataTable, placed: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The column whose name says that it holds the user's turn, unless a placeholder takes such a one."""
    if any(map(names_an_input, placed)):
        return []
    found = [name for name in _unused(table, [*placed, *taken]) if names_an_input(name)]
    if len(found) > 1:
        raise InputError(
            f"{table.origin}: cannot tell which of {listed(found)} is the input. Name it with --input."
        )
    return found


def _refuse_as_inputs(inputs: Sequence[str], withheld: Sequence[str]) -> None:
    for name in inputs:
        if any(holds(each, name) for each in withheld):
            raise InputError(
                f"{name!r} was added to the rows afterwards, so the model must not be shown it. "
                "Take it out of the prompt and of --input."
            )


def _find_conversation(
    table: DataTable, mentions: Mentions, named: Sequence[str], withheld: Sequence[str], target: str | None
) -> str | None:
    """The column to send as messages.

    A prompt that says where a column goes, as in `Summarise {transcript}`, gets its text instead.
    """
    if named:
        candidates = [name for name in named if name not in mentions.anywhere]
    elif mentions.in_user_message:
        candidates = []
    else:
        candidates = _unused(table, [*mentions.anywhere, *withheld])
    if mentions.as_text and len(set(mentions.in_user_message)) == 1:
        candidates += [name for name in mentions.in_user_message[:1] if names_an_input(name)]
    found = [name for name in candidates if _holds_conversations(table, name)]
    if len(found) > 1 and target in found:
        found.remove(target)
    if len(found) > 1:
        raise InputError(f"{table.origin}: {listed(found)} all hold conversations. Name one with --input.")
    return _only(found)


def _holds_conversations(table: DataTable, name: str) -> bool:
    cells = map(find(table, name).text, table.records)
    if last_key(name) in CONVERSATIONS:
        return any(cell.startswith("[") for cell in cells)
    return any(map(is_message_list, cells))


def _ends_with_replies(table: DataTable, conversation: str) -> bool:
    address = find(table, conversation)
    for number, record in zip(table.numbers, table.records, strict=True):
        cell = address.text(record)
        if is_message_list(cell) and read_conversation(cell, f"{table.origin}, row {number}").reply:
            return True
    return False


def _unused(table: DataTable, used: Sequence[str]) -> list[str]:
    """The columns that are still free, with each wrapper replaced by the fields in it."""
    nested = nested_fields(table)
    free = []
    for column in table.columns:
        key = column_key(column)
        inner = [each.name for each in nested if each.column == column and len(each.steps) == 1]
        answers = [name for name in inner if claim(name.rpartition(".")[2])]
        if inner and key in INPUT_WRAPPERS:
            free += inner
        elif key in TARGET_WRAPPERS and (answers or len(inner) == 1):
            free += answers or inner
        elif any(holds(column, name) for name in used):
            free += answers
        else:
            free.append(column)
    return [
        name
        for name in free
        if last_key(name) not in IDS and not any(holds(each, name) or holds(name, each) for each in used)
    ]


def _target_by_name(
    table: DataTable, rest: Sequence[str], needs_target: bool, *, inputs_known: bool
) -> str | None:
    strongest = max(map(claim, rest), default=Claim.NONE)
    if not strongest:
        return None
    best = next(name for name in rest if claim(name) == strongest)
    others = [name for name in rest if name != best]
    if strongest == Claim.CERTAIN:
        rivals = [name for name in others if claim(name) == strongest]
    elif strongest == Claim.USUAL:
        rivals = [name for name in others if claim(name) or names_a_correction(name)]
    else:
        rivals = [name for name in others if not (names_metadata(name) or names_part_of_a_question(name))]
        if not inputs_known and len(others) == 1:
            rivals = []  # the one other column is the input
    if names_a_reply(best) and any(map(names_a_rating, others)):
        if needs_target:
            raise _maybe_wrong(table, f"since people have rated it, {best!r}", best)
        return None
    if rivals and needs_target:
        raise _unclear_target(table, [best, *rivals])
    return None if rivals else best


def _infer_inputs(table: DataTable, rest: Sequence[str], target: str | None) -> list[str]:
    if len(rest) == 1:
        return list(rest)
    options = [name for name in rest if names_options(name) and _holds_options(table, name)]
    others = [name for name in rest if name not in options and not names_metadata(name)]
    known = [name for name in others if names_an_input(name)]
    if len(known) == 1:
        others.remove(known[0])
        is_named_input = last_key(known[0]) == "input"
        # Beside a name such as `question`, another column could as well be a part of the question.
        rivals = [name for name in others if not is_named_input or last_key(name) in BACKGROUND]
        if len(rivals) <= (0 if target else 1):
            return [*known, *options]
    raise InputError(
        f"{table.origin}: cannot tell which of {listed(rest or table.columns)} is the input. "
        "Put {column} placeholders in the prompt, or name it with --input."
    )


def _unclear_target(table: DataTable, names: Sequence[str]) -> InputError:
    return InputError(
        f"{table.origin}: cannot tell which of {listed(names)} holds the right answers. "
        "Name it with --target, or give --requirements for a judge."
    )


def _maybe_wrong(table: DataTable, what: str, column: str) -> InputError:
    return InputError(
        f"{table.origin}: {what} may be a logged reply, which may be wrong. If all are right, as in a "
        f"fine-tuning file, pass --target {column}. Otherwise name people's marks or comments with --rating "
        "or --feedback, or give --requirements for a judge."
    )


def _holds_options(table: DataTable, name: str) -> bool:
    return option_texts(find(table, name).text(table.records[0])) is not None


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None
