"""A start without labels: categories' descriptions pick out their examples among unlabelled documents."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content

_MAX_POOL = 10_000
_FEWEST_A_CATEGORY = 5
_SUREST_SHARES = (0.3, 0.5, 0.65, 0.8)


def guess_labels(
    seeds: Sequence[Content], truth: Flags, unlabelled: Sequence[Content]
) -> tuple[list[Content], Flags]:
    """The unlabelled documents that lie clearly nearest one category, with that category.

    Each round moves a category's centre to the mean of its seeds and its surest documents.
    """
    categories = truth.shape[1]
    if len(unlabelled) < _FEWEST_A_CATEGORY * categories:
        return [], truth[:0]
    pool = unlabelled[:: 1 + (len(unlabelled) - 1) // _MAX_POOL]
    encoder = load_encoder()
    embeddings = encoder.embed(pool)
    centred = embeddings - embeddings.mean(axis=0)  # or a bland centre would be nearest to everything
    anchors = truth.T @ encoder.embed(seeds)
    guesses = np.zeros((len(pool), categories), bool)
    for share in _SUREST_SHARES:
        centres = anchors + guesses.T @ embeddings
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        guesses = _surest(centred @ centres.T, share)
    rows = np.flatnonzero(guesses.any(axis=1))
    return [pool[row] for row in rows.tolist()], guesses[rows]


def _surest(similarity: Floats, share: float) -> Flags:
    nearest = similarity.argmax(axis=1)
    runner_up, best = np.sort(similarity, axis=1)[:, -2:].T
    margins = best - runner_up
    guesses = np.zeros(similarity.shape, bool)
    for category in np.unique(nearest):
        members = nearest == category
        guesses[:, category] = members & (margins >= np.quantile(margins[members], 1 - share))
    return guesses
