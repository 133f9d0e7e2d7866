"""Runs of two to five characters."""

from collections.abc import Sequence

from classmark_engine.contract import Arrays
from classmark_engine.features.choices import Choices
from classmark_engine.features.term_view import TermView, fit_terms
from classmark_engine.features.weightings import WEIGHTINGS


class View(TermView):
    heeds = frozenset({*WEIGHTINGS, "hashed"})


def fit(texts: Sequence[str], choices: Choices) -> Arrays:
    return fit_terms(texts, choices, choices.lexicon(texts, "characters", most=300_000))
