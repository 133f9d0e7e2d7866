"""Metrics of how well the chosen labels match the true ones. Both are tables of document by category."""

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.predictions import Candidates
from classmark_engine.categories.report import CalibrationBin, CoveragePoint

_CURVE_POINTS = 100
STANDARD_ERRORS = 1.28  # for a one-sided confidence bound of 90%
_CONFIDENCE_BINS = 15


def right_answers(chosen: Flags, truth: Flags, multi_label: bool) -> Flags:
    """Return whether each document's answer is right. With several labels, only the exact set is."""
    return np.asarray((chosen == truth).all(axis=1) if multi_label else (chosen & truth).any(axis=1))


def f1_scores(chosen: Flags, truth: Flags) -> NDArray[np.float64]:
    """Return each category's F1."""
    hits = (chosen & truth).sum(axis=0)
    return np.asarray(2 * hits / np.maximum(chosen.sum(axis=0) + truth.sum(axis=0), 1))


def coverage_curve(
    candidates: Candidates, right: Flags, min_probability: float, weights: NDArray[np.float64]
) -> list[CoveragePoint]:
    """Measure precision and coverage at a range of thresholds, from the strictest to the default.

    Precision is the share of given labels that are right, and coverage the share of documents that get one.
    `right` has an item for each candidate, and `weights` one for each document.
    """
    rows, scores = candidates.rows, candidates.scores
    if not len(rows):
        return []
    best_scores = np.zeros(len(weights), np.float32)
    np.maximum.at(best_scores, rows, scores)

    def point(threshold: float) -> CoveragePoint:
        kept = candidates.given(threshold)
        kept_weights = weights[rows[kept]]
        precision = float(np.average(right[kept], weights=kept_weights))
        effective_count = float(kept_weights.sum() ** 2 / np.square(kept_weights).sum())
        return CoveragePoint(
            threshold=threshold,
            precision=precision,
            assured=_wilson_bound(precision, effective_count),
            coverage=float(np.average(best_scores > threshold, weights=weights)),
        )

    cuts = np.quantile(scores, np.arange(1, _CURVE_POINTS) / _CURVE_POINTS).astype(np.float32)
    return list(map(point, np.unique([min_probability, *cuts[cuts < scores.max()]])[::-1].tolist()))


def calibration_bins(confidence: Floats, right: Flags) -> list[CalibrationBin]:
    """Return the mean confidence beside the accuracy, in bins of equal width."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return [
        {
            "confidence": float(confidence[members].mean()),
            "accuracy": float(right[members].mean()),
            "count": int(members.sum()),
        }
        for members in (bins == number for number in np.unique(bins))
    ]


def _wilson_bound(share: float, count: float) -> float:
    """Return the lower end of the Wilson interval for a share that was seen in `count` trials."""
    pull = STANDARD_ERRORS**2 / count
    return float((share + pull / 2 - np.sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull))
