"""Spherical k-means."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import Groups, renumber

_TOLERANCE = 0.002  # k-means stops once a smaller share of the documents changes group


class Grouping(NamedTuple):
    """The result of k-means."""

    groups: Groups
    centres: Floats
    cohesion: float  # the mean cosine of a document with its centre


def group_sums(vectors: Any, groups: Groups) -> Any:
    """Return the sum of each group's rows, dense or sparse as they are."""
    return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))) @ vectors


def group_centres(vectors: Floats, groups: NDArray[np.integer]) -> Floats:
    """Return each group's mean direction, at unit length."""
    return unit_rows(group_sums(vectors, renumber(groups)))


def group_means(vectors: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """Return each group's mean and its size."""
    sizes = np.bincount(groups).astype(np.float32)
    return group_sums(vectors, groups) / sizes[:, None], sizes


def micro_clusters(vectors: Floats, count: int, seed: int, iterations: int) -> Groups:
    """Split the vectors into at most `count` small groups, by k-means from random documents."""
    seeds = np.random.default_rng(seed).choice(vectors, min(count, len(vectors)), replace=False)
    return kmeans(vectors, seeds, iterations).groups


def kmeans(vectors: Floats, centres: Floats, iterations: int) -> Grouping:
    """Run spherical k-means from these centres. A centre that no document is nearest to is dropped."""
    groups = np.full(len(vectors), -1)
    for _ in range(iterations):
        groups, before = renumber((vectors @ centres.T).argmax(axis=1)), groups
        sums = group_sums(vectors, groups)
        centres = unit_rows(sums)
        if np.mean(groups != before) < _TOLERANCE:
            break
    return Grouping(groups, centres, float(np.vdot(sums, centres)) / len(vectors))
