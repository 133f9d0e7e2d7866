"""Fits the detector that flags documents which may belong to a rare category.

A rare category seldom has the highest probability, so its documents would otherwise be given to other
categories with no sign of doubt.
"""

import numpy as np
from scipy.special import expit

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import Curve, RareDetector

# A category is rare if it is this many times smaller than the typical document's category. Its `rarity` rises
# from 0 there to 1 at a tenth of that size.
_RARE_FROM = 10
_MAX_FALSE_ALARMS = 0.02  # the share of right answers that rare categories may make unsure, between them
_RECALL_PER_FALSE_ALARM = 5  # the points of recall that each point of false alarms must gain
_MIN_SPREAD = 0.01
_TINY = 1e-7


def fit_rare_detector(curve: Curve, raw: Floats, truth: Flags, sizes: Indices) -> RareDetector | None:
    """Return a copy of the curve's slopes and offsets, adjusted to favour the rare categories.

    `raw` and `truth` are held-out scores and labels, and `sizes` counts each category's documents. A rare
    category's raw scores are low and vary little, so its slope is scaled by their spread and its offset is
    raised. Its few examples say little about recall, so the offset is limited by the false alarms that it
    causes on the other categories' documents.

    Return None if no category is rare, or if no document of a common category was predicted correctly.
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
