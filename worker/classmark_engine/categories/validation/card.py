"""Measures the figures on a category model's card, from its out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from classmark_engine.arrays import Flags
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.report import CategoryFigures, CategoryReport, ConfusionCell
from classmark_engine.categories.validation.metrics import calibration_bins, f1_scores, right_answers

MIN_EVALUATED = 20
"""With fewer labelled documents that validation could get right, a card gives no accuracy."""


def measure(
    categories: Sequence[str],
    predictions: Predictions,
    all_truth: Flags,
    multi_label: bool,
    terms: Sequence[list[str]],
) -> tuple[dict[str, float], CategoryReport]:
    """Return the headline metrics and the measured part of the report.

    `all_truth` has the labels of the predicted documents, and then those of any other examples.
    A handful of documents measure nothing, so then there are no metrics and no rates in the report.
    """
    chosen, truth = predictions.chosen, all_truth[: len(predictions.chosen)]
    learnable = all_truth.sum(axis=0) > 1  # a category's only example is always missed when held out
    measured = np.count_nonzero(truth @ learnable) >= MIN_EVALUATED
    right = right_answers(chosen, truth, multi_label)
    hits, given, support = (chosen & truth).sum(axis=0), chosen.sum(axis=0), truth.sum(axis=0)
    f1 = f1_scores(chosen, truth)
    best = np.arange(len(truth)), predictions.probabilities.argmax(axis=1)
    bins = calibration_bins(predictions.probabilities[best], truth[best]) if measured else []
    report = CategoryReport(
        categories=[
            CategoryFigures(
                label=label,
                support=int(support[index]),
                precision=float(hits[index] / max(given[index], 1)) if measured else None,
                recall=float(hits[index] / max(support[index], 1)) if measured else None,
                f1=float(f1[index]) if measured else None,
                terms=terms[index],
            )
            for index, label in enumerate(categories)
        ],
        confusion=_confusion(categories, chosen, truth),
        calibration=bins,
        coverage=[],
        live_mix=None,
        recipe={},
    )
    if not measured:
        return {}, report
    gaps = sum(group["count"] * abs(group["confidence"] - group["accuracy"]) for group in bins)
    metrics = {
        "accuracy": float(right.mean()),
        "macro_f1": float(f1[support > 0].mean()),
        "calibration_error": gaps / len(truth),
    }
    if multi_label:
        metrics["micro_f1"] = float(2 * hits.sum() / (given.sum() + support.sum()))
    return metrics, report


def _confusion(categories: Sequence[str], chosen: Flags, truth: Flags) -> list[ConfusionCell]:
    """Return the confusion matrix's cells. Off the diagonal, a missed label is paired with each wrong one."""
    missed, wrong = (csr_array(flags, dtype=np.int64) for flags in (truth & ~chosen, chosen & ~truth))
    counts = (missed.T @ wrong + diags_array((chosen & truth).sum(axis=0), dtype=np.int64)).tocoo()
    return [
        {"label": categories[label], "predicted": categories[predicted], "count": count}
        for label, predicted, count in sorted(zip(counts.row, counts.col, counts.data.tolist(), strict=True))
        if count
    ]
