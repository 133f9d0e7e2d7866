"""Latent semantic analysis (LSA): word vectors from a truncated SVD of the document-term matrix."""

from collections.abc import Sequence

from classmark_engine.contract import Arrays
from classmark_engine.decomposition.svd import truncated_svd
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import TermView, fit_terms
from classmark_engine.features.vector_view import DIMENSIONS, MAX_WORDS, VectorView
from classmark_engine.text.sampling import even_sample

_SAMPLE = 30_000

View = VectorView


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    words = fit_terms(texts, options, options.lexicon(texts, "words", MAX_WORDS))
    return {
        **words,
        "vectors": truncated_svd(TermView(words).transform(even_sample(texts, _SAMPLE)), DIMENSIONS),
    }
