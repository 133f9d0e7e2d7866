"""Metrics of how well the chosen labels match the true ones. Both are tables of document by category."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.predictions import Candidates
from classmark_engine.categories.report import CalibrationBin, CoveragePoint

RANKS = 5
_SORTED_AT_ONCE = 1_000_000
_CURVE_POINTS = 100
STANDARD_ERRORS = 1.28  # for a one-sided confidence bound of 90%
_CONFIDENCE_BINS = 15


def right_answers(chosen: Flags | csr_array, truth: Flags | csr_array, multi_label: bool) -> Flags:
    """Return whether each document's answer is right. With several labels, only the exact set is."""
    return np.asarray((chosen != truth).sum(axis=1) == 0 if multi_label else (chosen * truth).sum(axis=1) > 0)


def f1_scores(chosen: csr_array, truth: csr_array) -> NDArray[np.float64]:
    """Return each category's F1."""
    hits = (chosen * truth).sum(axis=0)
    return np.asarray(2 * hits / np.maximum(chosen.sum(axis=0) + truth.sum(axis=0), 1))


def label_metrics(chosen: csr_array, truth: csr_array, multi_label: bool) -> dict[str, float]:
    """Return the accuracy and macro F1, and with several labels the micro F1."""
    metrics = {
        "accuracy": float(right_answers(chosen, truth, multi_label).mean()),
        "macro_f1": float(f1_scores(chosen, truth)[truth.sum(axis=0) > 0].mean()),
    }
    if multi_label:
        metrics["micro_f1"] = float(2 * (chosen * truth).sum() / (chosen.sum() + truth.sum()))
    return metrics


def are_labels(truth: csr_array, categories: NDArray[np.integer]) -> Flags:
    """Return a mask shaped like `categories`: whether each is a true label of the document in its row.

    A negative category marks an empty place, and gives False.
    """
    rows = np.arange(len(categories)).repeat(categories.shape[1])
    found = truth[rows, categories.ravel()] if len(rows) else np.zeros(0, bool)
    return np.asarray(found.reshape(categories.shape) & (categories >= 0))


def best_categories(probabilities: Floats) -> Indices:
    """Return each row's `RANKS` likeliest categories, the best first."""
    parts = np.array_split(probabilities, 1 + probabilities.size // _SORTED_AT_ONCE)
    return np.vstack([np.argsort(-part, axis=1, kind="stable")[:, :RANKS] for part in parts])


def ranking_metrics(best: NDArray[np.integer], truth: csr_array) -> dict[str, float]:
    """Return precision, recall, F1 and nDCG of the five likeliest categories, each a mean over documents."""
    right, labels = are_labels(truth, best[:, :RANKS]), truth.sum(axis=1)
    hits, gains = right.sum(axis=1), 1 / np.log2(np.arange(RANKS) + 2)
    return {
        "precision_at_5": float(np.mean(hits / RANKS)),
        "recall_at_5": float(np.mean(hits / labels)),
        "f1_at_5": float(np.mean(2 * hits / (RANKS + labels))),
        "ndcg_at_5": float(
            np.mean(right @ gains[: right.shape[1]] / gains.cumsum()[labels.clip(max=RANKS) - 1])
        ),
    }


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
