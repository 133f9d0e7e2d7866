"""Trains the classifiers of a hierarchy's upper levels, and measures each level for the card."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.classifier_training import TrainedClassifier, train_classifier
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.hierarchy import (
    Level,
    LevelPredictions,
    combine_levels,
    top_levels,
    upper_levels,
)
from classmark_engine.categories.predictions import Predictions, choose_best
from classmark_engine.categories.report import LevelReport
from classmark_engine.categories.stored import StoredLevel
from classmark_engine.categories.validation.card import Outcomes, measure_level
from classmark_engine.categories.validation.thresholds import fit_label_thresholds
from classmark_engine.contract import TrainingConfig
from classmark_engine.encoder.model import Encoder

_MAX_GROUPS = 0.8  # as a share of the categories; with more, a level is much the same task
_MIN_CALIBRATION_ROWS = 30
_MAX_SCORES = 2_000_000  # documents times categories; enough to fit one parameter
_SHARPNESS_PRIOR_WEIGHT = 4
_TINY = 1e-7


class TrainedLevel(NamedTuple):
    """An upper level with a classifier of its own."""

    level: Level
    classifier: TrainedClassifier
    thresholds: Floats | None  # with several labels, for giving a parent when nothing below it is given

    def stored(self) -> StoredLevel:
        return StoredLevel(
            level=self.level.number, classifier=self.classifier.stored, thresholds=self.thresholds
        )

    def held_out(self, *, recent: bool = False) -> LevelPredictions:
        """Return the out-of-fold predictions, or those for the newest fold, as a served model makes them."""
        predictions = self.classifier.recent if recent else self.classifier.out_of_fold
        return LevelPredictions.of(self.level, predictions, self.thresholds)


def train_levels(
    categories: Sequence[str],
    examples: Examples,
    out_of_fold: Predictions,
    config: TrainingConfig,
    encoder: Encoder | None,
    newest: Flags | None,
) -> list[TrainedLevel]:
    """Train a classifier for each of the top levels that has enough labels, and return them from the top.

    `out_of_fold` is from the classifier of the categories themselves.
    """
    levels = [level for level in top_levels(categories) if len(level.names) <= _MAX_GROUPS * len(categories)]
    trained: list[TrainedLevel] = []
    # Documents x categories: whether the category, or its ancestor at a level trained so far, is given.
    answered = out_of_fold.chosen
    for level in reversed(levels):
        grouped = examples.with_truth(level.any(examples.truth))
        if len(grouped.calibration_rows) < _MIN_CALIBRATION_ROWS:
            continue
        classifier, thresholds = train_classifier(grouped, config, encoder, newest), None
        if examples.multi_label:
            # Where no child is given a parent is right less often, so those cases alone set its threshold.
            open_cells, probabilities = ~level.any(answered), classifier.out_of_fold.probabilities
            truth = grouped.truth[: grouped.labelled]
            thresholds = fit_label_thresholds(probabilities * open_cells, truth & open_cells)
            answered = answered | (probabilities >= thresholds)[:, level.group_of]
        trained.insert(0, TrainedLevel(level=level, classifier=classifier, thresholds=thresholds))
    return trained


def fit_sharpness(out_of_fold: Predictions, upper: Sequence[LevelPredictions], truth: Flags) -> float:
    """Fit the `sharpness` exponent of `combine_levels`, by the log loss of each document's best guess.

    The categories' classifier was calibrated for choosing among all of them, and is overconfident among
    siblings.
    """
    rows = slice(0, len(out_of_fold.chosen), 1 + out_of_fold.chosen.size // _MAX_SCORES)
    sample = [LevelPredictions(level, predictions.take(rows)) for level, predictions in upper]

    def loss(sharpness: float) -> float:
        combined = combine_levels(out_of_fold.take(rows), sample, sharpness)
        wrong = ~(combined.chosen & truth[rows]).any(axis=1)
        likelihoods = np.abs(wrong - combined.probabilities.max(axis=1))
        return float(-np.log(likelihoods + _TINY).sum() + _SHARPNESS_PRIOR_WEIGHT * np.log(sharpness) ** 2)

    return round(float(minimize_scalar(loss, bounds=(0.25, 1.5), options={"xatol": 0.01}).x), 2)


def measure_levels(
    categories: Sequence[str], examples: Examples, out_of_fold: Predictions, trained: Sequence[TrainedLevel]
) -> list[LevelReport]:
    """Return the card's figures for each level above the deepest."""
    own = {one.level.number: one for one in trained}
    reports = []
    for level in upper_levels(categories):
        one, sums = own.get(level.number), level.sum(out_of_fold.probabilities)
        predictions = choose_best(sums, out_of_fold.familiar, out_of_fold.flagged_rare)
        if examples.multi_label:
            chosen = level.any(out_of_fold.chosen)
            predictions = predictions._replace(
                chosen=chosen | one.held_out().predictions.chosen if one else chosen
            )
        terms = one.classifier.top_terms if one else [[] for _ in level.names]
        outcomes = Outcomes.of(predictions, level.any(examples.truth))
        reports.append(measure_level(level, outcomes, examples.multi_label, terms.__getitem__))
    return reports
