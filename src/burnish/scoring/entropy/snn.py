"""The entropy-preference paper's estimator (appendix C.6): clusters of shared nearest neighbours.

Its thresholds are all relative to the sample, and it measures how even the clusters are, not how many.
So it is here to reproduce the paper, and does not track diversity.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from burnish.providers.local.encoder import Encoder, local_encoder
from burnish.scoring.entropy.estimator import Grouping, Similarity, cosines
from burnish.scoring.entropy.lexical import jaccard

ENCODER = "Xenova/all-MiniLM-L6-v2"

_LEXICAL_WEIGHT = 0.15
_MARGIN = 0.04
# The appendix gives no values for its density adjustment. These are the authors' own.
_SPARSE, _SPARSE_DEVIATIONS = 0.02, 0.5
_DENSE, _DENSE_DEVIATIONS = 0.25, 1.0


def estimate(answers: Sequence[str], encoder: Encoder | None) -> Grouping:
    """Blank answers do not count towards the entropy, and share the group -1."""
    from scipy.sparse.csgraph import connected_components

    texts = [answer for answer in answers if answer.strip()]
    if len(texts) < 2:
        return Grouping(0.0, [0 if answer.strip() else -1 for answer in answers])
    semantic = cosines(texts, encoder or local_encoder(ENCODER))
    lexical = jaccard([set(re.findall(r"\w+", text.lower(), re.ASCII)) for text in texts])
    mixed = np.clip((1 - _LEXICAL_WEIGHT) * semantic + _LEXICAL_WEIGHT * lexical, 0, 1)
    clusters, labels = connected_components(_graph(mixed), directed=False)
    shares = np.bincount(labels) / len(texts)
    entropy = -(shares @ np.log(shares)) / np.log(clusters) if clusters > 1 else 0.0
    remaining = iter(labels.tolist())
    return Grouping(float(entropy), [next(remaining) if answer.strip() else -1 for answer in answers])


def _graph(similarity: Similarity) -> NDArray[np.bool_]:
    n = len(similarity)
    k = min(n - 1, max(2, (n - 1) // 5))
    others = ~np.eye(n, dtype=bool)
    nearest = np.argsort(np.where(others, -similarity, np.inf), axis=1, kind="stable")[:, :k]
    threshold = np.maximum(0, np.take_along_axis(similarity, nearest, axis=1).mean(axis=1) - _MARGIN)
    neighbours = np.zeros((n, n), dtype=int)
    np.put_along_axis(neighbours, nearest, 1, axis=1)
    edges: NDArray[np.bool_] = others & (similarity >= np.maximum.outer(threshold, threshold))
    edges &= neighbours @ neighbours.T >= max(1, k // 4)

    density = edges.sum() / others.sum()
    if density < _SPARSE:
        edges |= others & (similarity >= similarity.mean() + _SPARSE_DEVIATIONS * similarity.std())
    elif density > _DENSE:
        edges &= similarity >= similarity.mean() + _DENSE_DEVIATIONS * similarity.std()
    return edges
