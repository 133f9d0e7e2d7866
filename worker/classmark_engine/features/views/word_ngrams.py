"""Words, and pairs of neighbouring words."""

from functools import partial

from classmark_engine.features.term_view import TermView, fit_terms

fit = partial(fit_terms, unit="phrases", most=300_000)
View = TermView
