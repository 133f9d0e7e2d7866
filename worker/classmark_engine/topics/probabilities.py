"""Estimates the probabilities of a topic's words from their counts, and ranks the words."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from classmark_engine.contract import EngineError
from classmark_engine.topics.model import Columns, Topic

Estimation = Literal["corpus", "share", "count"]

_DEFAULT_LEAST = {"corpus": 0, "share": 20, "count": 3}


class ProbabilityEstimator(NamedTuple):
    """Estimates a topic's word probabilities from the counts in the documents that qualify.

    With `corpus` all documents do. With `count` a document needs `least` of the topic's words, and with
    `share` it needs `least` percent of them.
    """

    estimation: Estimation
    least: float

    @classmethod
    def of(cls, estimation: Estimation, least: float | None = None) -> "ProbabilityEstimator":
        """Check an analysis's options, and fill in the default for `least`."""
        if least is not None and estimation == "corpus":
            raise EngineError("`least` goes with `probabilities` or `against` of `share` or `count`.")
        if least is not None and estimation == "share" and least > 100:
            raise EngineError(f"With `share`, `least` is a percentage, so it cannot be {least:g}.")
        return cls(estimation, _DEFAULT_LEAST[estimation] if least is None else least)

    def topic(self, counts_by_term: csc_array, terms: Columns) -> Topic:
        """Return the terms as a topic, the most probable first.

        If no document qualifies, the terms keep their order and have no probabilities.
        """
        own = counts_by_term[:, terms]
        held = np.bincount(own.indices)[own.indices]  # how many of the terms each cell's document has
        enough = 100 * held >= self.least * len(terms) if self.estimation == "share" else held >= self.least
        totals = np.bincount(
            np.repeat(np.arange(len(terms)), np.diff(own.indptr)), own.data * enough, len(terms)
        )
        if not totals.any():
            return Topic(terms)
        order = np.argsort(-totals, kind="stable")
        return Topic(terms[order], totals[order] / totals.sum())


def sort_by_relevance(topic: Topic, totals: NDArray[np.float64], relevance: float) -> Topic:
    """Rank a topic's words by Sievert and Shirley's relevance, as LDAvis does.

    A `relevance` of 1 ranks by probability in the topic. One of 0 ranks by that probability divided by the
    word's count in the corpus, which `totals` has.
    """
    if topic.probabilities is None:
        return topic
    scores = topic.probabilities / totals[topic.terms].clip(1) ** (1 - relevance)
    order = np.argsort(-scores.astype(np.float32), kind="stable")  # rounded, so that equal lifts tie
    return Topic(topic.terms[order], topic.probabilities[order])
