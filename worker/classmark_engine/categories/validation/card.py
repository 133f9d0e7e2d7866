"""Measures the figures on a category model's card, from its out-of-fold predictions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.hierarchy import Level
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.report import (
    LISTED_CATEGORIES,
    CategoryFigures,
    CategoryReport,
    ConfusionCell,
    LevelReport,
)
from classmark_engine.categories.validation.metrics import (
    are_labels,
    best_categories,
    calibration_bins,
    f1_scores,
    label_metrics,
    ranking_metrics,
)

MIN_EVALUATED = 20
"""A card gives no accuracy with fewer labelled documents. A category's only example does not count."""

TopTerms = Callable[[int], list[str]]
"""Gives the terms that mark a category."""


class Outcomes(NamedTuple):
    """The labels of some held-out documents, and what was predicted for them."""

    truth: csr_array  # document by category
    chosen: csr_array
    best: NDArray[np.integer]  # each document's likeliest categories, the best first
    confidence: Floats  # the probability of the best
    learnable: Flags  # by category; a category's only example is always missed when held out

    @classmethod
    def of(cls, predictions: Predictions, all_truth: Flags) -> "Outcomes":
        """Pair held-out predictions with their true labels.

        `all_truth` has a row for each predicted document, followed by those of any training-only examples.
        """
        return cls(
            truth=csr_array(all_truth[: len(predictions.chosen)]),
            chosen=csr_array(predictions.chosen),
            best=best_categories(predictions.probabilities),
            confidence=predictions.probabilities.max(axis=1),
            learnable=all_truth.sum(axis=0) > 1,
        )


def measure(
    categories: Sequence[str], outcomes: Outcomes, multi_label: bool, terms: TopTerms
) -> tuple[dict[str, float], CategoryReport]:
    """Return the headline metrics and the measured part of the report.

    With fewer than `MIN_EVALUATED` documents, the metrics are empty, and the report's precision, recall and
    F1 are None.
    """
    truth, chosen, best, confidence, learnable = outcomes
    measured = np.count_nonzero(truth @ learnable) >= MIN_EVALUATED
    hits, given, support = (chosen * truth).sum(axis=0), chosen.sum(axis=0), truth.sum(axis=0)
    f1 = f1_scores(chosen, truth)
    bins = calibration_bins(confidence, are_labels(truth, best[:, :1])[:, 0]) if measured else []
    report = CategoryReport(
        categories=[
            CategoryFigures(
                label=categories[index],
                support=int(support[index]),
                precision=float(hits[index] / max(given[index], 1)) if measured else None,
                recall=float(hits[index] / max(support[index], 1)) if measured else None,
                f1=float(f1[index]) if measured else None,
                terms=terms(index),
            )
            for index in _largest(support, LISTED_CATEGORIES)
        ],
        category_count=len(categories),
        confusion=_confusion(categories, chosen, truth),
        calibration=bins,
        coverage=[],
        live_mix=None,
        recipe={},
    )
    if not measured:
        return {}, report
    gaps = sum(group["count"] * abs(group["confidence"] - group["accuracy"]) for group in bins)
    metrics = label_metrics(chosen, truth, multi_label) | {"calibration_error": gaps / len(best)}
    return metrics | (ranking_metrics(best, truth) if multi_label else {}), report


def measure_level(level: Level, outcomes: Outcomes, multi_label: bool, terms: TopTerms) -> LevelReport:
    """Return the figures for an upper level of a hierarchy, from the outcomes for its groups."""
    metrics, report = measure(level.names, outcomes, multi_label, terms)
    return LevelReport(
        level=level.number,
        metrics={name: metrics[name] for name in ("accuracy", "macro_f1", "micro_f1") if name in metrics},
        categories=[figures for figures in report["categories"] if figures["support"]],
    )


def _confusion(categories: Sequence[str], chosen: csr_array, truth: csr_array) -> list[ConfusionCell]:
    """Return the confusion matrix's cells. Off the diagonal, a missed label is paired with each wrong one."""
    missed, wrong = (flags.astype(np.int64) for flags in (truth > chosen, chosen > truth))
    counts = (missed.T @ wrong + diags_array((chosen * truth).sum(axis=0), dtype=np.int64)).tocoo()
    counts.sum_duplicates()  # which sorts them
    return [
        {
            "label": categories[counts.row[at]],
            "predicted": categories[counts.col[at]],
            "count": int(counts.data[at]),
        }
        for at in _largest(counts.data, 2 * LISTED_CATEGORIES)
        if counts.data[at]
    ]


def _largest(values: NDArray[np.integer], most: int) -> list[int]:
    """Return the indices of the `most` largest values, in ascending order of index."""
    return sorted(np.argsort(-values, kind="stable")[:most].tolist())
