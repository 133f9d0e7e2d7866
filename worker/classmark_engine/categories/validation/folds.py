"""Splits documents for validation so that none is judged by a model that learnt from its twin."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from classmark_engine.arrays import Indices
from classmark_engine.text.fields import hashes_of
from classmark_engine.text.tokenizer import batches, pairs, words

FOLDS = 5

_PASSAGE_WORDS = 8
_ONE_PASSAGE_IN = 8
_SHARED_PASSAGES = 2  # that make two texts relatives
_MAX_FAMILY = 100
_FEW = 10 * FOLDS


def assign_folds(texts: Sequence[str], categories: Indices, count: int = FOLDS) -> Indices:
    """A fold for each text, from the content of its family: its copies and the texts it shares quotes with.

    `categories` has each text's rarest category. Chance could leave a small one out of a fold's training,
    so its families are dealt to the folds in turn.
    """
    hashes = hashes_of(texts)
    order = np.argsort(hashes, kind="stable")
    categories = categories[order]
    support = np.bincount(categories)[categories]
    heads = _families([texts[row] for row in order], np.clip(support // 4, 1, _MAX_FAMILY))
    folds = (hashes[order] % count).astype(np.int64)
    dealt = np.unique(heads[support[heads] < _FEW])
    folds[dealt[np.argsort(categories[dealt], kind="stable")]] = np.arange(len(dealt)) % count
    return folds[heads][np.argsort(order)]


def _families(texts: Sequence[str], limits: Indices) -> Indices:
    """The first member of each text's family. The closest relatives join first, while there is room."""
    families = DisjointSet(range(len(texts)))
    for one, other in _relatives(texts).tolist():
        if families.subset_size(one) + families.subset_size(other) <= min(limits[one], limits[other]):
            families.merge(one, other)
    heads = np.empty(len(texts), np.int64)
    for family in families.subsets():
        heads[list(family)] = min(family)
    return heads


def _relatives(texts: Sequence[str]) -> Indices:
    """Pairs of texts with rare passages in common, those with the most first."""
    sampled = [_passages(batch, first) for first, batch in batches(texts)]
    passages, owners, evidence = map(np.concatenate, zip(*sampled, strict=True))
    order = np.argsort(passages, kind="stable")
    passages, owners, evidence = passages[order], owners[order], evidence[order]
    uses = np.unique(passages, return_counts=True)[1]
    rare = np.repeat(uses <= _MAX_FAMILY, uses)
    linked = (passages[1:] == passages[:-1]) & (owners[1:] != owners[:-1]) & rare[1:]
    links, link = np.unique((owners[:-1] * len(texts) + owners[1:])[linked], return_inverse=True)
    shared = np.bincount(link, np.minimum(evidence[1:], evidence[:-1])[linked])
    closest = np.argsort(-shared, kind="stable")[: np.count_nonzero(shared >= _SHARED_PASSAGES)]
    return np.column_stack(np.divmod(links[closest], len(texts)))


def _passages(texts: Sequence[str], first: int) -> tuple[NDArray[np.uint64], Indices, Indices]:
    """A sample of hashed passages, each with its text and its worth. A text's opening is enough alone."""
    runs = single = words(texts)
    for _ in range(_PASSAGE_WORDS - 1):
        runs = pairs(runs)
    owners = np.repeat(np.arange(len(texts)), np.diff(runs.bounds))
    places = np.arange(len(owners))
    opening = places == runs.bounds[owners]
    whole = places + _PASSAGE_WORDS <= runs.bounds[owners + 1]
    kept = opening | (whole & (runs.keys % _ONE_PASSAGE_IN == 0))
    passages = runs.keys[kept].astype(np.uint64) << 32 | single.keys[kept]
    return passages, first + owners[kept], np.where(opening[kept], _SHARED_PASSAGES, 1)
