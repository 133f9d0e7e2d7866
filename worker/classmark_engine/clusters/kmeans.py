"""Spherical k-means, and Ward's merging of its groups."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.clusters.space import Floats, unit

Groups = NDArray[np.intp]
"""A group's number for each document, counted from 0."""

_SETTLED = 0.002  # the share of documents that may still be moving


class Grouping(NamedTuple):
    groups: Groups
    centres: Floats
    cohesion: float  # the mean cosine of a document with its centre


def totals(vectors: Any, groups: Groups) -> Any:
    """The sum of each group's rows, dense or sparse as they are."""
    return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))) @ vectors


def renumber(groups: NDArray[np.integer]) -> Groups:
    """The same groups in the same order, with no number unused."""
    return np.cumsum(np.bincount(groups) > 0, dtype=np.intp).take(groups) - 1


def centres_of(vectors: Floats, groups: NDArray[np.integer]) -> Floats:
    return unit(totals(vectors, renumber(groups)))


def kmeans(vectors: Floats, centres: Floats, rounds: int) -> Grouping:
    """A centre that no document is nearest to is dropped."""
    groups = np.full(len(vectors), -1)
    for _ in range(rounds):
        groups, before = renumber((vectors @ centres.T).argmax(axis=1)), groups
        sums = totals(vectors, groups)
        centres = unit(sums)
        if np.mean(groups != before) < _SETTLED:
            break
    return Grouping(groups, centres, float(np.vdot(sums, centres)) / len(vectors))


def merges(vectors: Floats, groups: Groups) -> list[tuple[int, int]]:
    """Ward's order of joining groups until one is left: the group that stays, and the one it takes in.

    SciPy's `linkage` cannot start from groups of unequal size.
    """
    sizes = np.bincount(groups).astype(np.float32)
    means = totals(vectors, groups) / sizes[:, None]
    gone = np.zeros(len(sizes), np.bool_)

    def costs_with(group: int) -> Floats:
        gaps = means - means[group]
        costs: Floats = np.vecdot(gaps, gaps) * sizes * sizes[group] / (sizes + sizes[group])
        costs[gone] = costs[group] = np.inf
        return costs

    costs = np.array([costs_with(group) for group in range(len(sizes))])
    order = []
    for _ in range(len(sizes) - 1):
        stays, taken = sorted(divmod(int(costs.argmin()), len(sizes)), key=lambda group: -sizes[group])
        means[stays] = np.average(means[[stays, taken]], axis=0, weights=sizes[[stays, taken]])
        sizes[stays] += sizes[taken]
        gone[taken] = True
        costs[taken] = costs[:, taken] = np.inf
        costs[stays] = costs[:, stays] = costs_with(stays)
        order.append((stays, taken))
    return order


def cut(groups: Groups, order: list[tuple[int, int]], count: int) -> Groups:
    """The groups after as many of their `merges` as leave `count`."""
    owners = np.arange(len(order) + 1)
    for stays, taken in reversed(order[: max(len(owners) - count, 0)]):
        owners[taken] = owners[stays]
    return renumber(owners[groups])
