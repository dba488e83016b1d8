"""Whether short English answers say the same thing. Sentence vectors mostly see what they are about."""

import re
from collections.abc import Sequence

import numpy as np

from burnish.providers.local.encoder import CrossEncoder, local_cross_encoder
from burnish.scoring.entropy.estimator import Similarity

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_TEMPERATURE = 3  # the model is far surer than people are
_CHARACTERS = (200, 400)  # it was trained on sentences, so its say fades between these lengths
_ENGLISH_SHARE = 0.04  # of all words; English prose has about 0.4
_LETTERS = re.compile(r"[^\W\d_]+")
# Common in English, and hardly words in its neighbours.
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|is|are|were|be|been|it|its|that|this|these|there|what|which|who|how|when|why|you|your"
    r"|she|they|we|his|her|him|my|our|their|them|with|for|from|at|by|about|not|yes|but|or|if|have|had|has|can"
    r"|would|could|should|does|did|out|up|just)\b|n['’]t\b|\bI\b",
    re.IGNORECASE,
)


def agreement(texts: Sequence[str], near: Similarity) -> Similarity:
    """How surely each two answers agree, from 0 to 1. Where the model cannot read them, `near` stands in."""
    weights = np.array([_weight(text) for text in texts])
    readable = [text for text, weight in zip(texts, weights, strict=True) if weight]
    if len(readable) < 2 or not _is_english(readable):
        return near
    block = np.ix_(weights > 0, weights > 0)
    read = near.copy()
    read[block] = _read(readable, near[block], local_cross_encoder(MODEL))
    say = np.minimum.outer(weights, weights)
    return np.asarray(near ** (1 - say) * read**say)


def _weight(text: str) -> float:
    letters = "".join(_LETTERS.findall(text))
    latin = sum(map(str.isascii, letters)) > 0.8 * len(letters)
    return float(np.interp(len(text), _CHARACTERS, (1, 0))) if latin else 0.0


def _is_english(texts: Sequence[str]) -> bool:
    """A bare name or number counts too."""
    lengths = [len(_LETTERS.findall(text)) for text in texts]
    return max(lengths) <= 2 or len(_ENGLISH.findall(" ".join(texts))) >= _ENGLISH_SHARE * sum(lengths)


def _read(texts: Sequence[str], near: Similarity, model: CrossEncoder) -> Similarity:
    """Only the n - 1 pairs that link each answer to its nearest are read. The rest multiply along links."""
    from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

    tree = minimum_spanning_tree(2 - near).tocoo()  # a distance of 0 would count as no link
    tree.data = np.array([_doubt(texts[i], texts[j], model) for i, j in zip(tree.row, tree.col, strict=True)])
    return np.asarray(np.exp(-shortest_path(tree.tocsr(), directed=False)))


def _doubt(a: str, b: str, model: CrossEncoder) -> float:
    """Minus the log of the chance that the longer answer implies the shorter, and does not contradict it."""
    logits = model(*sorted((a, b), key=lambda text: (-len(text), text)))
    return float(np.logaddexp(0, (logits["contradiction"] - logits["entailment"]) / _TEMPERATURE))
