"""A version's out-of-fold predictions: for each labelled document, by a model that had not seen it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.examples import label_table
from classmark_engine.categories.ranking.decisions import by_category
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.validation.metrics import are_labels, best_categories
from classmark_engine.contract import Arrays, Trained
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches

_CHUNK = 4096


@dataclass(frozen=True)
class VersionPredictions:
    """A version's labelled documents and their out-of-fold predictions, as parallel sequences."""

    keys: Sequence[str]  # content hashes, which may repeat
    ids: Sequence[str]
    labels: Sequence[Sequence[str]]
    batches: Sequence[str]
    validation: Arrays
    version: int  # 0 for a candidate

    @classmethod
    def of(cls, trained: Trained, version: int = 0) -> Self:
        """The predictions that are stored with a version."""
        return cls(**trained.validation["taught"], validation=trained.validation, version=version)

    @cached_property
    def categories(self) -> list[str]:
        return list(self.validation["categories"])

    @cached_property
    def truth(self) -> csr_array:
        """The given labels, as document by category."""
        return label_table(self.labels, self.categories)

    @cached_property
    def chosen(self) -> csr_array:
        """The labels that were predicted."""
        return self._table("chosen", slice(None), bool)

    @cached_property
    def best(self) -> Indices:
        """Each document's likeliest categories, the best first."""
        if self.shortlisted:
            return np.asarray(self.validation["shortlists"], np.int64)
        return best_categories(self.validation["probabilities"])

    @cached_property
    def sizes(self) -> Indices:
        """The number of documents in each category."""
        return np.asarray(self.truth.sum(axis=0))

    @property
    def shortlisted(self) -> bool:
        """Whether each row has probabilities only for a shortlist of the categories, as a ranker's do."""
        return "shortlists" in self.validation

    @property
    def row_width(self) -> int:
        """How many probabilities a row has."""
        return int(self.validation["probabilities"].shape[1])

    @cached_property
    def multi_label(self) -> bool:
        """Whether the model gives several labels, so that a document's probabilities need not sum to 1."""
        if self.shortlisted:
            return bool(self.validation["multi_label"])
        return not np.allclose(self.probabilities(slice(_CHUNK)).sum(axis=1), 1, atol=0.005)

    @cached_property
    def unlisted_share(self) -> float:
        """The share of the labels that their documents' shortlists lack."""
        if not self.shortlisted:
            return 0.0
        return float(1 - are_labels(self.truth, self.validation["shortlists"]).sum() / self.truth.nnz)

    def probabilities(self, rows: Indices | slice) -> csr_array:
        return self._table("probabilities", rows, np.float32)

    def chunks(self) -> Iterator[tuple[csr_array, csr_array]]:
        """The truth and the probabilities, a few rows at a time."""
        for rows in in_chunks(len(self.keys)):
            yield self.truth[rows], self.probabilities(rows)

    def _table(self, name: str, rows: Indices | slice, kind: type) -> csr_array:
        values: Floats = np.asarray(self.validation[name][rows], kind)
        if self.shortlisted:
            return by_category(self.validation["shortlists"][rows], values, len(self.categories))
        return csr_array(values)

    def labelled_keys(self) -> Iterator[tuple[str, ...]]:
        """Each row's content hash followed by its labels, so that a relabelled document counts as new."""
        return ((key, *sorted(labels)) for key, labels in zip(self.keys, self.labels, strict=True))


def predict_probabilities(scorer: CategoryScorer, documents: Sequence[Content]) -> csr_array:
    """A served model's probabilities, document by category."""
    nothing = csr_array((0, len(scorer.categories)), dtype=np.float32)
    return vstack([nothing, *(scorer.predict_sparse(batch)[0] for _, batch in batches(documents))], "csr")


def row_maxima(table: csr_array) -> tuple[Indices, Floats]:
    """The column and the value of each row's highest cell. Both are 0 for an empty row."""
    table.sort_indices()
    lengths = np.diff(table.indptr)
    columns, values, filled = (
        np.zeros(len(lengths), np.int64),
        np.zeros(len(lengths), np.float32),
        lengths > 0,
    )
    starts = table.indptr[:-1][filled]
    values[filled] = np.maximum.reduceat(table.data, starts)
    highest = np.flatnonzero(table.data == values.repeat(lengths))
    columns[filled] = table.indices[highest[highest.searchsorted(starts)]]
    return columns, values


def in_chunks(count: int) -> Iterator[slice]:
    """Slices over `count` rows that keep a table of document by category small. There is at least one."""
    return (slice(first, first + _CHUNK) for first in range(0, max(count, 1), _CHUNK))
