"""What differs between two prompts: first by sentence, and then by word where a sentence was reworded."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

from burnish.core.results import Optimization
from burnish.scoring.answers.extract import UNSPACED

# The number of an item in a list does not end a sentence.
_SENTENCE = re.compile(r".+?(?:(?<!^\d)(?<!^\d\d)[.!?] +|[。！？]|\n+|\Z)", re.DOTALL | re.MULTILINE)
_WORD = re.compile(rf"(?:\{{+\w+\}}+|[^\W{UNSPACED}]+|\S) *|\s")
_MESSAGES = {"system": "System message", "user": "User message"}
_LIKENESS = 0.5  # below which two passages are different ones, and not one that was reworded
_SHORTEST_FOLD = 200  # characters


class Piece(NamedTuple):
    kind: Literal["same", "folded", "del", "ins"]  # what is folded is the same, and far from any change
    text: str


class TextChange(NamedTuple):
    """One of the texts that a search could change."""

    title: str
    old: str
    new: str

    @property
    def pieces(self) -> list[Piece]:
        return diff(self.old, self.new)


def texts(result: Optimization) -> list[TextChange]:
    """Those that changed come first. A result of 0.1.0 has only one text."""
    old, new = result.original_prompts, result.candidate_prompts
    names = list({**old, **new})
    if len(names) < 2:
        return [TextChange("The prompt", result.original_prompt, result.candidate)]
    titles = {} if result.has_program else _MESSAGES
    found = [TextChange(titles.get(name, name), old.get(name, ""), new.get(name, "")) for name in names]
    return sorted(found, key=lambda each: each.old == each.new)


def removals(changes: list[TextChange]) -> list[str]:
    """What one text lost and another gained has only moved."""
    return removed("\n".join(each.old for each in changes), "\n".join(each.new for each in changes))


def diff(old: str, new: str) -> list[Piece]:
    """Without its `del` pieces it is exactly `new`. Without `ins` it is `old`, but for spaces."""
    before, after = _SENTENCE.findall(old), _SENTENCE.findall(new)
    steps = _steps(before, after)
    pieces: list[Piece] = []
    for number, (tag, i, j, k, m) in enumerate(steps):
        if tag == "equal":
            pieces += _folded(after[k:m], is_first=number == 0, is_last=number == len(steps) - 1)
        else:
            pieces += _by_word("".join(before[i:j]), "".join(after[k:m]))
    runs = groupby((piece for piece in pieces if piece.text), key=lambda piece: piece.kind)
    return [Piece(kind, "".join(piece.text for piece in run)) for kind, run in runs]


def passages(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each run of whole sentences that changed, before and after. One of the two may be empty."""
    before, after = _SENTENCE.findall(old), _SENTENCE.findall(new)
    for tag, i, j, k, m in _steps(before, after):
        if tag != "equal":
            yield "".join(before[i:j]).strip(), "".join(after[k:m]).strip()


def removed(old: str, new: str) -> list[str]:
    """The sentences that went, and were neither moved nor reworded."""
    before, after = ([each.strip() for each in _SENTENCE.findall(text)] for text in (old, new))
    added = [set(_words(each)) for each in set(after) - set(before)]
    gone = []
    for sentence in dict.fromkeys(before):
        words = set(_words(sentence))
        reworded = any(len(words & each) > _LIKENESS * len(words) for each in added)
        if words and sentence not in after and not reworded:
            gone.append(sentence)
    return gone


def _steps(before: list[str], after: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, _stripped(before), _stripped(after), autojunk=False).get_opcodes()


def _folded(sentences: list[str], *, is_first: bool, is_last: bool) -> list[Piece]:
    """A sentence stays in view on each side that has a change."""
    start, end = int(not is_first), len(sentences) - int(not is_last)
    middle = "".join(sentences[start:end])
    if len(middle) < _SHORTEST_FOLD or (is_first and is_last):
        return [Piece("same", "".join(sentences))]
    head, tail = "".join(sentences[:start]), "".join(sentences[end:])
    return [Piece("same", head), Piece("folded", middle), Piece("same", tail)]


def _by_word(old: str, new: str) -> Iterator[Piece]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    steps = SequenceMatcher(None, _stripped(before), _stripped(after)).get_opcodes()
    if edits := [place for place, step in enumerate(steps) if step[0] != "equal"]:
        # Words that two unlike passages share by chance would only chop them up.
        span = slice(edits[0], edits[-1] + 1)
        (_, i, _, k, _), (_, _, j, _, m) = steps[span][0], steps[span][-1]
        shared = sum(end - start for tag, start, end, _, _ in steps[span] if tag == "equal")
        if shared <= _LIKENESS * min(j - i, m - k):
            steps[span] = [("replace", i, j, k, m)]
    for tag, i, j, k, m in steps:
        if tag == "equal":
            yield Piece("same", "".join(after[k:m]))
        else:
            yield from (Piece("del", "".join(before[i:j])), Piece("ins", "".join(after[k:m])))


def _stripped(pieces: list[str]) -> list[str]:
    return [piece.rstrip(" ") for piece in pieces]


def _words(sentence: str) -> list[str]:
    return [word for word in _stripped(_WORD.findall(sentence.casefold())) if any(map(str.isalnum, word))]
