"""Words; in scripts without spaces, characters and their pairs."""

from functools import partial

from classmark_engine.features.term_view import TermView, fit_terms

fit = partial(fit_terms, unit="words", most=100_000)
View = TermView
