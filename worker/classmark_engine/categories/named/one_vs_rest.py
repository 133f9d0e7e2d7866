"""Fits one of scikit-learn's linear classifiers for each category, against the rest."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from classmark_engine.categories.named.method import Lesson
from classmark_engine.contract import Arrays


def against_rest(classifier: Any, lesson: Lesson) -> Arrays:
    rows = lesson.rows.astype(np.float64)
    weights = np.empty((rows.shape[1], lesson.truth.shape[1]), np.float32)
    biases = np.empty(lesson.truth.shape[1], np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the limit bounds the work
        for category, members in enumerate(lesson.truth.T):
            classifier.fit(rows, members, sample_weight=lesson.weights)
            weights[:, category], biases[category] = classifier.coef_[0], classifier.intercept_[0]
    return {"weights": weights, "biases": biases}
