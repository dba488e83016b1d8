"""Which words differ between two prompts."""

import re
from difflib import SequenceMatcher

from burnish.scoring.answers.extract import UNSPACED

Marked = list[tuple[str, bool]]
"""A text in pieces, each with whether the other text lacks it."""

_WORD = re.compile(rf"(?:\{{+\w+\}}+|[^\W{UNSPACED}]+|\S) *|\s")


def word_diff(old: str, new: str) -> tuple[Marked, Marked]:
    """Each side's pieces join to exactly that side's text."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    first, second = ([word.rstrip(" ") for word in side] for side in (before, after))
    steps = SequenceMatcher(None, first, second).get_opcodes()
    sides: tuple[Marked, Marked] = [], []
    for number, (tag, i, j, k, m) in enumerate(steps):
        # A lone "the" or comma between two changes is chance, and marking around it hides what happened.
        stray = 0 < number < len(steps) - 1 and j - i == 1 and len(before[i].strip()) <= 3
        changed = tag != "equal" or (stray and steps[number - 1][0] == steps[number + 1][0] == "replace")
        for side, text in zip(sides, ("".join(before[i:j]), "".join(after[k:m])), strict=True):
            if side and side[-1][1] == changed:
                side[-1] = side[-1][0] + text, changed
            elif text:
                side.append((text, changed))
    return sides
