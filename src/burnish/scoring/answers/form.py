"""The form of reply that a prompt asks for: the names of its tags, JSON fields and `Label:` lines."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from burnish.scoring.answers.extract import name_words

_TAG = re.compile(r"<(?P<name>[^\W\d][\w -]{0,40})>(?P<input>\s*+\{\{?\s*+\w)?")
_KEY = re.compile(r"""["'](?P<name>[^\W\d][\w -]{0,40})["']\s*+:\s*+(?P<value>[^\s{])?""")
_NAMED_KEY = re.compile(r"""["'`](?P<name>[^\W\d][\w-]{0,40})["'`]""")
_CAPTION = re.compile(
    r"""(?:^|["'`„“«*]|\bwith |\bas )[-*# ]{0,6}+(?P<name>[^\W\d][\w -]{0,40}?)\*{0,2} ?[:：]"""
    r"""(?P<input>[ *"']{0,4}+\{\{?\s*+\w++\s*+\})?""",
    re.MULTILINE,
)


class ReplyForm(NamedTuple):
    """Each name is folded by `name_words`."""

    asked: frozenset[str] = frozenset()
    inputs: frozenset[str] = frozenset()  # what the prompt calls the row's text, which a reply may echo
    target: str = ""  # the name of the column of right answers
    single_valued: frozenset[str] = frozenset()  # the JSON keys that are to hold one value, and not a list


def find_form(prompt: str, schema: Mapping[str, Any] | None = None, target: str | None = None) -> ReplyForm:
    """Read the form from what a task tells the model.

    Args:
        prompt: All of its messages.
        schema: Its response schema, if it has one.
        target: The name of the column of right answers.
    """
    asked: set[str] = set()
    inputs: set[str] = set()
    for match in (*_TAG.finditer(prompt), *_CAPTION.finditer(prompt)):
        names = inputs if match["input"] else asked
        names.add(name_words(match["name"]))
    single_valued = set()
    for match in _KEY.finditer(prompt):
        asked.add(name_words(match["name"]))
        if match["value"] not in (None, "["):
            single_valued.add(name_words(match["name"]))
    if "json" in prompt.lower():
        asked.update(map(name_words, _NAMED_KEY.findall(prompt)))
    for name, kind in _properties(schema or {}):
        asked.add(name_words(name))
        if not re.search('"array"|"object"|"\\$ref"', json.dumps(kind)):
            single_valued.add(name_words(name))
    target_name = name_words((target or "").rpartition(".")[2])
    # In a few-shot template, the target's caption is followed by a placeholder too.
    return ReplyForm(
        frozenset(asked), frozenset(inputs - {target_name}), target_name, frozenset(single_valued)
    )


def _properties(schema: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The name and schema of each property, at any depth."""
    found: list[tuple[str, Any]] = []
    for key, value in schema.items():
        if isinstance(value, Mapping):
            if key == "properties":
                found += value.items()
            found += _properties(value)
    return found
