"""Semantic entropy: how much a set of answers varies in meaning."""

from collections.abc import Sequence

from burnish.core.errors import InputError, did_you_mean
from burnish.providers.local.encoder import Encoder, local_encoder
from burnish.scoring.entropy import graded, snn
from burnish.scoring.entropy.estimator import Estimator, checked
from burnish.scoring.entropy.lexical import lexical_diversity

__all__ = ["ESTIMATORS", "entropy_and_groups", "lexical_diversity", "semantic_entropy"]

ESTIMATORS: dict[str, Estimator] = {"default": graded.estimate, "snn": snn.estimate}


def semantic_entropy(
    answers: Sequence[str], *, estimator: str = "default", encoder: Encoder | str | None = None
) -> float:
    """0 when the answers all mean the same, 1 when no two are related.

    `encoder` is a hub id, a folder, or a function from texts to vectors. A function is called at most
    once, with answers exactly as they were given; it may not get blank or repeated ones. When an
    encoder is given, no other model is loaded.
    """
    return entropy_and_groups(answers, estimator=estimator, encoder=encoder)[0]


def entropy_and_groups(
    answers: Sequence[str], *, estimator: str = "default", encoder: Encoder | str | None = None
) -> tuple[float, list[int]]:
    """Each answer's group is a number, from 0 in order of appearance. A group's answers mean the same."""
    if estimator not in ESTIMATORS:
        raise InputError(
            f"There is no entropy estimator {estimator!r}. {did_you_mean(estimator, ESTIMATORS)}"
        )
    found = ESTIMATORS[estimator](
        checked(answers), local_encoder(encoder) if isinstance(encoder, str) else encoder
    )
    numbers: dict[int, int] = {}
    groups = [numbers.setdefault(label, len(numbers)) for label in found.groups]
    # Rounded, because a vector's last bits depend on its batch, and a replayed search must rank the same.
    return round(min(1.0, max(0.0, found.entropy)), 4), groups
