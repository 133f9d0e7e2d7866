"""Naive Bayes: multinomial over terms, and normal over features that can be negative."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.categories.method import Lesson
from classmark_engine.categories.on_features import OnFeatures
from classmark_engine.categories.stored import Flags, Floats
from classmark_engine.contract import Arrays

_SMOOTHING = 0.05


def _learn(lesson: Lesson) -> Arrays:
    weights, biases = _log_likelihoods(lesson, lesson.truth)
    if lesson.multi_label:
        rival_weights, rival_biases = _log_likelihoods(lesson, ~lesson.truth)
    else:
        rival_weights, rival_biases = weights.mean(axis=0), biases.mean()
    return {"weights": np.ascontiguousarray((weights - rival_weights).T), "biases": biases - rival_biases}


def _log_likelihoods(lesson: Lesson, members: Flags) -> tuple[Floats, Floats]:
    """As a linear function for each class: weights, class by column, and biases."""
    rows, shares = lesson.rows, members.T * lesson.weights
    sums, sizes = (csr_array(shares) @ rows).toarray(), shares.sum(axis=1)
    signed = rows.min(axis=0).toarray() < 0
    weights = np.empty_like(sums)
    counts = sums[:, ~signed] + _SMOOTHING
    weights[:, ~signed] = np.log(counts / counts.sum(axis=1, keepdims=True))
    means = sums[:, signed] / sizes[:, None]
    weights[:, signed] = means / rows[:, signed].toarray().var(axis=0).clip(1e-6)
    return weights, np.log(sizes) - (weights[:, signed] * means).sum(axis=1) / 2


METHOD = OnFeatures(_learn, ("words",))
