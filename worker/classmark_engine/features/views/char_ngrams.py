"""Runs of two to five characters."""

from functools import partial

from classmark_engine.features.term_view import TermView, fit_terms

fit = partial(fit_terms, unit="characters", most=300_000)
View = TermView
