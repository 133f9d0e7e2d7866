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
    names: float = 2.704
    names_by_categories: float = 0.067
    names_by_spread: float = -0.342
    names_if_adapted: float = -0.846
    names_by_documents: float = -0.186
    # With unlabelled documents: the similarity to the adapted prototypes,
    adapted: float = 0.814
    # the log of the category's share of those documents,
    shares: float = -0.938
    # the log probability that the model of terms gives,
    terms: float = -1.396
    terms_by_documents: float = 0.1
    # and a factor on all four.
    trust: float = -0.047
    trust_by_agreement: float = 0.578
    trust_by_evenness: float = 0.227


FITTED = Coefficients()

# The formulas' inputs are measured from these usual values.
USUAL_DOCUMENTS = 30
_CATEGORIES, _AGREEMENT, _EVENNESS, _SPREAD = 10, 0.7, 0.8, 0.08
_SPREAD_SMOOTHING = 0.3
_RIVAL_WEIGHT = 0.15
_MAX_DOCUMENTS = 400  # keeps the formulas near what they were fitted on


class Adaptation(NamedTuple):
    """What the unlabelled documents show about how far adapted prototypes can be trusted."""

    documents: float  # for each category
    evenness: float  # the perplexity of their categories before self-training, over the number of categories
    agreement: float  # the share that kept their best category


class Similarities(NamedTuple):
    """The scores of some documents, as tables of document by category. `log_shares` is one row for all."""

    names: Floats
    adapted: Floats | None
    log_shares: Floats | None
    terms: Floats | None


def choose_weights(
    categories: int, adaptation: Adaptation | None, fitted: Coefficients = FITTED
) -> PrototypeWeights:
    """Return the weights that a model stores, so that a later fit does not change its answers."""
    names = fitted.names + fitted.names_by_categories * np.log(categories / _CATEGORIES)
    adapted = shares = terms = -np.inf
    if adaptation:
        documents = np.log(min(adaptation.documents, _MAX_DOCUMENTS) / USUAL_DOCUMENTS)
        trust = (
            fitted.trust
            + fitted.trust_by_agreement * (adaptation.agreement - _AGREEMENT)
            + fitted.trust_by_evenness * (adaptation.evenness - _EVENNESS)
        )
        names += trust + fitted.names_if_adapted + fitted.names_by_documents * documents
        adapted = trust + fitted.adapted
        shares = trust + fitted.shares
        terms = trust + fitted.terms + fitted.terms_by_documents * documents
    return PrototypeWeights(
        names=float(np.exp(names)),
        spread_power=fitted.names_by_spread,
        adapted=float(np.exp(adapted)),
        shares=float(np.exp(shares)),
        terms=float(np.exp(terms)),
    )


def to_probabilities(scores: Similarities, weights: PrototypeWeights) -> Floats:
    """Return the softmax of the weighted scores. It is gentler where a document's scores lie far apart."""
    spread = scores.names.std(axis=1, keepdims=True) / _SPREAD + _SPREAD_SMOOTHING
    odds: Floats = scores.names * (weights["names"] * spread ** weights["spread_power"])
    if scores.adapted is not None and scores.log_shares is not None:
        odds += weights["adapted"] * scores.adapted + weights["shares"] * scores.log_shares
    if scores.terms is not None:
        odds += weights["terms"] * scores.terms
    odds -= odds.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def to_label_probabilities(probabilities: Floats) -> Floats:
    """Return each category's chance of being among a document's labels, given its chance of being the one.

    A category's strongest rival counts little against it, since both may be right.
    """
    runner_up, best = np.partition(probabilities, -2, axis=1)[:, -2:, None].transpose(1, 0, 2)
    rivals = np.where(probabilities == best, runner_up, best)
    return np.asarray(np.minimum(probabilities / (1 - (1 - _RIVAL_WEIGHT) * rivals), 1))
