"""Lines up two versions' predictions: the documents that both know, over the categories that both have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.stored import Flags, Floats, Indices


@dataclass(frozen=True)
class Side:
    """One version's labels and predictions, document by common category."""

    truth: Flags
    probabilities: Floats

    @cached_property
    def loss(self) -> Floats:
        """Half the Brier score: about 1 for a confident mistake, so that no one document weighs much."""
        errors = self.probabilities - self.truth
        loss: Floats = np.einsum("ij,ij->i", errors, errors) / 2
        return loss

    @cached_property
    def right(self) -> Flags:
        return np.asarray(self.truth[np.arange(len(self.truth)), self.probabilities.argmax(axis=1)])


@dataclass(frozen=True)
class Pairing:
    rows: Indices  # the candidate's
    names: list[str]
    before: Side
    after: Side

    @cached_property
    def unchanged(self) -> Flags:
        return np.asarray((self.before.truth == self.after.truth).all(axis=1))


def pair(candidate: Predictions, rival: Predictions) -> Pairing:
    rows, rival_rows = _shared_rows(candidate, rival)
    old, new = _common_categories(rival, rival_rows, candidate, rows)
    judged = rival.truth[rival_rows][:, old >= 0].any(axis=1) & candidate.truth[rows][:, new >= 0].any(axis=1)
    rows, rival_rows = rows[judged], rival_rows[judged]
    names: list[list[str]] = [[] for _ in range(new.max() + 1)]
    for name, group in zip(candidate.categories, new, strict=True):
        if group >= 0:
            names[group].append(name)
    return Pairing(
        rows, list(map(" + ".join, names)), _side(rival, rival_rows, old), _side(candidate, rows, new)
    )


def _shared_rows(candidate: Predictions, rival: Predictions) -> tuple[Indices, Indices]:
    """One pair of rows for each text. Among copies, one that kept its labels stands for the rest."""
    by_key = {key: row for row, key in enumerate(rival.keys)}
    by_labels = {(key, *sorted(rival.labels[row])): row for row, key in enumerate(rival.keys)}
    pairs: dict[str, tuple[int, int]] = {}
    for row, key in enumerate(candidate.keys):
        if (twin := by_labels.get((key, *sorted(candidate.labels[row])))) is not None:
            pairs[key] = row, twin
        elif key in by_key:
            pairs.setdefault(key, (row, by_key[key]))
    rows, rival_rows = np.array(list(pairs.values()), np.int64).reshape(-1, 2).T
    return rows, rival_rows


def _common_categories(
    rival: Predictions, rival_rows: Indices, candidate: Predictions, rows: Indices
) -> tuple[Indices, Indices]:
    """The common category of each of the rival's categories and the candidate's; -1 for none.

    Besides those of one name, a category that is gone joins the one that took most of its documents
    (a rename or a merge), and a new one joins the one that gave it most of its own (a split).
    """
    before, after = (
        csr_array(rival.truth[rival_rows], dtype=np.int32),
        csr_array(candidate.truth[rows], dtype=np.int32),
    )
    same = np.equal.outer(np.array(rival.categories), np.array(candidate.categories))
    kept = csr_array(same, dtype=np.int32)
    moves = ((before > after @ kept.T).astype(np.int32).T @ (after > before @ kept)).toarray()
    old_sizes, new_sizes = rival.truth.sum(axis=0), candidate.truth.sum(axis=0)
    merged = (same @ new_sizes == 0)[:, None] & (2 * moves > old_sizes[:, None])
    split = (old_sizes @ same == 0) & (2 * moves > new_sizes)
    olds, news = np.nonzero(same | merged | split)
    nodes = sum(same.shape)
    links = coo_array((np.ones(len(olds)), (olds, len(same) + news)), shape=(nodes, nodes))
    components = connected_components(links, directed=False)[1]
    common = np.unique(components[olds])
    groups = np.where(np.isin(components, common), common.searchsorted(components), -1)
    return groups[: len(same)], groups[len(same) :]


def _side(predictions: Predictions, rows: Indices, groups: Indices) -> Side:
    members = csr_array(groups[:, None] == np.arange(groups.max() + 1))
    probabilities = predictions.probabilities[rows] @ members
    if not predictions.multi_label:
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1e-30)
    return Side(predictions.truth[rows] @ members, probabilities.clip(max=1, out=probabilities))
