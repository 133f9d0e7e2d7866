"""Fits one of scikit-learn's linear classifiers for each category, against the rest."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays


def fit_one_vs_rest(classifier: Any, data: TrainingData) -> Arrays:
    """Fit `classifier` for each category, and return the `weights` (columns x categories) and `biases`."""
    rows = data.rows.astype(np.float64)
    weights = np.empty((rows.shape[1], data.truth.shape[1]), np.float32)
    biases = np.empty(data.truth.shape[1], np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is intended
        for category, members in enumerate(data.truth.T):
            classifier.fit(rows, members, sample_weight=data.weights)
            weights[:, category], biases[category] = classifier.coef_[0], classifier.intercept_[0]
    return {"weights": weights, "biases": biases}
