"""Prepares the input of the clustering method that a project names, and runs that method."""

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
from classmark_engine.clusters.named.rule import AssignmentRule, Columns, StoredRule
from classmark_engine.clusters.search import ClusterSearch
from classmark_engine.contract import Arrays, EngineError
from classmark_engine.features.fitting import Features, fit_features
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import batches

_MAX_CHARACTERS = 30_000_000  # that features are fitted on, which bounds their matrix


class DocumentVectors(NamedTuple):
    """The documents as unit vectors, for methods that group by distance."""

    vectors: Floats
    search: ClusterSearch
    feature_projection: tuple[Arrays, Columns, Projection] | None = (
        None  # the features that the vectors come from
    )

    def rule(self, points: Floats, groups: Groups) -> StoredRule:
        """Build the rule that gives a document the group of its nearest point. Outliers are left out."""
        rule = StoredRule(anchors=points[groups != NO_GROUP], owners=groups[groups != NO_GROUP])
        if self.feature_projection:
            rule["features"], rule["columns"], rule["projection"] = self.feature_projection
        return rule


class Solution(NamedTuple):
    """The result of a named clustering method."""

    rule: StoredRule
    groups: Groups  # as the rule chooses them
    libraries: tuple[str, ...]  # that the rule depends on


@dataclass(frozen=True, kw_only=True)
class ClusteringTask:
    """The documents and the settings that a method's `fit` is given."""

    documents: Sequence[Content]
    vectors: Floats  # from `Space.project`
    search: ClusterSearch  # over those vectors
    previous_ids: Groups  # each document's cluster id in the serving version, or `NO_GROUP`
    count: int
    count_is_set: bool  # whether `count` is the project's setting, not the search's estimate
    features: Sequence[str]
    stop_words: Sequence[str]

    def solve(self, method: str) -> Solution:
        """Fit the named method. Its groups are numbered by size, and empty ones are dropped."""
        stored: StoredRule = lookup.find("clusters.methods", method).fit(self)
        rule = AssignmentRule(stored)
        chosen = self._map_batches(rule.choose)
        ranked = largest_first(chosen)
        numbers = np.full(stored["owners"].max() + 2, NO_GROUP)  # the last is for `NO_GROUP` itself
        numbers[ranked] = np.arange(len(ranked))
        stored["owners"] = numbers[stored["owners"]]
        return Solution(stored, numbers[chosen], rule.libraries)

    def document_vectors(self) -> DocumentVectors:
        """Return the vectors to cluster: those of the space, or those of the chosen `features`."""
        if not self.features:
            return DocumentVectors(self.vectors, self.search)
        features, columns, matrix = self.feature_matrix(self.features)
        projection = fit_projection(matrix)
        vectors = self._map_batches(
            lambda batch, projected: project(
                projection, csr_array(features.transform(batch))[:, columns], projected
            )
        )
        return DocumentVectors(
            vectors, ClusterSearch(vectors, self.count), (features.stored, columns, projection)
        )

    def feature_matrix(self, names: Sequence[str]) -> tuple[Features, Columns, csr_array]:
        """Fit the named features on a sample of the documents.

        Return the features, the columns that at least two documents use, and the sample's matrix of those
        columns.
        """
        lengths = np.cumsum([len(body(document)) for document in self.documents])
        sample = self.documents[: int(lengths.searchsorted(_MAX_CHARACTERS))]
        features, matrix = fit_features(sample, names, stop_words=self.stop_words)
        matrix = csr_array(matrix)
        document_frequency = matrix.count_nonzero(axis=0)
        columns = np.sort(
            np.argsort(-document_frequency, kind="stable")[
                : min(int((document_frequency > 1).sum()), MAX_TERMS)
            ]
        )
        if not len(columns):
            raise EngineError(
                "No two documents have a feature in common. Add more, or choose other `features`."
            )
        return features, columns, matrix[:, columns]

    def _map_batches(self, work: Callable[[Sequence[Content], Floats], Any]) -> Any:
        parts = [work(batch, self.vectors[at : at + len(batch)]) for at, batch in batches(self.documents)]
        return np.concatenate(parts)
