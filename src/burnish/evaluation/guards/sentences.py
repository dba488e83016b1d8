"""Cuts a prompt into its instructions, and finds whether another prompt still gives each one.

It goes by words, so that it needs no model. A rule that is reworded beyond recognition counts as lost, which
is the safe mistake: a search puts it back.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from burnish.scoring.answers.extract import words

_BREAK = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!^\d\.)(?<=[.?!])\s+|(?<=[。？！；])")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|without|avoid|omit"
    r"|forbidden|prohibited|refrain|cannot|leave out|only|alone)\b"
    r"|n't\b|不|勿|禁止|绝不",
    re.IGNORECASE,
)
_FILLER = """
    a an the this that these those it its is are be been was were am do does did to of in on at by for from
    with as and or but if then so you your we our they their i me my he she will would should shall must can
    may might please any all each every always ever no not never t don s there here what which who when how
    than into also just only make sure need have has
"""
_FILLER_WORDS = frozenset(_FILLER.split())
_STEM = 5  # letters; "refund" and "refunded" are one word
_REWORDED = 0.5  # of an instruction's words, in a new sentence or two
_RESTATED = 0.9  # in a sentence that the original had too


class Sentence(NamedTuple):
    text: str
    stems: frozenset[str]
    numbers: frozenset[str]
    forbids: bool


@lru_cache(maxsize=256)
def sentences(text: str) -> tuple[Sentence, ...]:
    """Those that say something. Each line starts a new one."""
    pieces = (piece.strip() for line in text.splitlines() for piece in _BREAK.split(line.strip()))
    found = (_sentence(piece) for piece in pieces)
    return tuple(sentence for sentence in found if sentence.stems)


def is_kept(wanted: Sentence, original: Sequence[Sentence], new: Sequence[Sentence]) -> bool:
    """Whether the `new` prompt still says `wanted`, which is one of the `original` sentences."""
    if any(wanted.text in sentence.text for sentence in new if sentence.forbids == wanted.forbids):
        return True
    old_texts = {sentence.text for sentence in original}
    # Words that the original's other sentences share would be found even if this one had gone.
    others = frozenset().union(*(each.stems for each in original if each.text != wanted.text))
    telling = wanted.stems - others
    for passage in _passages(new, old_texts):
        needed = _RESTATED if passage.text in old_texts else _REWORDED
        if (
            passage.forbids == wanted.forbids
            and passage.numbers >= wanted.numbers
            and len(passage.stems & wanted.stems) >= needed * len(wanted.stems)
            and len(passage.stems & telling) >= needed * len(telling)
        ):
            return True
    return False


def _passages(new: Sequence[Sentence], old_texts: set[str]) -> list[Sentence]:
    """Each sentence and clause, and each two new sentences in a row, since rewording may join or split."""
    passages = list(new)
    for first, second in zip(new, [*new[1:], None], strict=True):
        if first.text not in old_texts:
            passages += map(_sentence, re.split(r";|, (?:and|but) ", first.text))
            if second and second.text not in old_texts:
                passages.append(_sentence(f"{first.text} {second.text}"))
    return passages


def _sentence(text: str) -> Sentence:
    said = words(re.sub(r"^\s*\d+[.)]\s", "", text))
    numbers = frozenset(word for word in said if word[0].isdigit())
    stems = frozenset(word.removesuffix("s")[:_STEM] for word in said if word not in _FILLER_WORDS)
    return Sentence(text, stems, numbers, bool(_NEGATION.search(text)))
