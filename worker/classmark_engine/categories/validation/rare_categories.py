"""Fits the detector that flags possible finds of rare categories, which seldom have the best probability."""

import numpy as np
from scipy.special import expit

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import Curve, RareDetector

_RARE_FROM = 10  # times smaller than the typical document's category; ten times that is fully rare
_MAX_FALSE_ALARMS = 0.02  # the share of right answers that rare categories may make unsure, between them
_RECALL_PER_FALSE_ALARM = 5  # in points of each: a lift must find at least so much
_MIN_SPREAD = 0.01
_TINY = 1e-7


def fit_rare_detector(curve: Curve, raw: Floats, truth: Flags, sizes: Indices) -> RareDetector | None:
    """Steepen and lift a copy of the curve for rare categories, whose raw scores are low and vary little.

    A few examples say little about recall, so the lift is limited by the false alarms that it causes among
    the other categories' many. The result is None if no category is rare.
    """
    scarcity = np.average(sizes, weights=sizes) / sizes
    rarity = np.log10(scarcity / _RARE_FROM).clip(0, 1)
    rare, slopes, offsets = rarity > 0, curve["slopes"].copy(), curve["offsets"].copy()
    hits = truth[np.arange(len(raw)), (raw * slopes + offsets).argmax(axis=1)]
    right_and_common = hits & ~truth[:, rare].any(axis=1)
    if not (rare.any() and right_and_common.any()):
        return None
    spreads = np.ma.masked_array(raw, truth).std(axis=0).filled(0).clip(_MIN_SPREAD)
    slopes *= (np.average(spreads, weights=sizes) / spreads) ** (rarity / 2)
    odds = raw * slopes + offsets
    best_common = odds[:, ~rare].max(axis=1)
    for category in np.flatnonzero(rare):
        gaps = best_common - odds[:, category]
        false_alarms = np.linspace(0, _MAX_FALSE_ALARMS * rarity[category] / max(rarity.sum(), 1), 11)
        candidates = np.quantile(gaps[right_and_common], false_alarms)
        own_gaps = gaps[truth[:, category]]
        uncertainty = (
            gaps[right_and_common].std() / np.sqrt(max(len(own_gaps), 1)) + _TINY
        )  # few examples are weak evidence
        recall = expit((candidates[:, None] - own_gaps) / uncertainty).sum(axis=1) / max(len(own_gaps), 1)
        offsets[category] += candidates[np.argmax(recall - _RECALL_PER_FALSE_ALARM * false_alarms)]
    return RareDetector(slopes=slopes, offsets=offsets, categories=rare)
