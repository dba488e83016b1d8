"""Which columns are the input and the target. They are inferred only where one reading is plain."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from burnish.core.errors import InputError, listed
from burnish.data.conversations import is_message_list, read_conversation
from burnish.data.nested import find, holds, nested_fields
from burnish.data.options import option_texts
from burnish.data.tables import DataTable, column_key


def _keys(names: str) -> frozenset[str]:
    return frozenset(column_key(name) for name in names.split())


LOGGED_REPLY = "last assistant turn"  # the target's name, where a conversation holds it
_CONVERSATIONS = _keys("messages turns conversation conversations")
_INPUTS = _keys("input inputs question text prompt query message request instruction sentence")
_BACKGROUND = _keys("context contexts passage document documents system history")
_OPTIONS = _keys("choices options endings candidates answer_choices")
# Exports of evaluation tools wrap a row's fields in objects with these names.
_INPUT_WRAPPERS = _keys("inputs vars item")
_TARGET_WRAPPERS = _keys("expectations outputs reference_outputs")
_IDS = _keys("id qid uid uuid index idx row no question_id")
_METADATA = re.compile(r"(.* )?(id|at|timestamp)|(metadata|meta|date|source|url|split|model)")
_RATING = re.compile(r"\b(thumbs?|rating|rated|feedback|votes?|liked|helpful|score|(is|was) correct)\b")
_TRUTH = re.compile(
    r"(ground ?truths?|gold(en)?|expected|expectations|ideal)( (answer|output|response|label|result)s?)?"
    r"|(correct|true|right|reference) ?(answer|output|response|label)s?|answer ?key|assert"
)
_ANSWER = re.compile(r"target|labels?|answers?|reference|class")
_OUTPUT = re.compile(r"outputs?|category|response|completion")
_CORRECTION = re.compile(r"\b(gold|truth|true|expected|correct(ed)?|verified|human|final|actual)\b")


class _Claim(IntEnum):
    """How surely a column's name says that it holds the right answers."""

    NONE = 0
    WEAK = 1  # `output` may be what a model once said, and `category` the kind of product
    USUAL = 2
    CERTAIN = 3


class Columns(NamedTuple):
    """The columns that a task uses. Any of them may be a dotted name."""

    inputs: tuple[str, ...]
    target: str | None
    conversation: str | None = None  # the input whose cells are sent as messages, and end with the question
    history: str | None = None  # the column whose messages are sent before a question that is not in it


class Mentions(NamedTuple):
    """The columns that a task's prompts name."""

    anywhere: Sequence[str] = ()
    in_user_message: Sequence[str] = ()
    as_text: bool = True  # whether a placeholder stands for a cell's text; a template's logic takes its value


def choose_columns(
    table: DataTable, mentions: Mentions, *, inputs: Sequence[str], target: str | None, needs_target: bool
) -> Columns:
    """Take the columns that were named, and infer the rest.

    Args:
        table: The task's rows.
        mentions: The columns that the prompts name.
        inputs: The columns that the user named as inputs.
        target: The column that the user named as the target.
        needs_target: Whether the task cannot be scored without right answers.
    """
    target = target and find(table, target).name
    named = [find(table, name).name for name in inputs]
    used = list(dict.fromkeys(mentions.anywhere or named))
    conversation = _find_conversation(table, mentions, named, target)
    history = None
    if conversation and mentions.in_user_message and conversation not in mentions.in_user_message:
        history, conversation = conversation, None
    if conversation and conversation not in used:
        used.append(conversation)
    if target and target == conversation:
        target = LOGGED_REPLY
    rest = _unused(table, [*used, *filter(None, [target, history])])

    if target is None:
        target = _target_by_name(table, rest, needs_target, inputs_known=bool(used))
    if target is None and conversation and _ends_with_replies(table, conversation):
        _refuse_rated(table, f"the {LOGGED_REPLY}", conversation, rest, needs_target)
        target = None if _ratings(rest) else LOGGED_REPLY
    if target is None and needs_target and len(used) > 1 and all(map(_is_metadata, rest)):
        # A target's name among several placeholders marks a few-shot item, or a leak: never an input.
        target = _only([name for name in used if _claim(name)])
    rest = [name for name in rest if name != target]
    chosen = [name for name in used if name != target]
    if not chosen:
        chosen = _infer_inputs(table, rest, target)
        rest = [name for name in rest if name not in chosen]
    if target is None and needs_target and rest:
        if len(rest) > 1:
            raise _unclear_target(table, rest)
        target = rest[0]
    return Columns(tuple(chosen), target, conversation, history)


def names_a_target(column: str) -> bool:
    """Whether a column's name suggests that it holds the right answers."""
    return bool(_claim(column))


def names_options(column: str) -> bool:
    """Whether a column's name says that it holds a question's options."""
    return _last_key(column) in _OPTIONS


def _find_conversation(
    table: DataTable, mentions: Mentions, named: Sequence[str], target: str | None
) -> str | None:
    """The column to send as messages.

    A prompt that says where a column goes, as in `Summarise {transcript}`, gets its text instead.
    """
    if named:
        candidates = [name for name in named if name not in mentions.anywhere]
    elif mentions.in_user_message:
        candidates = []
    else:
        candidates = _unused(table, mentions.anywhere)
    if mentions.as_text and len(set(mentions.in_user_message)) == 1:
        candidates += [name for name in mentions.in_user_message[:1] if _is_input(name)]
    found = [name for name in candidates if _holds_conversations(table, name)]
    if len(found) > 1 and target in found:
        found.remove(target)
    if len(found) > 1:
        raise InputError(f"{table.origin}: {listed(found)} all hold conversations. Name one with --input.")
    return _only(found)


def _holds_conversations(table: DataTable, name: str) -> bool:
    cells = map(find(table, name).text, table.records)
    if _last_key(name) in _CONVERSATIONS:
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
        answers = [name for name in inner if _claim(name.rpartition(".")[2])]
        if inner and key in _INPUT_WRAPPERS:
            free += inner
        elif key in _TARGET_WRAPPERS and (answers or len(inner) == 1):
            free += answers or inner
        elif any(holds(column, name) for name in used):
            free += answers
        else:
            free.append(column)
    return [
        name
        for name in free
        if _last_key(name) not in _IDS and not any(holds(each, name) or holds(name, each) for each in used)
    ]


def _target_by_name(
    table: DataTable, rest: Sequence[str], needs_target: bool, *, inputs_known: bool
) -> str | None:
    strongest = max(map(_claim, rest), default=_Claim.NONE)
    if not strongest:
        return None
    best = next(name for name in rest if _claim(name) == strongest)
    others = [name for name in rest if name != best]
    if strongest == _Claim.CERTAIN:
        rivals = [name for name in others if _claim(name) == strongest]
    elif strongest == _Claim.USUAL:
        rivals = [name for name in others if _claim(name) or _CORRECTION.search(_words(name))]
    else:
        rivals = [name for name in others if not (_is_metadata(name) or _is_asked_about(name))]
        if not inputs_known and len(others) == 1:
            rivals = []  # the one other column is the input
    could_be_logged = strongest < _Claim.CERTAIN and re.search(
        "answer|output|response|completion", best.lower()
    )
    if could_be_logged and _ratings(others):
        _refuse_rated(table, repr(best), best, others, needs_target)
        return None
    if rivals and needs_target:
        raise _unclear_target(table, [best, *rivals])
    return None if rivals else best


def _infer_inputs(table: DataTable, rest: Sequence[str], target: str | None) -> list[str]:
    if len(rest) == 1:
        return list(rest)
    options = [name for name in rest if names_options(name) and _holds_options(table, name)]
    others = [name for name in rest if name not in options and not _is_metadata(name)]
    known = [name for name in others if _is_input(name)]
    if len(known) == 1:
        others.remove(known[0])
        is_named_input = _last_key(known[0]) == "input"
        # Beside a name such as `question`, another column could as well be a part of the question.
        rivals = [name for name in others if not is_named_input or _last_key(name) in _BACKGROUND]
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


def _refuse_rated(table: DataTable, what: str, column: str, others: Sequence[str], needed: bool) -> None:
    """A reply that people have rated is a log's, and may be a bad one."""
    if needed and (ratings := _ratings(others)):
        raise InputError(
            f"{table.origin}: {ratings[0]!r} suggests that {what} is a logged reply, which may be wrong. "
            f"Keep the rows where it is right and pass --target {column}, or give --requirements for a judge."
        )


def _holds_options(table: DataTable, name: str) -> bool:
    return option_texts(find(table, name).text(table.records[0])) is not None


def _claim(name: str) -> _Claim:
    """A nested field has the stronger of its own claim and its wrapper's."""
    claims = [_Claim.NONE]
    for words in map(_words, name.split(".")):
        if _TRUTH.fullmatch(words):
            claims.append(_Claim.CERTAIN)
        elif _ANSWER.fullmatch(words):
            claims.append(_Claim.USUAL)
        elif _OUTPUT.fullmatch(words):
            claims.append(_Claim.WEAK)
    return max(claims)


def _ratings(names: Sequence[str]) -> list[str]:
    return [name for name in names if _RATING.search(_words(name))]


def _is_input(name: str) -> bool:
    return _last_key(name) in _INPUTS | _CONVERSATIONS


def _is_asked_about(name: str) -> bool:
    return _is_input(name) or _last_key(name) in _BACKGROUND | _OPTIONS


def _is_metadata(name: str) -> bool:
    return bool(_METADATA.fullmatch(_words(name.rpartition(".")[2])))


def _words(name: str) -> str:
    """`GroundTruth` and `ground_truth` both give `ground truth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _last_key(name: str) -> str:
    return column_key(name.rpartition(".")[2])


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None
