"""Which metric a task's right answers call for, where that is plain."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from burnish.core.rows import Row
from burnish.scoring.answers.choices import read_options, target_letters
from burnish.scoring.answers.extract import bare, name_words, words
from burnish.scoring.answers.label_sets import listed_items
from burnish.scoring.answers.quantities import target_number
from burnish.scoring.metrics.targets import alternatives, is_list_of_texts, labels_of, parsed

_CLASS_COLUMN = re.compile(r"\b(?:label|intent|category|class|topic|team|grade|tier|type|sentiment)\b")
_SET_COLUMN = re.compile(r"\b(?:labels|intents|categories|classes|topics|tags)\b")
_ALIAS_COLUMN = re.compile(r"\b(?:answers?|alias(?:es)?|accepted|ideal|targets?|references?|expected|gold)\b")
_ASKS_FOR_ALL = re.compile(r"\b(?:list|every|all (?:the|that|of)|one or more|which ones)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[^\W_]+(?:_[^\W_]+)+")
_MOST_WORDS_OF_A_LABEL = 8
_MOST_WORDS_OF_AN_ANSWER = 5


def infer_metric(rows: Sequence[Row], column: str = "", prompt: str = "") -> str | None:
    """The metric's name, or None if there is no plain one.

    Args:
        rows: The task's.
        column: The name of the column that their targets came from.
        prompt: All that the task's prompts say.
    """
    targets = labels_of(rows)
    if not targets:
        return None
    column = name_words(column)
    answered = sum(bool(row.target and row.target.strip()) for row in rows)
    if _are_options(targets, rows[0], column, prompt):
        return "choice"
    values = [parsed(target) for target in targets]
    if all(map(_is_structured, values)) and not all(map(is_list_of_texts, values)):
        return "json"
    if all(target_number(target, units=False) for target in targets):
        # Ratings and class numbers are labels. Results of sums are not, though they repeat too.
        is_a_scale = all(re.fullmatch(r"-1|\d|10", target) for target in targets)
        return "label" if is_a_scale and answered >= 4 * len(targets) else "number"
    if any(map(is_list_of_texts, values)):
        return _for_lists(targets, column, prompt)
    if _are_delimited_sets(targets, column):
        return "set"
    if _are_labels(targets, answered, column):
        return "label"
    return "exact" if _are_short(targets) else None


def _are_options(targets: Sequence[str], first: Row, column: str, prompt: str) -> bool:
    """Letters such as Y and N, or the grades A to F, are labels unless they stand for listed options."""
    letters = [target_letters(target) or "" for target in targets]
    if not all(letters):
        return False
    used = set("".join(letters)) - {","}
    if first.options or used <= set(read_options(first.input)) or used <= set(read_options(prompt)):
        return True
    skips_a_letter = "F" in used and "E" not in used
    are_classes = _CLASS_COLUMN.search(column) and column != "label"
    one_letter = any(len(each) == 1 for each in letters)
    return used <= set(ascii_uppercase[:10]) and one_letter and not (skips_a_letter or are_classes)


def _is_structured(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def _for_lists(targets: Sequence[str], column: str, prompt: str) -> str | None:
    """A list may mean all of its items, or any one. Labels come again beside others; synonyms do not."""
    lists = {frozenset(map(bare, alternatives(target))) for target in targets}
    uses = Counter(item for items in lists for item in items)
    recur = 2 * uses.total() >= 3 * len(uses)
    if _SET_COLUMN.search(column) or (recur and "answer" not in column):
        return "set"
    has_several = any(len(items) > 1 for items in lists)
    could_mean_all = recur or _ASKS_FOR_ALL.search(prompt) or (column and not _ALIAS_COLUMN.search(column))
    if has_several and could_mean_all:
        return None
    answers = [answer for target in targets for answer in alternatives(target)]
    return "exact" if _are_short(answers) else None


def _are_delimited_sets(targets: Sequence[str], column: str) -> bool:
    """As `billing, refund` beside `refund`. In `Lyon, France` beside `Nice, France`, only one part recurs."""
    lists = [[bare(item) for item in listed_items(target)] for target in targets]
    several = [items for items in lists if len(items) > 1]
    uses = Counter(item for items in lists for item in items)
    if not several or not _are_short(list(uses)) or any("\n" in target for target in targets):
        return False
    if _SET_COLUMN.search(column):
        return True
    recurring = [items for items in several if all(uses[item] > 1 for item in items)]
    leading = {items[0] for items in lists if items}
    changes_place = any(item in leading for items in several for item in items[1:])
    return changes_place and 2 * len(recurring) > len(several)


def _are_labels(targets: Sequence[str], answered: int, column: str) -> bool:
    """Labels repeat. A small sample of many may hardly do so, and then their names must tell."""
    if max(len(words(target)) for target in targets) > _MOST_WORDS_OF_A_LABEL:
        return False
    if answered >= 2 * len(targets) or (answered > len(targets) and len(targets) <= 3):
        return True
    identifiers = sum(bool(_IDENTIFIER.fullmatch(target)) for target in targets)
    return answered > len(targets) and (bool(_CLASS_COLUMN.search(column)) or 2 * identifiers > len(targets))


def _are_short(answers: Sequence[str]) -> bool:
    return all(len(words(answer)) <= _MOST_WORDS_OF_AN_ANSWER and "\n" not in answer for answer in answers)
