"""A version's labelled documents, each with what a model that had not seen it predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark_engine.categories.stored import Flags, Floats
from classmark_engine.contract import Arrays


@dataclass(frozen=True)
class Predictions:
    """The sequences have one item for each row of the validation's probabilities."""

    keys: Sequence[str]  # content hashes, which may repeat
    ids: Sequence[str]
    labels: Sequence[Sequence[str]]
    batches: Sequence[str]
    validation: Arrays
    version: int  # 0 for a candidate

    @property
    def categories(self) -> list[str]:
        return list(self.validation["categories"])

    @property
    def probabilities(self) -> Floats:
        return np.asarray(self.validation["probabilities"], np.float32)

    @cached_property
    def multi_label(self) -> bool:
        return not np.allclose(self.probabilities.sum(axis=1), 1, atol=0.01)

    @cached_property
    def truth(self) -> Flags:
        """Document by category."""
        columns = {name: column for column, name in enumerate(self.categories)}
        truth = np.zeros((len(self.labels), len(columns)), bool)
        rows = np.repeat(np.arange(len(truth)), [len(labels) for labels in self.labels])
        truth[rows, [columns[label] for labels in self.labels for label in labels]] = True
        return truth
