"""What an estimator of semantic entropy is, and what all of them need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from burnish.core.errors import BurnishError, InputError
from burnish.providers.local.encoder import Encoder

Similarity = NDArray[np.float64]  # answers by answers


@dataclass(frozen=True, slots=True)
class Grouping:
    entropy: float  # 0 to 1
    groups: list[int]  # a label an answer; equal labels mean the same thing


Estimator = Callable[[Sequence[str], Encoder | None], Grouping]
"""Given no encoder, an estimator uses its own."""


def checked(answers: Sequence[str]) -> list[str]:
    if isinstance(answers, str):
        raise InputError("The answers are one string. Give a list of strings, one an answer.")
    texts = list(answers)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(
                f"Answer {number} is of type {type(text).__name__}. Give each answer as a string."
            )
    return texts


def cosines(texts: Sequence[str], encoder: Encoder) -> Similarity:
    vectors = np.asarray(encoder(texts), dtype=np.float64)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise BurnishError(
            f"The encoder gave an array of shape {vectors.shape} for {len(texts)} texts. "
            "It must give one vector a text."
        )
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise BurnishError("The encoder gave a vector that is zero or not finite. Use another encoder.")
    vectors = vectors / lengths
    # Rounded, so that ties between repeated answers do not hang on the last bit.
    return np.asarray(np.round(vectors @ vectors.T, 9))
