"""Carries cluster ids from one version to the next. The names that people give clusters follow the ids."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.contract import Changes, Merger, Split, Trained

UNLIKE_ANY = -2
"""Used in place of a cluster id for a document that the previous version answers as unsure."""

_MIN_PART = 0.25  # of an old cluster's remaining documents, for a new cluster to count as a part of it
# The documents that two clusters share are ignored if they are under this share of the smaller cluster.
_MIN_OVERLAP = 0.1
# To pass on its id, an old cluster needs this many times as many of a group's documents as any other has.
_MIN_LEAD = 1.5


Hashes = NDArray[np.uint64]


class Validation(TypedDict):
    """What a clusters version stores about its documents, for the gate and the next training."""

    members: NDArray[np.intp]  # the cluster id of each document of the training, in order
    hashes: Hashes
    count: int | None  # the `clusters` setting
    usual_scores: dict[int, float]  # the median score in each cluster


class PreviousClusters(NamedTuple):
    """The previous version's cluster id for each document, or `NO_GROUP` where that is not known."""

    members: Groups  # for the documents that it was trained on, and newer ones that are typical of a cluster
    answers: Groups  # for all the documents that it can assign
    sizes: Mapping[int, int]  # of its clusters, by id


def trained_members(version: Trained, hashes: Hashes) -> NDArray[np.intp]:
    """Return each document's cluster id in a version, or `NO_GROUP` if it was not trained on it."""
    members = dict(zip(*(version.validation[name].tolist() for name in ("hashes", "members")), strict=True))
    return np.array([members.get(one, NO_GROUP) for one in hashes.tolist()], np.intp)


def assign_ids(groups: Groups, previous: PreviousClusters, first_free_id: int) -> tuple[list[int], Changes]:
    """Return a cluster id for each group, and what became of the previous clusters.

    A group keeps an old id only if that id is right for a clear majority of its documents. Of several such
    groups, the one with the most of the old cluster's members keeps it.

    Every other group gets a new id, counted up from `first_free_id`.
    """
    old_ids, sizes = np.array(sorted(previous.sizes), np.intp), np.bincount(groups)
    shared = _contingency_table(old_ids, previous.members, groups)
    shared[shared < _MIN_OVERLAP * np.minimum.outer([previous.sizes[old] for old in old_ids], sizes)] = 0
    of_old = shared / np.maximum(shared.sum(axis=1, keepdims=True), 1)
    of_new = shared / np.maximum(shared.sum(axis=0), 1)
    related = (of_old >= _MIN_PART) | ((of_new > 0.5) & (shared >= _MIN_PART * sizes))

    claims = shared * related * _is_majority(old_ids, previous.answers, groups)
    kept = {int(row.argmax()): old for old, row in zip(old_ids.tolist(), claims, strict=True) if row.any()}
    free = itertools.count(first_free_id)
    ids = [kept[group] if group in kept else next(free) for group in range(len(sizes))]
    return ids, _describe_changes(old_ids.tolist(), ids, related)


def _contingency_table(old_ids: Groups, previous: Groups, groups: Groups) -> Groups:
    """Count the documents of each old cluster (a row) in each new group (a column)."""
    table = np.zeros((len(old_ids), groups.max() + 1), np.intp)
    known = np.isin(previous, old_ids)
    np.add.at(table, (old_ids.searchsorted(previous[known]), groups[known]), 1)
    return table


def _is_majority(old_ids: Groups, answers: Groups, groups: Groups) -> Flags:
    """Return a table (old clusters by new groups) of whether the cluster has a clear majority in the group.

    Each document votes for its old cluster in `answers`. A clear majority is over half of the votes, and at
    least `_MIN_LEAD` times the runner-up's.
    """
    votes = _contingency_table(old_ids, answers, groups)
    runner_up = np.sort(votes, axis=0)[:-1].max(axis=0, initial=0)
    # A model trained on few documents is unsure of many in every group. So unsure documents count against the
    # majority only beyond the median group's share of them, which suggests a new subject.
    sizes, unsure = np.bincount(groups), np.bincount(groups, answers == UNLIKE_ANY)
    new_theme = np.maximum(unsure - sizes * np.median(unsure / sizes), 0)
    return np.asarray((2 * votes > votes.sum(axis=0) + new_theme) & (votes >= _MIN_LEAD * runner_up))


def _describe_changes(old_ids: list[int], ids: list[int], related: Flags) -> Changes:
    """Report the splits and mergers, and every other id that came or went as appeared or faded."""
    splits, mergers = [], []
    for old, row in zip(old_ids, related, strict=True):
        parts = [new for new in itertools.compress(ids, row) if new == old or new not in old_ids]
        if len(parts) > 1:
            splits.append(Split(id=old, into=parts))
    for new, column in zip(ids, related.T, strict=True):
        sources = [old for old in itertools.compress(old_ids, column) if old == new or old not in ids]
        if len(sources) > 1:
            mergers.append(Merger(ids=sources, into=new))
    explained = set(old_ids) & set(ids)
    explained.update(id_ for split in splits for id_ in (split["id"], *split["into"]))
    explained.update(id_ for merger in mergers for id_ in (merger["into"], *merger["ids"]))
    return Changes(
        appeared=[new for new in ids if new not in explained],
        split=splits,
        merged=mergers,
        faded=[old for old in old_ids if old not in explained],
    )
