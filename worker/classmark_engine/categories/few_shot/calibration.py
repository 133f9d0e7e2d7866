"""Turns similarities to prototypes into probabilities, where there are no labels to calibrate on.

`benchmarks/few_shot.py` fits the coefficients on the training splits of public corpora.
"""

from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.stored import PrototypeWeights


class Coefficients(NamedTuple):
    """The coefficients of log-linear formulas, each of which gives the weight of one kind of score."""

    # The similarity to the prototypes of names, descriptions and labelled documents.
    names: float = 2.63
    names_by_categories: float = 0.098
    names_by_spread: float = -0.338
    names_if_adapted: float = -0.232
    names_by_margin: float = -0.454
    names_by_evenness: float = -0.652
    # The similarity to the prototypes that were adapted to the unlabelled documents.
    adapted: float = 0.247
    adapted_by_agreement: float = 0.734
    adapted_by_margin: float = 0.561
    adapted_by_evenness: float = 0.477
    # The log probability that the model of terms gives, relative to that last weight.
    terms: float = -2.487


FITTED = Coefficients()

# The formulas' inputs are measured from these usual values.
_CATEGORIES, _AGREEMENT, _MARGIN, _EVENNESS, _SPREAD = 10, 0.7, 0.15, 0.85, 0.08
_SPREAD_SMOOTHING = 0.3
# These keep the formulas near what they were fitted on.
_MARGIN_RANGE, _UNEVENNESS_RANGE = (0.03, 0.6), (0.02, 0.7)


class Adaptation(NamedTuple):
    """What the unlabelled documents show about how far adapted prototypes can be trusted."""

    agreement: float  # the share that kept their best category
    margin: float  # the mean lead of a document's best adapted prototype over the next
    evenness: float  # the entropy of their best categories by names alone, from 0 to 1

    @classmethod
    def of(cls, by_names: Floats, adapted: Floats) -> "Adaptation":
        """Measure it from the documents' similarities before and after."""
        before = by_names.argmax(axis=1)
        shares = np.unique(before, return_counts=True)[1] / len(before)
        runner_up, best = np.partition(adapted, -2, axis=1)[:, -2:].T
        return cls(
            agreement=float(np.mean(before == adapted.argmax(axis=1))),
            margin=float(np.mean(best - runner_up)),
            evenness=float(-shares @ np.log(shares) / np.log(by_names.shape[1])),
        )


class Similarities(NamedTuple):
    """The scores of some documents, as tables of document by category."""

    names: Floats
    adapted: Floats | None
    terms: Floats | None


def choose_weights(
    categories: int, adaptation: Adaptation | None, fitted: Coefficients = FITTED
) -> PrototypeWeights:
    """Return the weights that a model stores, so that a later fit does not change its answers."""
    names, adapted = (
        fitted.names + fitted.names_by_categories * np.log(categories / _CATEGORIES),
        fitted.adapted,
    )
    if adaptation:
        margin = np.log(np.clip(adaptation.margin, *_MARGIN_RANGE) / _MARGIN)
        evenness = np.log((1 - _EVENNESS) / np.clip(1 - adaptation.evenness, *_UNEVENNESS_RANGE))
        names += (
            fitted.names_if_adapted + fitted.names_by_margin * margin + fitted.names_by_evenness * evenness
        )
        adapted += fitted.adapted_by_margin * margin + fitted.adapted_by_evenness * evenness
        adapted += fitted.adapted_by_agreement * (adaptation.agreement - _AGREEMENT)
    return PrototypeWeights(
        names=float(np.exp(names)),
        spread_power=fitted.names_by_spread,
        adapted=float(np.exp(adapted)),
        terms=float(np.exp(adapted + fitted.terms)),
    )


def to_probabilities(scores: Similarities, weights: PrototypeWeights) -> Floats:
    """Return the softmax of the weighted scores. It is gentler where a document's scores lie far apart."""
    spread = scores.names.std(axis=1, keepdims=True) / _SPREAD + _SPREAD_SMOOTHING
    odds: Floats = scores.names * (weights["names"] * spread ** weights["spread_power"])
    if scores.adapted is not None:
        odds += weights["adapted"] * scores.adapted
    if scores.terms is not None:
        odds += weights["terms"] * scores.terms
    odds -= odds.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
