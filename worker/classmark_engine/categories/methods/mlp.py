"""A neural network with one hidden layer."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from classmark_engine.arrays import Floats
from classmark_engine.categories.examples import rarest_labels
from classmark_engine.categories.named.feature_matrix import OnFeatures
from classmark_engine.categories.named.method import Lesson
from classmark_engine.contract import Arrays

_BATCH = 128
_FEWEST_STEPS = 120  # and twice as many where each label is learnt by itself
_FEWEST_EPOCHS = 4


def _learn(lesson: Lesson) -> Arrays:
    batch = min(_BATCH, len(lesson.truth))
    epochs = max(_FEWEST_EPOCHS, _FEWEST_STEPS * (1 + lesson.multi_label) * batch // len(lesson.truth))
    network = MLPClassifier(
        (96,),
        batch_size=batch,
        learning_rate_init=0.01,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    labels = rarest_labels(lesson.truth)
    exclusive = not lesson.multi_label and len(np.unique(labels)) == lesson.truth.shape[1] > 2
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # more epochs overfit
        network.fit(lesson.rows, labels if exclusive else lesson.truth, sample_weight=lesson.weights)
    return {"layers": network.coefs_, "biases": network.intercepts_}


def _predict(model: Arrays, rows: csr_array) -> Floats:
    (inner, outer), (inner_biases, outer_biases) = model["layers"], model["biases"]
    return np.asarray(np.maximum(rows @ inner + inner_biases, 0) @ outer + outer_biases)


METHOD = OnFeatures(_learn, ("words",), _predict, most_documents=50_000, most_columns=10_000)
