"""The options of a multiple-choice question, where one cell holds them all."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.data.tables.cells import cell_text
from burnish.data.values import parse_container

_INDEX = re.compile(r"[0-9]{1,2}(?:\.0)?")  # pandas writes 2.0 in a column that has a gap
_ASKS_FOR_LETTER = re.compile(r"(?i:\bletters?\b)|\bA\W{1,5}(?:or )?[B-E]\b|ABC|\bA[.)] ")
_ASKS_FOR_INDEX = re.compile(r"\b(?:index|number|position|digit)\b|\b[01], ?[12]\b", re.IGNORECASE)

Question = tuple[list[str], str]  # a row's options and its target


class OptionColumn(NamedTuple):
    """The column of options, and how a target names the right one."""

    column: str
    first_index: int | None = None  # 0 or 1, where a target is an option's place
    by_text: bool = False  # whether it is an option's text

    def letter(self, options: Sequence[str], target: str) -> str:
        if self.first_index is not None:
            return ascii_uppercase[int(float(target)) - self.first_index]
        return ascii_uppercase[options.index(target)] if self.by_text else target


def find_options(
    column: str, questions: Sequence[Question], prompt: str, *, named_so: bool, ours_to_list: bool, where: str
) -> OptionColumn | None:
    """How to letter this column, if it holds options and the model is to answer with a letter.

    Args:
        column: Its name.
        questions: Each row's options and target.
        prompt: All that the task's prompts say.
        named_so: Whether the column's name says that it holds options.
        ours_to_list: Whether burnish lays the options out. A template with logic does that itself.
        where: The file, for an error.
    """
    if _are_letters(questions):
        return OptionColumn(column)
    asks_for_letter = bool(_ASKS_FOR_LETTER.search(prompt))
    letter_will_do = named_so and ours_to_list and not _ASKS_FOR_INDEX.search(prompt)
    if not (asks_for_letter or letter_will_do):
        return None
    first_index = _first_index(questions, where)
    if first_index is not None:
        return OptionColumn(column, first_index)
    if asks_for_letter and all(target in options for options, target in questions):
        return OptionColumn(column, by_text=True)
    return None


def option_texts(cell: str) -> list[str] | None:
    """The options in order, without their letters. None if the cell holds no options."""
    items = _items(cell)
    if items is None:
        return None
    return [item.removeprefix(marker) for item, marker in zip(items, _own_markers(items), strict=True)]


def lettered(cell: str) -> str:
    """One option a line, as in `A. wool`. Options that have letters keep their own."""
    items = _items(cell) or []
    if any(_own_markers(items)):
        return "\n".join(items)
    return "\n".join(f"{letter}. {item}" for letter, item in zip(ascii_uppercase, items, strict=False))


def _are_letters(questions: Sequence[Question]) -> bool:
    """Whether each question's target is the letter of one of its options, or several such letters."""
    for options, target in questions:
        letters = re.sub(r"""[\s()\[\].,;"']""", "", target).upper()
        is_a_word = re.search("[a-z]{2}", target)
        if is_a_word or not letters or not set(letters) <= set(ascii_uppercase[: len(options)]):
            return False
    return True


def _first_index(questions: Sequence[Question], where: str) -> int | None:
    """0 or 1, if the targets are the places of the right options, counted from that. Else None."""
    indexes = [target for _, target in questions if _INDEX.fullmatch(target)]
    are_texts = all(target in options for options, target in questions)
    fitting = [first for first in (0, 1) if all(_is_a_place(*question, first) for question in questions)]
    if not fitting and (are_texts or 2 * len(indexes) <= len(questions)):
        return None
    if not fitting:
        stray = next(target for options, target in questions if not _is_a_place(options, target, 0))
        raise InputError(
            f"{where}: the targets look like places among the options, but {stray!r:.40} is none. "
            "Mend it, or write the targets as letters."
        )
    if are_texts:
        doubt = "an option's place or its text"
    elif len(fitting) > 1:
        doubt = "a place counted from 0 or from 1"
    else:
        return fitting[0]
    raise InputError(f"{where}: cannot tell whether a target is {doubt}. Write the targets as letters.")


def _is_a_place(options: Sequence[str], target: str, first: int) -> bool:
    return bool(_INDEX.fullmatch(target)) and 0 <= float(target) - first < len(options)


def _values_by_letter(options: dict[str, object]) -> object:
    if isinstance(options.get("text"), list):
        return options["text"]
    by_letter = {key.strip("(). ").upper(): text for key, text in options.items()}
    if sorted(by_letter) != list(ascii_uppercase[: len(options)]):
        return None
    return [by_letter[letter] for letter in sorted(by_letter)]


def _items(cell: str) -> list[str] | None:
    """It may be `["x", "y"]`, `{"A": "x", "B": "y"}`, `{"text": ["x", "y"]}` or `[{"text": "x"}, ...]`."""
    items = parse_container(cell, keep_spelling=True)
    if isinstance(items, dict):
        items = _values_by_letter(items)
    if not isinstance(items, list) or not 2 <= len(items) <= len(ascii_uppercase):
        return None
    items = [item.get("text", item) if isinstance(item, dict) else item for item in items]
    if any(isinstance(item, dict | list) for item in items):
        return None
    return [cell_text(item, "an option") for item in items]


def _own_markers(items: Sequence[str]) -> list[str]:
    """The `(A)`, `B.` or `c:` that each item starts with. All are empty unless every item has one."""
    markers = []
    for item, letter in zip(items, ascii_uppercase, strict=False):
        marker = re.match(rf"\s*(?:[(\[]{letter}[)\]]|{letter}\s?[.):、．])\s*", item, re.IGNORECASE)
        if not marker:
            return [""] * len(items)
        markers.append(marker[0])
    return markers
