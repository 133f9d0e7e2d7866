"""Naive Bayes: multinomial over terms, and Gaussian over features that can be negative."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats
from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays

_SMOOTHING = 0.05


def _fit(data: TrainingData) -> Arrays:
    """Return the weights (columns x categories) and biases of a linear model of each category's log odds.

    With several labels, a category is compared with the documents outside it. With one, it is compared with
    the mean over all categories.
    """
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
    """Return the weights (classes x columns) and biases of a linear function of a document's features.

    The function gives each class's log likelihood plus its log prior, up to a term that all classes share.
    `sums` has each class's weighted sum of `rows`, and `sizes` its total weight.
    """
    signed = rows.min(axis=0).toarray() < 0
    weights = np.empty_like(sums)
    counts = sums[:, ~signed].clip(0) + _SMOOTHING
    weights[:, ~signed] = np.log(counts / counts.sum(axis=1, keepdims=True))
    means = sums[:, signed] / sizes[:, None]
    weights[:, signed] = means / rows[:, signed].toarray().var(axis=0).clip(1e-6)
    return weights, np.log(sizes) - (weights[:, signed] * means).sum(axis=1) / 2


METHOD = FeatureMethod(_fit, ("words",))
