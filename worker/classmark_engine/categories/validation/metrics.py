"""How well chosen labels match the true ones. Both are tables of document by category."""

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.stored import CoveragePoint

_CURVE_POINTS = 100
_ASSURANCE = 1.28  # standard errors: nine times in ten
_CONFIDENCE_BINS = 15


def right_answers(chosen: Flags, truth: Flags, multi_label: bool) -> Flags:
    """With several labels a document, only the exact set is right."""
    return np.asarray((chosen == truth).all(axis=1) if multi_label else (chosen & truth).any(axis=1))


def f1_scores(chosen: Flags, truth: Flags) -> NDArray[np.float64]:
    hits = (chosen & truth).sum(axis=0)
    return np.asarray(2 * hits / np.maximum(chosen.sum(axis=0) + truth.sum(axis=0), 1))


def coverage_curve(confidence: Floats, right: Flags) -> list[CoveragePoint]:
    """What the answers above each confidence are worth, from the strictest threshold to none."""
    if not len(right):
        return []
    cuts = np.quantile(confidence, np.arange(1, _CURVE_POINTS) / _CURVE_POINTS)
    return [
        CoveragePoint(
            threshold=threshold,
            precision=float(kept.mean()),
            assured=_wilson_bound(float(kept.mean()), len(kept)),
            coverage=len(kept) / len(right),
        )
        for threshold in np.unique([0, *cuts])[::-1].tolist()
        if len(kept := right[confidence > threshold])
    ]


def reliability(confidence: Floats, right: Flags) -> list[dict[str, float]]:
    """Mean confidence beside accuracy, in bins of equal width."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return [
        {
            "confidence": float(confidence[members].mean()),
            "accuracy": float(right[members].mean()),
            "count": int(members.sum()),
        }
        for members in (bins == number for number in np.unique(bins))
    ]


def _wilson_bound(share: float, count: int) -> float:
    pull = _ASSURANCE**2 / count
    return float((share + pull / 2 - np.sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull))
