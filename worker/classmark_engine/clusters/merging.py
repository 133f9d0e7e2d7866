"""Agglomerative merging of groups of unequal size, from which SciPy's `linkage` cannot start."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import Groups, renumber

MergeCosts = Callable[[Floats, Floats, int], Floats]
"""Given all groups' means and sizes and one group's index, returns the cost of merging it with each."""


class Merge(NamedTuple):
    """One step of agglomerative clustering, in which a group absorbs another."""

    kept: int
    absorbed: int
    cost: float


def ward_cost(means: Floats, sizes: Floats, group: int) -> Floats:
    """Return the variance that merging `group` with each group would add."""
    gaps = means - means[group]
    costs: Floats = np.vecdot(gaps, gaps) * sizes * sizes[group] / (sizes + sizes[group])
    return costs


def merge_order(means: Floats, sizes: Floats, costs_of: MergeCosts = ward_cost) -> list[Merge]:
    """Merge the cheapest pair of groups until one is left, and return the merges in order.

    In each merge, the larger group absorbs the smaller.
    """
    means, sizes, gone = means.copy(), sizes.copy(), np.zeros(len(sizes), np.bool_)

    def costs_with(group: int) -> Floats:
        costs = costs_of(means, sizes, group)
        costs[gone] = costs[group] = np.inf
        return costs

    costs = np.array([costs_with(group) for group in range(len(sizes))])
    cheapest = costs.min(axis=1)
    order = []
    for _ in range(len(sizes) - 1):
        row = int(cheapest.argmin())
        kept, absorbed = pair = sorted((row, int(costs[row].argmin())), key=lambda group: -sizes[group])
        order.append(Merge(kept, absorbed, float(cheapest[row])))
        stale = (costs[:, pair].min(axis=1) == cheapest) & ~gone
        means[kept] = np.average(means[pair], axis=0, weights=sizes[pair])
        sizes[kept] += sizes[absorbed]
        gone[absorbed] = stale[pair] = True
        costs[absorbed] = costs[:, absorbed] = np.inf
        costs[kept] = costs[:, kept] = costs_with(kept)
        cheapest = np.minimum(cheapest, costs[kept])
        cheapest[stale] = costs[stale].min(axis=1)
    return order


def apply_merges(groups: Groups, order: list[Merge], count: int) -> Groups:
    """Apply the merges in `order` until `count` groups are left, and return each document's new group."""
    owners = np.arange(len(order) + 1)
    for kept, absorbed, _ in reversed(order[: max(len(owners) - count, 0)]):
        owners[absorbed] = owners[kept]
    return renumber(owners[groups])
