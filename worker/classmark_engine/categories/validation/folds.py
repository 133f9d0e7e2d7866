"""Assigns documents to cross-validation folds, keeping near-duplicates together so that none leaks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from classmark_engine.arrays import Indices
from classmark_engine.text.fields import content_hashes
from classmark_engine.text.tokenizer import batches, word_pairs, words

FOLDS = 5

_SHINGLE_WORDS = 8
_ONE_SHINGLE_IN = 8
_MIN_SHARED_SHINGLES = 2  # for two texts to count as near-duplicates
_MAX_GROUP = 100
_SMALL_CATEGORY = 10 * FOLDS


def assign_folds(texts: Sequence[str], categories: Indices, count: int = FOLDS) -> Indices:
    """Return each text's fold, chosen by its content hash. Near-duplicates share a fold.

    `categories` has each text's rarest category. By chance, all of a small category could land in one fold,
    so its groups of near-duplicates are assigned to the folds in turn instead.
    """
    hashes = content_hashes(texts)
    order = np.argsort(hashes, kind="stable")
    categories = categories[order]
    support = np.bincount(categories)[categories]
    leaders = _group_near_duplicates([texts[row] for row in order], np.clip(support // 4, 1, _MAX_GROUP))
    folds = (hashes[order] % count).astype(np.int64)
    dealt = np.unique(leaders[support[leaders] < _SMALL_CATEGORY])
    folds[dealt[np.argsort(categories[dealt], kind="stable")]] = np.arange(len(dealt)) % count
    return folds[leaders][np.argsort(order)]


def _group_near_duplicates(texts: Sequence[str], limits: Indices) -> Indices:
    """Group near-duplicate texts, and return for each text the row of its group's first member.

    The closest pairs are merged first, unless the group would exceed either text's item in `limits`.
    """
    pairs = _overlapping_pairs(texts)
    groups = DisjointSet(np.unique(pairs).tolist())
    for one, other in pairs.tolist():
        if groups.subset_size(one) + groups.subset_size(other) <= min(limits[one], limits[other]):
            groups.merge(one, other)
    leaders = np.arange(len(texts))
    for group in groups.subsets():
        leaders[list(group)] = min(group)
    return leaders


def _overlapping_pairs(texts: Sequence[str]) -> Indices:
    """Return the pairs of texts that share rare shingles, those with the most first."""
    sampled = [_sample_shingles(batch, first) for first, batch in batches(texts)]
    shingles, rows, weights = map(np.concatenate, zip(*sampled, strict=True))
    order = np.argsort(shingles, kind="stable")
    shingles, rows, weights = shingles[order], rows[order], weights[order]
    uses = np.unique(shingles, return_counts=True)[1]
    rare = np.repeat(uses <= _MAX_GROUP, uses)
    linked = (shingles[1:] == shingles[:-1]) & (rows[1:] != rows[:-1]) & rare[1:]
    links, link = np.unique((rows[:-1] * len(texts) + rows[1:])[linked], return_inverse=True)
    shared = np.bincount(link, np.minimum(weights[1:], weights[:-1])[linked])
    closest = np.argsort(-shared, kind="stable")[: np.count_nonzero(shared >= _MIN_SHARED_SHINGLES)]
    return np.column_stack(np.divmod(links[closest], len(texts)))


def _sample_shingles(texts: Sequence[str], first: int) -> tuple[NDArray[np.uint64], Indices, Indices]:
    """Return a sample of hashed shingles (runs of words), each with its text's row and a weight.

    A text's first shingle is always kept, and weighs enough to pair two texts by itself.
    """
    runs = single = words(texts)
    for _ in range(_SHINGLE_WORDS - 1):
        runs = word_pairs(runs)
    rows = np.repeat(np.arange(len(texts)), np.diff(runs.bounds))
    places = np.arange(len(rows))
    opening = places == runs.bounds[rows]
    whole = places + _SHINGLE_WORDS <= runs.bounds[rows + 1]
    kept = opening | (whole & (runs.keys % _ONE_SHINGLE_IN == 0))
    shingles = runs.keys[kept].astype(np.uint64) << 32 | single.keys[kept]
    return shingles, first + rows[kept], np.where(opening[kept], _MIN_SHARED_SHINGLES, 1)
