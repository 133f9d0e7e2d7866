"""Trains and gates categories models."""

import dataclasses
from collections.abc import Iterator, Sequence

from classmark_engine.categories.gate import decision
from classmark_engine.categories.gate.predictions import VersionPredictions, predict_probabilities
from classmark_engine.categories.review import active_learning
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import Dataset, EarlierVersion, GateDecision, Trained, TrainingConfig

EXAMPLES_PER_CELL = 20


def train(dataset: Dataset, config: TrainingConfig, previous: Trained | None) -> Trained:
    """Train a model, and record which document each out-of-fold prediction belongs to."""
    trained = train_categories(
        dataset.documents,
        dataset.labels,
        config,
        unlabelled=dataset.unlabelled,
        collected=dataset.collected,
        dates=dataset.dates,
        category_ids=dataset.category_ids,
        category_aliases=dataset.category_aliases,
    )
    rows = {"keys": dataset.keys, "ids": dataset.ids, "labels": dataset.labels, "batches": dataset.batches}
    trained = dataclasses.replace(trained, validation=trained.validation | {"taught": rows})
    examples = active_learning.find_confusion_examples(VersionPredictions.of(trained), EXAMPLES_PER_CELL)
    for cell in trained.report["confusion"]:
        cell["documents"] = [dataset.ids[row] for row in examples.get((cell["label"], cell["predicted"]), [])]
    if config.precision is not None:
        coverage = CategoryScorer(trained.vectorizer, trained.model).coverage(config.precision)
        trained.metrics["coverage"] = round(coverage or 0.0, 4)
    return trained


def gate(
    candidate: Trained, dataset: Dataset, earlier: Iterator[EarlierVersion], changed_settings: Sequence[str]
) -> GateDecision:
    """Compare the candidate's out-of-fold predictions with those of the earlier versions."""
    serving = next(earlier)
    scorer = CategoryScorer(serving.trained.vectorizer, serving.trained.model)
    return decision.decide(
        VersionPredictions.of(candidate),
        VersionPredictions.of(serving.trained, serving.version),
        (VersionPredictions.of(older.trained, older.version) for older in earlier),
        predict=lambda rows: predict_probabilities(scorer, [dataset.documents[row] for row in rows]),
        changed_settings=changed_settings,
    )
