"""Lines up two versions' predictions: the documents that both know, over the categories that both have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.gate.predictions import Predictions

_MAX_SCORES = 10_000_000  # documents times categories; past that, a sample is evidence enough
_LOOKALIKE_SHARE = 0.8  # of the probability that a category gets on its own documents
_LOOKALIKE_PROBABILITY = 0.1
_LOOKALIKE_DOCUMENTS = 10


@dataclass(frozen=True)
class Side:
    """One version's labels and predictions, document by common category."""

    truth: Flags
    probabilities: Floats

    @cached_property
    def loss(self) -> Floats:
        """Half the Brier score: about 1 for a confident mistake, so that no one document weighs much."""
        errors = self.probabilities - self.truth
        return np.asarray(np.einsum("ij,ij->i", errors, errors) / 2)

    @cached_property
    def right(self) -> Floats:
        """1 where the best guess is among the labels."""
        best = np.arange(len(self.truth)), self.probabilities.argmax(axis=1)
        return np.asarray(self.truth[best], np.float32)


class Pairing:
    """`old` and `new` mark, for each of the rival's and the candidate's categories, its common one if any."""

    def __init__(self, candidate: Predictions, rival: Predictions) -> None:
        self.candidate, self.rival = candidate, rival
        rows, rival_rows = _shared_rows(candidate, rival)
        self.old, self.new = _common_categories(_links(rival, rival_rows, candidate, rows), candidate)
        judged = (rival.truth[rival_rows] @ self.old).any(axis=1) & (candidate.truth[rows] @ self.new).any(
            axis=1
        )
        sample = np.flatnonzero(judged)[:: 1 + len(rows) * self.new.shape[0] // _MAX_SCORES]
        self.before = self._side(rival, rival_rows[sample], self.old)
        self.after = self._side(candidate, rows[sample], self.new)
        self.unchanged: Flags = np.asarray((self.before.truth == self.after.truth).all(axis=1))
        self.shared = len(sample)

    def name(self, common: int) -> str:
        members = np.flatnonzero(self.new[:, [common]].toarray())
        return " + ".join(self.candidate.categories[member] for member in members)

    def _side(self, predictions: Predictions, rows: Indices, members: csr_array) -> Side:
        probabilities = predictions.probabilities(rows) @ members
        if not (self.candidate.multi_label and self.rival.multi_label):
            probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1e-30)
        return Side(predictions.truth[rows] @ members, probabilities.clip(max=1, out=probabilities))


def _shared_rows(candidate: Predictions, rival: Predictions) -> tuple[Indices, Indices]:
    """One pair of rows for each text. Among copies, one that kept its labels stands for the rest."""
    by_key = {key: row for row, key in enumerate(rival.keys)}
    by_lesson = {lesson: row for row, lesson in enumerate(rival.lessons())}
    pairs: dict[str, tuple[int, int]] = {}
    for row, (key, lesson) in enumerate(zip(candidate.keys, candidate.lessons(), strict=True)):
        if lesson in by_lesson:
            pairs[key] = row, by_lesson[lesson]
        elif key in by_key:
            pairs.setdefault(key, (row, by_key[key]))
    rows, rival_rows = np.array(list(pairs.values()), np.int64).reshape(-1, 2).T
    return rows, rival_rows


def _links(rival: Predictions, rival_rows: Indices, candidate: Predictions, rows: Indices) -> Flags:
    """Which of the rival's categories live on in which of the candidate's.

    Besides those of one name, a category that is gone joins the one that took most of its documents
    (a rename or a merge), and a new one joins the one that gave it most of its own (a split).
    """
    same = np.equal.outer(np.array(rival.categories, object), np.array(candidate.categories, object))
    before, after, kept = (
        csr_array(flags).astype(np.int32) for flags in (rival.truth[rival_rows], candidate.truth[rows], same)
    )
    lost, gained = before > after @ kept.T, after > before @ kept
    moves = (lost.T.astype(np.int32) @ gained).toarray()
    merged = (kept @ candidate.sizes == 0)[:, None] & (2 * moves > rival.sizes[:, None])
    split = (rival.sizes @ kept == 0) & (2 * moves > candidate.sizes)
    return np.asarray(same | merged | split)


def _common_categories(links: Flags, candidate: Predictions) -> tuple[csr_array, csr_array]:
    """Linked categories count as one. A new category is set aside, unless it mimics another."""
    olds, news = np.nonzero(links)
    nodes = sum(links.shape)
    graph = coo_array((np.ones(len(olds)), (olds, len(links) + news)), shape=(nodes, nodes))
    old, new = np.split(connected_components(graph, directed=False)[1], [len(links)])
    counted = links.any(axis=0)
    if not counted.all():
        counted |= _lookalikes(candidate)
    common = np.unique(new[counted])
    return csr_array(old[:, None] == common), csr_array(new[:, None] == common)


def _lookalikes(candidate: Predictions) -> Flags:
    """The categories predicted almost as readily for another's documents as for their own.

    Such a one is a second spelling or a label for anything, and takes documents without meaning more.
    A tag that mostly accompanies other labels takes nothing from them.
    """
    totals = sum(csr_array(truth).T @ probabilities for truth, probabilities in candidate.chunks())
    means = totals / candidate.sizes.clip(1)[:, None]
    own = means.diagonal().copy()
    np.fill_diagonal(means, 0)
    alone = candidate.truth[candidate.truth.sum(axis=1) == 1].sum(axis=0)
    mimics = means.max(axis=0) > np.maximum(_LOOKALIKE_SHARE * own, _LOOKALIKE_PROBABILITY)
    return np.asarray(mimics & (alone > np.maximum(_LOOKALIKE_DOCUMENTS, candidate.sizes / 2)))
