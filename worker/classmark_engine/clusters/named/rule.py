"""Assigns documents to clusters in a model with a named method or chosen features."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.named.projection import Projection, project
from classmark_engine.clusters.space import AXES, top_contributions
from classmark_engine.contract import Arrays, Term
from classmark_engine.decomposition.factorization import Factors, infer_topic_mixes
from classmark_engine.features.fitting import Features
from classmark_engine.page import Content

Columns = NDArray[np.intp]


class CountScaling(TypedDict):
    """How feature values are turned into the counts that NMF and LDA need."""

    scale: float
    signed: Columns  # the columns with negative values, whose negative parts become extra columns


class StoredRule(TypedDict):
    """How a stored model assigns a document: by its nearest anchor vector, or by its dominant topic.

    A rule has either `anchors` or the topic model's `factors`. `owners` has the group of each anchor or
    topic.
    """

    owners: Groups
    anchors: NotRequired[Floats]
    factors: NotRequired[Factors]
    features: NotRequired[Arrays]
    columns: NotRequired[Columns]  # the feature columns that at least two documents use
    projection: NotRequired[Projection]  # maps those columns into the anchors' space
    counting: NotRequired[CountScaling]


class AssignmentRule:
    """Applies a `StoredRule` to documents."""

    def __init__(self, stored: StoredRule) -> None:
        self._stored = stored
        self._features = Features(stored["features"]) if "features" in stored else None
        self.libraries = self._features.libraries if self._features else ()

    def choose(self, documents: Sequence[Content], vectors: Floats) -> Groups:
        """Return each document's group, or `NO_GROUP` if it has no weight in any topic.

        `vectors` are the documents' vectors from `Space.project`.
        """
        stored = self._stored
        if self._features:
            matrix = csr_array(self._features.transform(documents))[:, stored["columns"]]
            if "factors" in stored:
                mixes = infer_topic_mixes(stored["factors"], as_counts(matrix, stored["counting"]))
                return np.where(mixes.any(axis=1), stored["owners"][mixes.argmax(axis=1)], NO_GROUP)
            vectors = project(stored["projection"], matrix, vectors)
        # One product for each document, since a single matrix product rounds differently by batch size.
        nearest = (stored["anchors"] @ vectors[:, :, None]).argmax(axis=1)
        return np.asarray(stored["owners"][nearest.ravel()])

    def explain(self, document: Content, group: int) -> list[Term]:
        """Return the terms that most favour this group for the document.

        The list is empty if the rule has no features of its own, or if they are not terms.
        """
        stored, own = self._stored, self._stored["owners"] == group
        if not self._features or not (terms := self._features.terms(document)):
            return []
        used = np.flatnonzero(np.isin(stored["columns"], list(terms)))
        if "factors" in stored:
            shares = stored["factors"]["topics"][:, used]
            contributions = shares[own].sum(axis=0) / shares.sum(axis=0).clip(1e-12)
        else:
            contributions = stored["projection"]["axes"][used] @ stored["anchors"][own, :AXES].mean(axis=0)
        columns = stored["columns"][used]
        values = csr_array(self._features.transform([document]))[:, columns].toarray()[0]
        return top_contributions(values * contributions, lambda place: terms[columns[place]])


def as_counts(matrix: csr_array, counting: CountScaling) -> csr_array:
    """Round feature values to whole counts that are never negative."""
    scaled = matrix * np.float32(counting["scale"])
    counts = hstack([scaled.maximum(0), (-scaled[:, counting["signed"]]).maximum(0)], format="csr").rint()
    counts.eliminate_zeros()
    return counts
