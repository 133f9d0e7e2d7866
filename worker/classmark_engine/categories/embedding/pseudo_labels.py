"""Self-training: unlabelled documents get pseudo-labels while some category has only its description."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content

_MAX_POOL = 10_000
MIN_POOL_PER_CATEGORY = 5
_SUREST_SHARES = (0.3, 0.5, 0.65, 0.8)


def assign_pseudo_labels(
    seeds: Sequence[Content], truth: Flags, unlabelled: Sequence[Content], encoder: Encoder
) -> tuple[list[Content], Flags]:
    """Return the unlabelled documents that lie clearly nearest one category, and their pseudo-labels.

    `seeds` are the labelled documents and descriptions, and `truth` has their labels. Each round moves a
    category's centre to the mean of its seeds and its surest documents. Both results are empty if there are
    too few unlabelled documents.
    """
    categories = truth.shape[1]
    if len(unlabelled) < MIN_POOL_PER_CATEGORY * categories:
        return [], truth[:0]
    pool = unlabelled[:: 1 + (len(unlabelled) - 1) // _MAX_POOL]
    embeddings = encoder.embed(pool)
    centred = embeddings - embeddings.mean(axis=0)  # or a generic category would attract every document
    anchors = truth.T @ encoder.embed(seeds)
    pseudo_labels = np.zeros((len(pool), categories), bool)
    for share in _SUREST_SHARES:
        centres = anchors + pseudo_labels.T @ embeddings
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        pseudo_labels = label_surest(centred @ centres.T, share)
    rows = np.flatnonzero(pseudo_labels.any(axis=1))
    return [pool[row] for row in rows.tolist()], pseudo_labels[rows]


def label_surest(similarity: Floats, share: float) -> Flags:
    """Return pseudo-labels (documents x categories) for the clearest `share` of each category's documents.

    A document belongs to its most similar category, and is clearer the further that leads the runner-up.
    """
    nearest = similarity.argmax(axis=1)
    runner_up, best = np.sort(similarity, axis=1)[:, -2:].T
    margins = best - runner_up
    pseudo_labels = np.zeros(similarity.shape, bool)
    for category in np.unique(nearest):
        members = nearest == category
        pseudo_labels[:, category] = members & (margins >= np.quantile(margins[members], 1 - share))
    return pseudo_labels
