"""Gives a set of words probabilities, and puts a topic's words in order."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from classmark_engine.contract import EngineError
from classmark_engine.topics.model import Columns, Topic

Way = Literal["corpus", "share", "count"]

_USUAL_LEAST = {"corpus": 0, "share": 20, "count": 3}


class Counting(NamedTuple):
    """Whose counts are used: every document's, or those with `least` of the words, or `least` percent."""

    way: Way
    least: float

    @classmethod
    def of(cls, way: Way, least: float | None = None) -> "Counting":
        if least is not None and way == "corpus":
            raise EngineError("`least` goes with `probabilities` or `against` of `share` or `count`.")
        if least is not None and way == "share" and least > 100:
            raise EngineError(f"With `share`, `least` is a percentage, so it cannot be {least:g}.")
        return cls(way, _USUAL_LEAST[way] if least is None else least)

    def topic(self, uses: csc_array, terms: Columns) -> Topic:
        """The most probable word first. Without a qualifying document, there are no probabilities."""
        own = uses[:, terms]
        held = np.bincount(own.indices)[own.indices]  # by each use's document
        enough = 100 * held >= self.least * len(terms) if self.way == "share" else held >= self.least
        totals = np.bincount(
            np.repeat(np.arange(len(terms)), np.diff(own.indptr)), own.data * enough, len(terms)
        )
        if not totals.any():
            return Topic(terms)
        order = np.argsort(-totals, kind="stable")
        return Topic(terms[order], totals[order] / totals.sum())


def by_relevance(topic: Topic, totals: NDArray[np.float64], relevance: float) -> Topic:
    """Sievert and Shirley's blend: by probability at 1, and by lift over the corpus's `totals` at 0."""
    if topic.probabilities is None:
        return topic
    merits = topic.probabilities / totals[topic.terms].clip(1) ** (1 - relevance)
    order = np.argsort(-merits.astype(np.float32), kind="stable")  # rounded, so that equal lifts tie
    return Topic(topic.terms[order], topic.probabilities[order])
