"""Estimates the live mix: how common each category is among the documents that a project is really sent.

This is the EM algorithm for prior shift (Saerens, Latinne and Decaestecker, 2002).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from classmark_engine.arrays import Flags, Floats

MIN_DOCUMENTS = 200  # both held out and collected
_SIGNIFICANCE = 0.001
_TRAINING_SHARE = 0.1  # of the estimate, so that a category missing from recent traffic can still be given
_ITERATIONS = 50

_Doubles = NDArray[np.float64]


def estimate_prior_ratios(held_out: Floats, truth: Flags, collected: Floats) -> Floats | None:
    """Return each category's live share divided by its training share.

    `held_out` and `collected` are probabilities at the training mix, and `truth` labels the first.
    The result is None if there are too few documents, or if chance could explain the difference.
    """
    if min(len(held_out), len(collected)) < MIN_DOCUMENTS:
        return None
    counts = truth.sum(axis=0) + 0.5
    training_mix = counts / counts.sum()
    # EM would read any lean of the calibration towards a category as a shift, so that is taken out first.
    correction = np.ones(len(counts))
    for _ in range(_ITERATIONS):
        correction *= training_mix / _mean_posterior(held_out, correction)
    ratios = np.ones(len(counts))
    for _ in range(_ITERATIONS):
        estimate = _mean_posterior(collected, correction * ratios)
        ratios = _TRAINING_SHARE + (1 - _TRAINING_SHARE) * estimate / training_mix

    gain = np.log((collected @ (correction * ratios)) / (collected @ correction)).sum()
    statistic = 2 * gain / (1 + len(collected) / len(held_out))  # the held-out documents are a sample too
    return ratios.astype(np.float32) if statistic > chdtri(len(counts) - 1, _SIGNIFICANCE) else None


def _mean_posterior(probabilities: Floats, factors: _Doubles) -> _Doubles:
    """Each category's mean probability, once every row is multiplied by `factors` and normalized."""
    totals = probabilities @ factors.astype(np.float32)
    return np.asarray((factors * ((1 / totals) @ probabilities) / len(totals)).clip(1e-9))
