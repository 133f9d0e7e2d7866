"""Merges groups two at a time. SciPy's `linkage` cannot start from groups of unequal size."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import Groups, renumber

Costs = Callable[[Floats, Floats, int], Floats]
"""From the groups' means and sizes, what it costs to merge each with one of them."""


class Merge(NamedTuple):
    stays: int
    taken: int
    cost: float


def added_variance(means: Floats, sizes: Floats, group: int) -> Floats:
    """Ward's cost."""
    gaps = means - means[group]
    costs: Floats = np.vecdot(gaps, gaps) * sizes * sizes[group] / (sizes + sizes[group])
    return costs


def merges(means: Floats, sizes: Floats, costs_of: Costs = added_variance) -> list[Merge]:
    """The cheapest merge each time, until one group is left. The larger of two takes the other in."""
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
        stays, taken = pair = sorted((row, int(costs[row].argmin())), key=lambda group: -sizes[group])
        order.append(Merge(stays, taken, float(cheapest[row])))
        stale = (costs[:, pair].min(axis=1) == cheapest) & ~gone
        means[stays] = np.average(means[pair], axis=0, weights=sizes[pair])
        sizes[stays] += sizes[taken]
        gone[taken] = stale[pair] = True
        costs[taken] = costs[:, taken] = np.inf
        costs[stays] = costs[:, stays] = costs_with(stays)
        cheapest = np.minimum(cheapest, costs[stays])
        cheapest[stale] = costs[stale].min(axis=1)
    return order


def cut(groups: Groups, order: list[Merge], count: int) -> Groups:
    """The groups after as many of their `merges` as leave `count`."""
    owners = np.arange(len(order) + 1)
    for stays, taken, _ in reversed(order[: max(len(owners) - count, 0)]):
        owners[taken] = owners[stays]
    return renumber(owners[groups])
