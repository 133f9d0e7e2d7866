"""Spherical k-means."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import Groups, renumber

_SETTLED = 0.002  # the share of documents that may still be moving


class Grouping(NamedTuple):
    groups: Groups
    centres: Floats
    cohesion: float  # the mean cosine of a document with its centre


def totals(vectors: Any, groups: Groups) -> Any:
    """The sum of each group's rows, dense or sparse as they are."""
    return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))) @ vectors


def centres_of(vectors: Floats, groups: NDArray[np.integer]) -> Floats:
    return unit_rows(totals(vectors, renumber(groups)))


def means_of(vectors: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """Each group's mean, and its size."""
    sizes = np.bincount(groups).astype(np.float32)
    return totals(vectors, groups) / sizes[:, None], sizes


def fragment(vectors: Floats, count: int, seed: int, rounds: int) -> Groups:
    """At most `count` small groups, grown around random documents."""
    seeds = np.random.default_rng(seed).choice(vectors, min(count, len(vectors)), replace=False)
    return kmeans(vectors, seeds, rounds).groups


def kmeans(vectors: Floats, centres: Floats, rounds: int) -> Grouping:
    """A centre that no document is nearest to is dropped."""
    groups = np.full(len(vectors), -1)
    for _ in range(rounds):
        groups, before = renumber((vectors @ centres.T).argmax(axis=1)), groups
        sums = totals(vectors, groups)
        centres = unit_rows(sums)
        if np.mean(groups != before) < _SETTLED:
            break
    return Grouping(groups, centres, float(np.vdot(sums, centres)) / len(vectors))
