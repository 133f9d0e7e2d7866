"""A version's labelled documents, each with what a model that had not seen it predicted."""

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
class Predictions:
    """The sequences have one item for each row of the validation's probabilities."""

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
        """Document by category."""
        columns = {name: column for column, name in enumerate(self.categories)}
        truth = np.zeros((len(self.labels), len(columns)), bool)
        rows = np.repeat(np.arange(len(truth)), np.fromiter(map(len, self.labels), int))
        truth[rows, [columns[label] for labels in self.labels for label in labels]] = True
        return truth

    @cached_property
    def sizes(self) -> Indices:
        return np.asarray(self.truth.sum(axis=0))

    @cached_property
    def multi_label(self) -> bool:
        """One label's probabilities add up to one, and those of several need not."""
        return not np.allclose(self.probabilities(slice(_CHUNK)).sum(axis=1), 1, atol=0.005)

    def probabilities(self, rows: Indices | slice) -> Floats:
        return np.array(self.validation["probabilities"][rows], np.float32)

    def chunks(self) -> Iterator[tuple[Flags, Floats]]:
        """The truth and the probabilities, a few rows at a time."""
        for rows in in_chunks(len(self.keys)):
            yield self.truth[rows], self.probabilities(rows)

    def lessons(self) -> Iterator[tuple[str, ...]]:
        """What each row teaches: its content and its labels."""
        return ((key, *sorted(labels)) for key, labels in zip(self.keys, self.labels, strict=True))


def predict(scorer: CategoryScorer, documents: Sequence[Content]) -> Floats:
    """A served model's probabilities, document by category."""
    found = np.empty((len(documents), len(scorer.categories)), np.float32)
    for first, batch in batches(documents):
        found[first : first + len(batch)] = scorer.judge(batch)[0].probabilities
    return found


def in_chunks(count: int) -> Iterator[slice]:
    """Slices that keep a table of document by category small. Even no rows make one."""
    return (slice(first, first + _CHUNK) for first in range(0, max(count, 1), _CHUNK))
