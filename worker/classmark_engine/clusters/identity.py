"""Carries cluster ids from one version to the next, by the documents that clusters share."""

import itertools
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from classmark_engine.clusters.groups import NO_GROUP, Groups

_PART = 0.25  # of an old cluster's remaining documents, for a new one to count as its heir
_TRACE = 0.1  # of the size of the smaller of the two, below which shared documents are strays


class Split(TypedDict):
    id: int
    into: list[int]


class Merger(TypedDict):
    ids: list[int]
    into: int


class Changes(TypedDict):
    appeared: list[int]
    split: list[Split]
    merged: list[Merger]
    faded: list[int]


def identify(
    groups: Groups, earlier: NDArray[np.intp], old_sizes: Mapping[int, int], first_free_id: int
) -> tuple[list[int], Changes]:
    """An id for each group. `earlier` holds each document's old id, or `NO_GROUP`."""
    old_ids, sizes = np.array(sorted(old_sizes), np.intp), np.bincount(groups)
    known = earlier != NO_GROUP
    shared = np.zeros((len(old_ids), len(sizes)))
    np.add.at(shared, (old_ids.searchsorted(earlier[known]), groups[known]), 1)
    shared[shared < _TRACE * np.minimum.outer([old_sizes[old] for old in old_ids], sizes)] = 0
    of_old = shared / np.maximum(shared.sum(axis=1, keepdims=True), 1)
    of_new = shared / np.maximum(shared.sum(axis=0), 1)
    akin = (of_old >= _PART) | ((of_new > 0.5) & (shared >= _PART * sizes))

    heirs = {
        int(group): int(old_ids[old])
        for old, group in zip(*linear_sum_assignment(shared * akin, maximize=True), strict=True)
        if akin[old, group]
    }
    free = itertools.count(first_free_id)
    ids = [heirs[group] if group in heirs else next(free) for group in range(len(sizes))]

    changes = Changes(appeared=[], split=[], merged=[], faded=[])
    for row, old in enumerate(old_ids.tolist()):
        if old not in ids and not akin[row].any():
            changes["faded"].append(old)
        parts = [ids[group] for group in np.flatnonzero(akin[row]) if ids[group] == old or group not in heirs]
        if len(parts) > 1:
            changes["split"].append(Split(id=old, into=parts))
    for group, id_ in enumerate(ids):
        if not akin[:, group].any():
            changes["appeared"].append(id_)
        sources = [old for old in old_ids[akin[:, group]].tolist() if old == id_ or old not in ids]
        if len(sources) > 1:
            changes["merged"].append(Merger(ids=sources, into=id_))
    return ids, changes
