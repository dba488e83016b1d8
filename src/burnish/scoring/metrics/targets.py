"""What a task's right answers are."""

import json
from collections.abc import Iterable, Sequence
from typing import TypeIs

from burnish.core.rows import Row
from burnish.data.values import parse_container
from burnish.scoring.answers.extract import bare, fold


def labels_of(rows: Sequence[Row]) -> tuple[str, ...]:
    """The rows' distinct targets, sorted."""
    return distinct_labels(distinct_targets(rows))


def distinct_labels(spellings: Iterable[str]) -> tuple[str, ...]:
    """Those that differ only in case, spacing or a stray full stop are one. The first plain one is kept."""
    labels: dict[str, str] = {}
    for spelling in sorted(dict.fromkeys(spellings), key=lambda each: bare(each) != fold(each)):
        labels.setdefault(bare(spelling), spelling)
    return tuple(sorted(labels.values()))


def distinct_targets(rows: Sequence[Row]) -> list[str]:
    targets = dict.fromkeys((row.target or "").strip() for row in rows)
    return [target for target in targets if fold(target)]


def alternatives(target: str) -> list[str]:
    """For a metric of one answer, a list of texts means any one of them."""
    value = parsed(target)
    if is_list_of_texts(value):
        return [item for item in value if fold(item)] or [target]
    return [target]


def is_list_of_texts(value: object) -> TypeIs[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def parsed(text: str) -> object:
    """A target's JSON, or None. A list may also be written as pandas writes one."""
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return parse_container(text) if text.startswith("[") else None
