"""Words, and pairs of neighbouring words."""

from collections.abc import Sequence

from classmark_engine.contract import Arrays
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import TermView, fit_terms

View = TermView


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    return fit_terms(texts, options, options.lexicon(texts, "phrases", max_terms=300_000))
