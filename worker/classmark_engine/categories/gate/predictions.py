"""A version's out-of-fold predictions: for each labelled document, by a model that had not seen it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.contract import Arrays, Trained
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches

_CHUNK = 4096


@dataclass(frozen=True)
class VersionPredictions:
    """A version's labelled documents and their out-of-fold predictions. Each sequence has an item a row."""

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
    def truth(self) -> Flags:
        """The given labels, as document by category."""
        columns = {name: column for column, name in enumerate(self.categories)}
        truth = np.zeros((len(self.labels), len(columns)), bool)
        rows = np.repeat(np.arange(len(truth)), np.fromiter(map(len, self.labels), int))
        truth[rows, [columns[label] for labels in self.labels for label in labels]] = True
        return truth

    @cached_property
    def sizes(self) -> Indices:
        """The number of documents in each category."""
        return np.asarray(self.truth.sum(axis=0))

    @cached_property
    def multi_label(self) -> bool:
        """Whether the model gives several labels, so that a document's probabilities need not sum to 1."""
        return not np.allclose(self.probabilities(slice(_CHUNK)).sum(axis=1), 1, atol=0.005)

    def probabilities(self, rows: Indices | slice) -> Floats:
        return np.array(self.validation["probabilities"][rows], np.float32)

    def chunks(self) -> Iterator[tuple[Flags, Floats]]:
        """The truth and the probabilities, a few rows at a time."""
        for rows in in_chunks(len(self.keys)):
            yield self.truth[rows], self.probabilities(rows)

    def labelled_keys(self) -> Iterator[tuple[str, ...]]:
        """Each row's content hash followed by its labels, so that a relabelled document counts as new."""
        return ((key, *sorted(labels)) for key, labels in zip(self.keys, self.labels, strict=True))


def predict_probabilities(scorer: CategoryScorer, documents: Sequence[Content]) -> Floats:
    """A served model's probabilities, document by category."""
    found = np.empty((len(documents), len(scorer.categories)), np.float32)
    for first, batch in batches(documents):
        found[first : first + len(batch)] = scorer.predict(batch)[0].probabilities
    return found


def in_chunks(count: int) -> Iterator[slice]:
    """Slices over `count` rows that keep a table of document by category small. There is at least one."""
    return (slice(first, first + _CHUNK) for first in range(0, max(count, 1), _CHUNK))
