"""Finds where a prompt lists a task's labels, and lists them another way."""

import re
from collections.abc import Sequence
from itertools import pairwise

_BETWEEN = re.compile(r"[^\w:：=>]+(?:(?:or|and)\W+)?|[或和]")
_SENTENCE_END = re.compile(r"[.?。？]\s*|\s*\Z")


def listed_order(text: str, labels: Sequence[str]) -> Sequence[str]:
    """The labels in the order in which the text lists them, if it does."""
    places = [item[0].lower() for item in _find_list(text, labels)]
    return sorted(labels, key=lambda label: places.index(label.lower())) if places else labels


def relist(texts: Sequence[str], labels: Sequence[str], bullet: str) -> list[str]:
    """The texts with their lists of all the labels in this order. With a `bullet`, the first is in lines."""
    changed = []
    for text in texts:
        if items := _find_list(text, labels):
            spelt = {item[0].lower(): item[0] for item in items}
            names = [spelt[label.lower()] for label in labels]
            before, after = text[: items[0].start()], text[items[-1].end() :]
            if (
                bullet
                and before.strip()
                and "\n" not in text[items[0].start() : items[-1].end()]
                and (end := _SENTENCE_END.match(after))
            ):
                lines = [bullet.format(number) + name for number, name in enumerate(names, 1)]
                text = "\n".join([f"{before.rstrip(' :：')}:", *lines, after[end.end() :]]).strip()
                bullet = ""
            else:
                gaps = [*(text[one.end() : other.start()] for one, other in pairwise(items)), after]
                text = before + "".join(name + gap for name, gap in zip(names, gaps, strict=True))
        changed.append(text)
    return changed


def _find_list(text: str, labels: Sequence[str]) -> list[re.Match[str]]:
    """The first run of all the labels with no words between them, so none that comes with a definition."""
    names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True))) or "(?!)"
    found = list(re.finditer(rf"(?<![A-Za-z0-9_{{])(?:{names})(?![A-Za-z0-9_}}])", text, re.IGNORECASE))
    for start in range(len(found) - len(labels) + 1):
        items = found[start : start + len(labels)]
        gaps = (text[one.end() : other.start()] for one, other in pairwise(items))
        if {item[0].lower() for item in items} == set(map(str.lower, labels)) and all(
            map(_BETWEEN.fullmatch, gaps)
        ):
            return items
    return []
