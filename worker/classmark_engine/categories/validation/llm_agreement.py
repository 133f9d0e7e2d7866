"""Separates a card's agreement with an LLM's labels from its accuracy on people's."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from classmark_engine.categories.gate.predictions import VersionPredictions
from classmark_engine.categories.validation.card import MIN_EVALUATED
from classmark_engine.categories.validation.metrics import label_metrics, ranking_metrics, right_answers
from classmark_engine.contract import Trained


def separate(trained: Trained, by_llm: Sequence[bool]) -> Trained:
    """Return the model with its metrics split by who gave the labels.

    Accuracy and F1 are measured on people's labels alone, and `llm_agreement` is the accuracy on the LLM's.
    `by_llm` says for each labelled document whether an LLM labelled it. A metric with fewer than
    `MIN_EVALUATED` documents is left out.
    """
    from_llm, multi_label = np.array(by_llm), trained.model["multi_label"]
    predictions = VersionPredictions.of(trained)
    chosen, truth = predictions.chosen, predictions.truth
    right = right_answers(chosen, truth, multi_label)
    metrics = {name: value for name, value in trained.metrics.items() if name == "coverage"}
    if "accuracy" in trained.metrics and from_llm.sum() >= MIN_EVALUATED:
        metrics["llm_agreement"] = float(right[from_llm].mean())
    if "accuracy" in trained.metrics and (~from_llm).sum() >= MIN_EVALUATED:
        metrics |= label_metrics(chosen[~from_llm], truth[~from_llm], multi_label)
        if multi_label:
            metrics |= ranking_metrics(predictions.best[~from_llm], truth[~from_llm])
    counts = {"llm": int(from_llm.sum()), "people": int((~from_llm).sum())}
    return dataclasses.replace(trained, metrics=metrics, report={**trained.report, "labelled_by": counts})
