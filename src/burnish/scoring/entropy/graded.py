"""The default estimator: entropy over graded similarities (Leinster and Cobbold, 2012).

An answer's probability is the share of all answers that mean the same, each counted by how alike it is.
Where answers are either the same or unrelated, that is the Shannon entropy of their groups.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from burnish.providers.local.encoder import Encoder, local_encoder
from burnish.scoring.entropy.conflicts import conflicts
from burnish.scoring.entropy.entailment import agreement
from burnish.scoring.entropy.estimator import Grouping, Similarity, cosines
from burnish.scoring.entropy.lexical import shared_wording

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Chosen on STS-B, and on model-written sets of paraphrases and of different replies to one prompt.
_WORDING_WEIGHT = 0.25
_STEEPNESS, _LIFT = 2, 1  # in log-odds: paraphrases move towards 1, and a shared topic towards 0
_SAME_MEANING = 0.85
# STS-B's raters take only a fifth off for a changed number or a "not". In an answer, that is the point.
_CONFLICT_WEIGHT = 0.8


def estimate(answers: Sequence[str], encoder: Encoder | None) -> Grouping:
    from scipy.cluster.hierarchy import fcluster, linkage

    alike = similarity(answers, encoder)
    if (alike == 1).all():
        return Grouping(0.0, [0] * len(answers))
    entropy = -np.log(alike.mean(axis=1)).mean() / np.log(len(answers))
    tree = linkage(1 - alike[np.triu_indices(len(answers), 1)], "average")
    return Grouping(float(entropy), fcluster(tree, 1 - _SAME_MEANING, "distance").tolist())


def similarity(answers: Sequence[str], encoder: Encoder | None) -> Similarity:
    """How alike each two answers are, from 0 to 1. A blank answer is like other blanks only."""
    keys = [_plain(answer) for answer in answers]
    # The least spelling stands for all, so that the order of the answers does not matter.
    spelling = dict(sorted(zip(keys, answers, strict=True), reverse=True))
    texts = [text for key, text in spelling.items() if key]
    alike = np.eye(len(spelling))
    if len(texts) > 1:
        alike[: len(texts), : len(texts)] = _compared(texts, encoder)
    place = {key: number for number, key in enumerate(spelling)}  # the blank, if any, is last
    rows = [place[key] for key in keys]
    return alike[rows][:, rows]


def _compared(texts: Sequence[str], encoder: Encoder | None) -> Similarity:
    from scipy.special import expit, logit

    meaning = cosines(texts, encoder or local_encoder(ENCODER)).clip(0, 1)
    near = (1 - _WORDING_WEIGHT) * meaning + _WORDING_WEIGHT * shared_wording(texts)
    # Whoever names an encoder gets no other model, and no download.
    agreeing = near if encoder else agreement(texts, near)
    alike: Similarity = expit(_STEEPNESS * logit(near * np.sqrt(agreeing)) + _LIFT)
    return alike * (1 - _CONFLICT_WEIGHT * conflicts(texts))


def _plain(answer: str) -> str:
    """An answer without what cannot change it: case, spacing, bold type around it and its full stop."""
    text = " ".join(unicodedata.normalize("NFKC", answer).casefold().split())
    return text.lstrip("*").rstrip("*.!。") or text
