"""What a clustering method is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classmark_engine import lookup
from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups, largest_first
from classmark_engine.clusters.lsa import MAX_TERMS
from classmark_engine.clusters.named.projection import Projection, fit_projection, project
from classmark_engine.clusters.named.rule import Columns, Rule, StoredRule
from classmark_engine.clusters.search import Search
from classmark_engine.contract import Arrays, EngineError
from classmark_engine.features.fitting import Features, fit_features
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import batches

_MOST_CHARACTERS = 30_000_000  # that features are fitted on, which bounds their matrix


class View(NamedTuple):
    """The documents as unit vectors, for methods that group by distance."""

    vectors: Floats
    search: Search
    reading: tuple[Arrays, Columns, Projection] | None = None  # the features that the vectors come from

    def rule(self, points: Floats, groups: Groups) -> StoredRule:
        """A document will join the group of the nearest of the points that have one."""
        rule = StoredRule(anchors=points[groups != NO_GROUP], owners=groups[groups != NO_GROUP])
        if self.reading:
            rule["features"], rule["columns"], rule["projection"] = self.reading
        return rule


class Solution(NamedTuple):
    rule: StoredRule
    groups: Groups  # as the rule chooses them
    libraries: tuple[str, ...]  # that the rule depends on


@dataclass(frozen=True)
class Task:
    documents: Sequence[Content]
    vectors: Floats  # their places in the space
    search: Search  # among those
    earlier: Groups  # their ids in the serving version
    count: int
    count_is_set: bool  # or else it is the search's guess
    features: Sequence[str]
    stop_words: Sequence[str]

    def solve(self, method: str) -> Solution:
        """Groups are numbered by size, and empty ones are dropped."""
        stored: StoredRule = lookup.find("clusters.methods", method).fit(self)
        rule = Rule(stored)
        chosen = self._in_batches(rule.choose)
        ranked = largest_first(chosen)
        numbers = np.full(stored["owners"].max() + 2, NO_GROUP)  # the last is for `NO_GROUP` itself
        numbers[ranked] = np.arange(len(ranked))
        stored["owners"] = numbers[stored["owners"]]
        return Solution(stored, numbers[chosen], rule.libraries)

    def view(self) -> View:
        if not self.features:
            return View(self.vectors, self.search)
        features, columns, matrix = self.read(self.features)
        projection = fit_projection(matrix)
        vectors = self._in_batches(
            lambda batch, placed: project(
                projection, csr_array(features.transform(batch))[:, columns], placed
            )
        )
        return View(vectors, Search(vectors, self.count), (features.stored, columns, projection))

    def read(self, names: Sequence[str]) -> tuple[Features, Columns, csr_array]:
        """The features of these names, the columns that documents share, and a sample's matrix of those."""
        lengths = np.cumsum([len(body(document)) for document in self.documents])
        sample = self.documents[: int(lengths.searchsorted(_MOST_CHARACTERS))]
        features, matrix = fit_features(sample, names, stop_words=self.stop_words)
        matrix = csr_array(matrix)
        users = matrix.count_nonzero(axis=0)
        columns = np.sort(np.argsort(-users, kind="stable")[: min(int((users > 1).sum()), MAX_TERMS)])
        if not len(columns):
            raise EngineError(
                "No two documents have a feature in common. Add more, or choose other `features`."
            )
        return features, columns, matrix[:, columns]

    def _in_batches(self, work: Callable[[Sequence[Content], Floats], Any]) -> Any:
        parts = [work(batch, self.vectors[at : at + len(batch)]) for at, batch in batches(self.documents)]
        return np.concatenate(parts)
