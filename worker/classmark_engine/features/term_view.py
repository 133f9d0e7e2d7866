"""The base of the views that give each term a column."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.contract import Arrays
from classmark_engine.decomposition.factorization import fit_nmf
from classmark_engine.features.bag import Lexicon, count_terms
from classmark_engine.features.options import WORD_OPTIONS, ViewOptions
from classmark_engine.features.view import BaseView
from classmark_engine.features.weightings import WEIGHTINGS, learn_factors, weigh
from classmark_engine.text.sampling import even_sample

_TOPIC_SAMPLE = 10_000
_TOPICS = 20
_LEADING_TERMS = 20
_TOPIC_TERM_WEIGHT = 2


class TermView(BaseView):
    """A view of weighted term counts, such as TF-IDF."""

    supported_options = WORD_OPTIONS | {*WEIGHTINGS, "hashed", "topic-terms"}

    def __init__(self, stored: Arrays) -> None:
        self.lexicon = Lexicon.load(stored)
        self.libraries = self.lexicon.splitter.libraries
        self._weighting, self._factors = stored["weighting"], stored["factors"]

    def transform(self, texts: Sequence[str]) -> csr_array:
        return weigh(self._weighting, self.lexicon.count(texts), self._factors)

    def terms(self, text: str) -> dict[int, str]:
        [(terms, columns)] = self.lexicon.read([text])
        used, firsts = np.unique(columns, return_index=True)
        return dict(zip(used[used >= 0].tolist(), map(terms.spelling, firsts[used >= 0]), strict=True))


def fit_terms(texts: Sequence[str], options: ViewOptions, lexicon: Lexicon) -> Arrays:
    """Learn the chosen weighting for a lexicon's terms, and return what a `TermView` is built from."""
    factors = learn_factors(options.weighting, lexicon.count(texts), options.truth)
    if "topic-terms" in options.names:
        factors[lexicon.count(_topic_terms(texts, options.stop_words)).indices] *= _TOPIC_TERM_WEIGHT
    return {**lexicon.stored, "weighting": options.weighting, "factors": factors}


def _topic_terms(texts: Sequence[str], stop_words: Sequence[str]) -> list[str]:
    """Return the leading terms of the texts' NMF topics."""
    bag = count_terms(even_sample(texts, _TOPIC_SAMPLE), stop_words=stop_words)
    topics = fit_nmf(bag.counts, _TOPICS)["topics"]
    leading = np.argsort(-topics, kind="stable")[:, :_LEADING_TERMS]
    present = np.take_along_axis(topics, leading, axis=1) > 0
    return bag.names(np.unique(leading[present]))
