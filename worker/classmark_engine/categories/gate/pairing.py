"""Lines up two versions' predictions: the documents that both know, over the categories that both have."""

import copy
import operator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.gate.predictions import VersionPredictions, row_maxima
from classmark_engine.categories.hierarchy import Level, top_levels
from classmark_engine.categories.validation.metrics import are_labels

_MAX_SCORES = 10_000_000  # documents times their probabilities; past that, a sample is evidence enough
_LOOKALIKE_SHARE = 0.8  # of the probability that a category gets on its own documents
_LOOKALIKE_PROBABILITY = 0.1
_LOOKALIKE_DOCUMENTS = 10


@dataclass(frozen=True)
class PairedPredictions:
    """One version's labels and predictions for the shared documents, as document by common category."""

    truth: csr_array
    probabilities: csr_array

    @cached_property
    def loss(self) -> Floats:
        """For each document, half the Brier score: 0 if surely right, about 1 if surely wrong."""
        errors = self.probabilities - self.truth
        return np.asarray(errors.power(2).sum(axis=1) / 2)

    @cached_property
    def right(self) -> Floats:
        """For each document, 1 if the likeliest category is among its labels, else 0."""
        best, highest = row_maxima(self.probabilities)
        return np.asarray(are_labels(self.truth, best[:, None])[:, 0] & (highest > 0), np.float32)

    def at_level(self, level: Level) -> "PairedPredictions":
        """The same predictions, for the ancestors at one level."""
        return PairedPredictions(level.group(self.truth), level.group(self.probabilities).minimum(1))


class Pairing:
    """A candidate's predictions beside those of an earlier version, the reference.

    `before` and `after` hold the reference's and the candidate's predictions for the same documents.
    `old` and `new` map each one's own categories to the common categories, in which renamed, merged and
    split ones count as one. `unchanged` marks the documents whose labels are the same in both.
    """

    def __init__(self, candidate: VersionPredictions, reference: VersionPredictions) -> None:
        self.candidate, self.reference = candidate, reference
        rows, reference_rows = _shared_rows(candidate, reference)
        self.old, self.new = _common_categories(
            _link_categories(reference, reference_rows, candidate, rows), candidate
        )
        labelled = (reference.truth[reference_rows] @ self.old, candidate.truth[rows] @ self.new)
        comparable = np.all([truth.sum(axis=1) > 0 for truth in labelled], axis=0)
        scores = len(rows) * max(candidate.row_width, reference.row_width)
        sample = np.flatnonzero(comparable)[:: 1 + scores // _MAX_SCORES]
        self.before = self._select(reference, reference_rows[sample], self.old)
        self.after = self._select(candidate, rows[sample], self.new)
        self.unchanged: Flags = np.asarray((self.before.truth != self.after.truth).sum(axis=1) == 0)
        self.shared = len(sample)
        self.level: Level | None = None  # set in a pairing of ancestors

    def top_levels(self) -> list["Pairing"]:
        """Return a pairing for each top level of the hierarchy, with categories replaced by their ancestors.

        Both versions are grouped by the candidate's hierarchy, so moving a category to another parent does
        not count as relabelling. The list is empty without a hierarchy or without shared documents.
        """
        if not self.shared:
            return []
        pairings = []
        for level in top_levels(
            [self.candidate.categories[first] for first in row_maxima(self.new.T.tocsr())[0]]
        ):
            grouped = copy.copy(self)
            grouped.before, grouped.after = self.before.at_level(level), self.after.at_level(level)
            grouped.level = level
            pairings.append(grouped)
        return pairings

    def name(self, common: int) -> str:
        """Return a common category's name: those of the candidate's categories in it, joined by `+`."""
        if self.level:
            return self.level.names[common]
        members = np.flatnonzero(self.new[:, [common]].toarray())
        return " + ".join(self.candidate.categories[member] for member in members)

    def _select(
        self, predictions: VersionPredictions, rows: Indices, members: csr_array
    ) -> PairedPredictions:
        own = predictions.probabilities(rows)
        probabilities = own @ members
        if not (self.candidate.multi_label and self.reference.multi_label):
            totals = probabilities.sum(axis=1)
            if predictions.shortlisted and not predictions.multi_label:  # the rest lies off the shortlist
                totals += (1 - own.sum(axis=1)).clip(0)
            probabilities.data /= totals.clip(1e-30).repeat(np.diff(probabilities.indptr))
        return PairedPredictions(predictions.truth[rows] @ members, probabilities.minimum(1))


def _shared_rows(candidate: VersionPredictions, reference: VersionPredictions) -> tuple[Indices, Indices]:
    """Return the candidate's rows and the reference's rows of the texts that both have, in matching order.

    A text with several copies appears once, if possible as a copy that has the same labels in both.
    """
    by_key = {key: row for row, key in enumerate(reference.keys)}
    by_labelled_key = {labelled_key: row for row, labelled_key in enumerate(reference.labelled_keys())}
    pairs: dict[str, tuple[int, int]] = {}
    for row, (key, labelled_key) in enumerate(zip(candidate.keys, candidate.labelled_keys(), strict=True)):
        if labelled_key in by_labelled_key:
            pairs[key] = row, by_labelled_key[labelled_key]
        elif key in by_key:
            pairs.setdefault(key, (row, by_key[key]))
    rows, reference_rows = np.array(list(pairs.values()), np.int64).reshape(-1, 2).T
    return rows, reference_rows


def _link_categories(
    reference: VersionPredictions, reference_rows: Indices, candidate: VersionPredictions, rows: Indices
) -> csr_array:
    """Return a mask (reference's categories x candidate's) of the categories that correspond.

    Categories with the same name correspond. A removed category is also linked to the one that took most of
    its documents (a rename or a merge), and a new one to the one that most of its documents came from (a
    split).
    """
    columns = {name: column for column, name in enumerate(candidate.categories)}
    namesakes = np.array([columns.get(name, -1) for name in reference.categories])
    kept = _membership(namesakes, np.arange(len(columns))).astype(np.int32)
    before, after = reference.truth[reference_rows].astype(np.int32), candidate.truth[rows].astype(np.int32)
    lost, gained = before > after @ kept.T, after > before @ kept
    moves = (lost.T.astype(np.int32) @ gained).tocoo()
    merged = (kept @ candidate.sizes == 0)[moves.row] & (2 * moves.data > reference.sizes[moves.row])
    split = (reference.sizes @ kept == 0)[moves.col] & (2 * moves.data > candidate.sizes[moves.col])
    moves.data = (merged | split).astype(np.int32)
    return (kept + moves) > 0


def _common_categories(links: csr_array, candidate: VersionPredictions) -> tuple[csr_array, csr_array]:
    """Group linked categories into common ones, and return the reference's and the candidate's mapping.

    Each is a mask of own categories x common categories. A new category without a link is left out, unless it
    is one of the `_confusable_categories`.
    """
    olds, news = links.nonzero()
    old_count, nodes = links.shape[0], sum(links.shape)
    graph = coo_array((np.ones(len(olds)), (olds, old_count + news)), shape=(nodes, nodes))
    old, new = np.split(connected_components(graph, directed=False)[1], [old_count])
    counted = links.sum(axis=0) > 0
    if not counted.all():
        counted |= _confusable_categories(candidate)
    common = np.unique(new[counted])
    return _membership(old, common), _membership(new, common)


def _membership(groups: Indices, columns: Indices) -> csr_array:
    """Return a sparse mask whose cell (i, j) is set if `groups[i] == columns[j]`. `columns` is sorted."""
    rows = np.flatnonzero(np.isin(groups, columns))
    cells = rows, columns.searchsorted(groups[rows])
    return csr_array((np.ones(len(rows), bool), cells), shape=(len(groups), len(columns)))


def _confusable_categories(candidate: VersionPredictions) -> Flags:
    """Return a mask of the categories that score almost as high on another's documents as on their own.

    Such a category is a second spelling or a catch-all, so the documents that it takes count as errors. A tag
    that mostly accompanies other labels takes no documents from them, and is not marked.
    """
    totals = reduce(operator.add, (truth.T @ found for truth, found in candidate.chunks()))
    means = (diags_array(1 / candidate.sizes.clip(1)) @ totals).tocoo()
    own, elsewhere, others = means.diagonal(), np.zeros(means.shape[1]), means.row != means.col
    np.maximum.at(elsewhere, means.col[others], means.data[others])
    mimics = elsewhere > np.maximum(_LOOKALIKE_SHARE * own, _LOOKALIKE_PROBABILITY)
    alone = candidate.truth[candidate.truth.sum(axis=1) == 1].sum(axis=0)
    return np.asarray(mimics & (alone > np.maximum(_LOOKALIKE_DOCUMENTS, candidate.sizes / 2)))
