"""Turns similarities to prototypes into probabilities, where there are no labels to calibrate on.

`benchmarks/few_shot.py` fits the coefficients on the training splits of public corpora.
"""

from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.stored import Branches, PrototypeWeights, Reliability


class Coefficients(NamedTuple):
    """The coefficients of log-linear formulas, for the weight of each score and for their reliability."""

    # The similarity to the prototypes of names, descriptions and labelled documents.
    names: float = 2.628
    names_by_categories: float = 0.049
    names_by_spread: float = -0.225
    names_if_adapted: float = -0.837
    names_by_documents: float = -0.186
    # With unlabelled documents: the similarity to the adapted prototypes,
    adapted: float = 0.741
    # the log of the category's share of those documents,
    shares: float = -0.845
    # the log probability that the model of terms gives,
    terms: float = -1.196
    terms_by_documents: float = 0.034
    # and a factor on all four.
    trust: float = -0.106
    trust_by_agreement: float = 0.581
    trust_by_evenness: float = 0.229
    # The log odds that the probabilities can be relied on, without unlabelled documents,
    reliable: float = 1.316
    reliable_by_length: float = 0.793
    reliable_by_similarity: float = 0.491
    reliable_by_breadth: float = -0.67
    # and with them.
    reliable_adapted: float = 2.194
    reliable_adapted_by_length: float = 0.416
    reliable_adapted_by_agreement: float = 0.869
    reliable_adapted_by_evenness: float = 0.291


FITTED = Coefficients()

# The formulas' inputs are centred on these typical values.
USUAL_DOCUMENTS = 30
_CATEGORIES, _AGREEMENT, _EVENNESS, _SPREAD = 10, 0.7, 0.8, 0.08
_LENGTH, _SIMILARITY, _BREADTH = 160, 0.25, 0.1
_STEP = 0.1  # divides shares and cosines, so that the reliability's coefficients are of similar size
_SPREAD_SMOOTHING = 0.3
_RIVAL_WEIGHT = 0.15
_BRANCH_POWER = 1.25  # `benchmarks/few_branches.py` compares it with others
# These keep the formulas near what they were fitted on.
_MAX_DOCUMENTS, _MAX_BREADTH = 400, 0.2
_MIN_LENGTH, _MAX_LENGTH = 20, 600  # in bytes, of which a Chinese character has three


class SchemeShape(NamedTuple):
    """Properties of a scheme of categories that calibration uses, measured from the names alone."""

    breadth: float  # how generic its most generic name is; see `names.measure_shape`
    even_share: float  # a probability for every category, at which no branch gets more than an equal share
    branches: Indices | None  # the number of each category's top-level branch, in a hierarchy


class Adaptation(NamedTuple):
    """Statistics of self-training on unlabelled documents, which show how far to trust its prototypes."""

    documents: float  # the mean number per category
    evenness: float  # the perplexity of their categories before self-training, over the number of categories
    agreement: float  # the share that kept their best category
    agreements: Floats  # the same among each category's documents


class Similarities(NamedTuple):
    """The scores of some documents, as tables of document by category. `log_shares` is one row for all."""

    names: Floats
    adapted: Floats | None
    log_shares: Floats | None
    terms: Floats | None


def choose_weights(
    categories: int, adaptation: Adaptation | None, fitted: Coefficients = FITTED
) -> PrototypeWeights:
    """Compute the weight of each kind of score, for a project with this many `categories`.

    `adaptation` is None without self-training, and then only the names have any weight. A model stores the
    weights, so that refitting `Coefficients` does not change its answers.
    """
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
    """Return the softmax of the weighted sum of the scores.

    The similarities to the names weigh less for a document where they are widely spread.
    """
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


def choose_branches(shape: SchemeShape, adaptation: Adaptation | None) -> Branches | None:
    """Return the parameters for `sharpen_branches`, or None for a flat scheme or after self-training."""
    if shape.branches is None or adaptation:
        return None
    return Branches(of_category=shape.branches, power=_BRANCH_POWER)


def sharpen_branches(probabilities: Floats, branches: Branches | None) -> Floats:
    """Raise the probabilities of the top-level branches to a power, and keep the shares within each.

    Summed over their many leaves, the distant branches get more than they deserve.
    """
    if branches is None:
        return probabilities
    branch_of = branches["of_category"]
    order = branch_of.argsort(kind="stable")
    sums = np.add.reduceat(probabilities[:, order], np.unique(branch_of[order], return_index=True)[1], axis=1)
    factors = sums ** np.float32(branches["power"] - 1)
    factors /= (factors * sums).sum(axis=1, keepdims=True)
    return np.asarray(probabilities * factors[:, branch_of])


def choose_reliability(
    categories: int, shape: SchemeShape, adaptation: Adaptation | None, fitted: Coefficients = FITTED
) -> Reliability:
    """Return the coefficients that a model stores for `discount`."""
    if adaptation is None:
        breadth = min(shape.breadth, _MAX_BREADTH)
        offset = fitted.reliable + fitted.reliable_by_breadth * (breadth - _BREADTH) / _STEP
        return Reliability(
            offsets=np.full(categories, offset, np.float32),
            by_length=fitted.reliable_by_length,
            by_similarity=fitted.reliable_by_similarity / _STEP,
            even_share=shape.even_share,
        )
    offsets = (
        fitted.reliable_adapted
        + fitted.reliable_adapted_by_agreement * (adaptation.agreements - _AGREEMENT) / _STEP
        + fitted.reliable_adapted_by_evenness * (adaptation.evenness - _EVENNESS) / _STEP
    )
    return Reliability(
        offsets=offsets.astype(np.float32),
        by_length=fitted.reliable_adapted_by_length,
        by_similarity=0.0,
        even_share=shape.even_share,
    )


def discount(probabilities: Floats, to_names: Floats, lengths: Indices, reliability: Reliability) -> Floats:
    """Blend each document's probabilities with uniform ones, by the chance that they are unreliable.

    `to_names` has the similarities to the names (documents x categories), and `lengths` the documents'
    lengths in bytes. Unlike a higher softmax temperature, this also caps the score of a document that is very
    similar to a misleading name.
    """
    best = probabilities.argmax(axis=1)
    odds = (
        reliability["offsets"][best]
        + reliability["by_length"] * np.log(lengths.clip(_MIN_LENGTH, _MAX_LENGTH) / _LENGTH)
        + reliability["by_similarity"] * (to_names[np.arange(len(best)), best] - _SIMILARITY)
    )
    doubt = (1 / (1 + np.exp(odds))).astype(np.float32)[:, None]
    return np.asarray((1 - doubt) * probabilities + doubt * reliability["even_share"])


def to_label_probabilities(probabilities: Floats) -> Floats:
    """Convert single-label probabilities, which sum to 1, into multi-label ones, which need not.

    Most of the probability of a category's strongest rival is left out of the total, since both may be right.
    """
    runner_up, best = np.partition(probabilities, -2, axis=1)[:, -2:, None].transpose(1, 0, 2)
    rivals = np.where(probabilities == best, runner_up, best)
    return np.asarray(np.minimum(probabilities / (1 - (1 - _RIVAL_WEIGHT) * rivals), 1))
