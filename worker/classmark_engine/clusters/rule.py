"""How a method or features of the project's choice pick a document's cluster."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
from scipy.sparse import csr_array, hstack

from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.projection import Projection, project, pulls_towards
from classmark_engine.clusters.space import Floats, strongest
from classmark_engine.contract import Arrays, Term
from classmark_engine.features.fitting import Features
from classmark_engine.page import Content
from classmark_engine.topics.factorization import Factors, infer


class StoredRule(TypedDict):
    """A document goes to the group that owns its nearest anchor, or its dominant topic."""

    owners: Groups
    features: NotRequired[Arrays]
    anchors: NotRequired[Floats]
    projection: NotRequired[Projection]  # from the features to where the anchors lie
    factors: NotRequired[Factors]
    scale: NotRequired[float]  # from the features to counts


class Rule:
    def __init__(self, stored: StoredRule) -> None:
        self._stored = stored
        self._features = Features(stored["features"]) if "features" in stored else None

    def choose(self, documents: Sequence[Content], vectors: Floats) -> Groups:
        """`vectors` are the documents' places in the space. With no topic, one gets `NO_GROUP`."""
        stored = self._stored
        if self._features:
            matrix = self._features.transform(documents)
            if "factors" in stored:
                mixes = infer(stored["factors"], as_counts(matrix, stored["scale"]))
                return np.where(mixes.any(axis=1), stored["owners"][mixes.argmax(axis=1)], NO_GROUP)
            vectors = project(stored["projection"], matrix, vectors)
        # A product a document, because one for the batch would round differently with its size.
        nearest = (stored["anchors"] @ vectors[:, :, None]).argmax(axis=1)
        return np.asarray(stored["owners"][nearest.ravel()])

    def explain(self, document: Content, group: int) -> list[Term]:
        """The features that pull a document towards a group, if any of them stand for terms."""
        if not self._features or not (terms := self._features.terms(document)):
            return []
        stored, columns, own = self._stored, list(terms), self._stored["owners"] == group
        values = csr_array(self._features.transform([document]))[:, columns].toarray()[0]
        if "factors" in stored:
            shares = stored["factors"]["topics"][:, columns]
            pulls = shares[own].sum(axis=0) / shares.sum(axis=0).clip(1e-12)
        else:
            pulls = pulls_towards(stored["projection"], stored["anchors"][own].mean(axis=0), columns)
        return strongest(values * pulls, list(terms.values()).__getitem__)


def as_counts(matrix: Any, scale: float) -> csr_array:
    """Topics have no negative parts, so what is below zero counts in a column of its own."""
    scaled = csr_array(matrix) * np.float32(scale)
    return hstack([scaled.maximum(0), (-scaled).maximum(0)], format="csr")
