"""Finds texts that are the same but for a few words, as form letters are. The time is linear in the text."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from burnish.data.personal import personal_details, without

ALIKE = 0.8  # the share of their words that two near-copies have in common
_SHARED_BY_MOST = 0.5  # a word in more of the texts than this is the task's template, and tells none apart
_FEWEST_FOR_A_TEMPLATE = 10  # texts
_FEWEST_WORDS, _FEWEST_IN_A_LETTER = 3, 12
_BANDS, _HASHES_A_BAND = 12, 4  # two texts at the threshold then meet in some band 998 times in 1,000
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")


def near_copies(texts: Sequence[str], answers: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of places in `texts`, enough to link each text to its near-copies.

    Personal details do not tell two texts apart, but different right answers do.
    """
    impersonal, meant = [], []
    for text, answer in zip(texts, answers, strict=True):
        details = personal_details(text)
        impersonal.append(_words(without(text, details)))
        meant.append(_number(without(answer, details).casefold()))
    counts = Counter(chain.from_iterable(impersonal))
    most = max(_FEWEST_FOR_A_TEMPLATE, _SHARED_BY_MOST * len(texts))
    template = {word for word, count in counts.items() if count > most}

    telling = []
    for text, words in zip(texts, impersonal, strict=True):
        own = tuple(set(words) - template)
        if not own or len(words) < _FEWEST_WORDS:  # in a short text, the detail is then what is asked about
            own = words if len(words) >= _FEWEST_IN_A_LETTER else (_number(text),)
        telling.append(own)

    for one, other in _likely_pairs(telling, meant):
        first, second = set(telling[one]), set(telling[other])
        if meant[one] == meant[other] and len(first & second) >= ALIKE * len(first | second):
            yield one, other


def _likely_pairs(texts: Sequence[tuple[int, ...]], answers: Sequence[int]) -> set[tuple[int, int]]:
    """MinHash: texts that share most words are likely to share the word that each hash puts first."""
    import numpy as np

    words = np.fromiter(chain.from_iterable(texts), dtype=np.uint32)
    starts = np.cumsum([0, *map(len, texts[:-1])])
    signatures = np.empty((len(texts), _BANDS * _HASHES_A_BAND), dtype=np.uint32)
    for column in range(signatures.shape[1]):
        mixed = (words ^ np.uint32(_number(f"hash {column}"))) * np.uint32(0x9E3779B1)
        signatures[:, column] = np.minimum.reduceat((mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA6B), starts)

    pairs: set[tuple[int, int]] = set()
    for band in np.hsplit(signatures, _BANDS):
        keys = np.array(answers, dtype=np.uint64)
        for hashes in band.T:
            keys = keys * np.uint64(0x100000001B3) + hashes
        # Only neighbours in a bucket are compared, so that a large bucket costs no more for each text.
        order = np.argsort(keys, kind="stable")
        for distance in (1, 2):
            one, other = order[:-distance], order[distance:]
            together = keys[one] == keys[other]
            one, other = one[together], other[together]
            close = (signatures[one] == signatures[other]).mean(axis=1) >= ALIKE - 0.2
            pairs.update(zip(one[close].tolist(), other[close].tolist(), strict=True))
    return pairs


def _words(text: str) -> tuple[int, ...]:
    """Each distinct word, as a number."""
    return tuple(map(_number, set(_WORD.findall(text.casefold()))))


def _number(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))
