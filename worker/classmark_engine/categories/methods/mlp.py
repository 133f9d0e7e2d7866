"""A neural network with one hidden layer."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from classmark_engine.arrays import Floats
from classmark_engine.categories.examples import rarest_labels
from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays

_BATCH_SIZE = 128
_MIN_STEPS = 120  # and twice as many where each label is learnt by itself
_MIN_EPOCHS = 4


def _fit(data: TrainingData) -> Arrays:
    batch = min(_BATCH_SIZE, len(data.truth))
    epochs = max(_MIN_EPOCHS, _MIN_STEPS * (1 + data.multi_label) * batch // len(data.truth))
    network = MLPClassifier(
        (96,),
        batch_size=batch,
        learning_rate_init=0.01,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    labels = rarest_labels(data.truth)
    exclusive = not data.multi_label and len(np.unique(labels)) == data.truth.shape[1] > 2
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # more epochs overfit
        network.fit(data.rows, labels if exclusive else data.truth, sample_weight=data.weights)
    return {"layers": network.coefs_, "biases": network.intercepts_}


def _predict(model: Arrays, rows: csr_array) -> Floats:
    (inner, outer), (inner_biases, outer_biases) = model["layers"], model["biases"]
    return np.asarray(np.maximum(rows @ inner + inner_biases, 0) @ outer + outer_biases)


METHOD = FeatureMethod(_fit, ("words",), _predict, max_documents=50_000, max_columns=10_000)
