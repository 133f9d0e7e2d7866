"""Sets the probability that a label must reach to be given, so that most given labels are right."""

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import MAX_MARGIN, MORE_LIKELY_THAN_NOT
from classmark_engine.categories.validation.metrics import STANDARD_ERRORS

# In order of preference, where they do equally well.
_THRESHOLDS = np.array([0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.6, 0.7, 0.8, 0.9], np.float32)
_NEVER = 2.0  # a threshold that no probability reaches
_PRECISION_PRIOR_WEIGHT = 2  # in given labels
_COMMON_THRESHOLD_WEIGHT = 20  # in examples: a rarer category leans on what suits the others


def min_probability(confidence: Floats) -> float:
    """Return the probability that a single label must exceed to be given, from the held-out confidences.

    It is one half plus a margin for calibration error. The margin shrinks as more of the confidences lie near
    one half, and is at most `MAX_MARGIN`.
    """
    near = int(np.count_nonzero(np.abs(confidence - MORE_LIKELY_THAN_NOT) < MAX_MARGIN))
    return round(float(_safely_over_half(near)), 3)


def fit_label_thresholds(probabilities: Floats, truth: Flags) -> Floats:
    """Choose each category's threshold for the best F1, among those with a precision safely over 0.5.

    A category that has no such threshold gets one above 1, so it is never given.
    """
    support = truth.sum(axis=0)
    given = np.array([(probabilities >= threshold).sum(axis=0) for threshold in _THRESHOLDS])
    hits = np.array([((probabilities >= threshold) & truth).sum(axis=0) for threshold in _THRESHOLDS])
    return _best_thresholds(given, hits, support)


def fit_group_thresholds(groups: Indices, probabilities: Floats, right: Flags, support: Indices) -> Floats:
    """Like `fit_label_thresholds`, but choose one threshold for each group of categories.

    `groups`, `probabilities` and `right` have an item for each predicted label. `support` has each group's
    number of true labels.
    """
    given, hits = (
        np.array(
            [
                np.bincount(groups[counted & (probabilities > one)], minlength=len(support))
                for one in _THRESHOLDS
            ]
        )
        for counted in (True, right)
    )
    return _best_thresholds(given, hits, support)


def _best_thresholds(given: Indices, hits: Indices, support: Indices) -> Floats:
    """Return each category's threshold, from the labels that each of `_THRESHOLDS` would give.

    `given` counts them and `hits` the right ones, as thresholds x categories. `support` counts true labels.
    """
    f1 = 2 * hits / np.maximum(given + support, 1)
    merit = f1 * support + _COMMON_THRESHOLD_WEIGHT * f1.mean(axis=1, keepdims=True)

    # A category that gave few labels is taken to be like the average one, and with no evidence at all
    # only a threshold of one half or more passes.
    expected = (1 + _THRESHOLDS) / 2 * (_THRESHOLDS >= MORE_LIKELY_THAN_NOT)
    usual = ((hits / np.maximum(given, 1)).sum(axis=1) + expected) / ((given > 0).sum(axis=1) + 1)
    precision = (hits + _PRECISION_PRIOR_WEIGHT * usual[:, None]) / (given + _PRECISION_PRIOR_WEIGHT)
    allowed = precision > _safely_over_half(given)
    best = _THRESHOLDS[np.where(allowed, merit, -1).argmax(axis=0)]
    return np.where(allowed.any(axis=0), best, _NEVER).astype(np.float32)


def _safely_over_half(count: Indices | int) -> NDArray[np.float64]:
    """Return the share of `count` trials that must succeed to show that success is more likely than not."""
    margin = STANDARD_ERRORS * 0.5 / np.sqrt(np.maximum(count, 1))
    return np.asarray(MORE_LIKELY_THAN_NOT + np.minimum(margin, MAX_MARGIN))
