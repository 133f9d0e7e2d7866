"""Naive Bayes: multinomial over terms, and normal over features that can be negative."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats
from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays

_SMOOTHING = 0.05


def _fit(data: TrainingData) -> Arrays:
    """Fit each category's log odds against the other documents or, with one label, the mean category."""
    rows, members = data.rows, csr_array(csr_array(data.truth.T) * data.weights)
    sums, sizes = (members @ rows).toarray(), members.sum(axis=1)
    weights, biases = _log_likelihoods(rows, sums, sizes)
    if data.multi_label:
        rest = data.weights @ rows - sums, data.weights.sum() - sizes
        rival_weights, rival_biases = _log_likelihoods(rows, *rest)
    else:
        rival_weights, rival_biases = weights.mean(axis=0), biases.mean()
    return {"weights": np.ascontiguousarray((weights - rival_weights).T), "biases": biases - rival_biases}


def _log_likelihoods(rows: csr_array, sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return each class's log likelihood as a linear function: weights, class by column, and biases."""
    signed = rows.min(axis=0).toarray() < 0
    weights = np.empty_like(sums)
    counts = sums[:, ~signed].clip(0) + _SMOOTHING
    weights[:, ~signed] = np.log(counts / counts.sum(axis=1, keepdims=True))
    means = sums[:, signed] / sizes[:, None]
    weights[:, signed] = means / rows[:, signed].toarray().var(axis=0).clip(1e-6)
    return weights, np.log(sizes) - (weights[:, signed] * means).sum(axis=1) / 2


METHOD = FeatureMethod(_fit, ("words",))
