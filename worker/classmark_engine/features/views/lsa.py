"""Latent semantic analysis: the words' strongest singular vectors."""

from collections.abc import Sequence

from classmark_engine.contract import Arrays
from classmark_engine.decomposition.svd import main_axes
from classmark_engine.features.choices import Choices
from classmark_engine.features.term_view import TermView, fit_terms
from classmark_engine.features.vector_view import DIMENSIONS, MOST_WORDS, VectorView
from classmark_engine.text.sampling import spread

_SAMPLE = 30_000

View = VectorView


def fit(texts: Sequence[str], choices: Choices) -> Arrays:
    words = fit_terms(texts, choices, choices.lexicon(texts, "words", MOST_WORDS))
    return {**words, "vectors": main_axes(TermView(words).transform(spread(texts, _SAMPLE)), DIMENSIONS)}
