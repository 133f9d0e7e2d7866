"""Words; in scripts without spaces, characters and their pairs."""

from collections.abc import Sequence

from classmark_engine.contract import Arrays
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import TermView, fit_terms

View = TermView


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    return fit_terms(texts, options, options.lexicon(texts, "words", max_terms=100_000))
