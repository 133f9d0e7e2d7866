"""Gradient-boosted trees for each category, by LightGBM."""

import lightgbm
import numpy as np
from scipy.sparse import csr_array, csr_matrix

from classmark_engine.arrays import Floats
from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays

_ROUNDS = 100
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 12,
    "feature_fraction": 0.15,
    "lambda_l2": 1.0,
    "max_bin": 7,
    "min_data_in_bin": 1,
    "min_data_in_leaf": 1,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}


def _fit(data: TrainingData) -> Arrays:
    binned = lightgbm.Dataset(csr_matrix(data.rows), weight=data.weights, params=_SETTINGS).construct()
    boosters = (lightgbm.train(_SETTINGS, binned.set_label(members), _ROUNDS) for members in data.truth.T)
    return {"boosters": [booster.model_to_string() for booster in boosters]}


def _open(model: Arrays) -> list[lightgbm.Booster]:
    return [lightgbm.Booster(model_str=text) for text in model["boosters"]]


def _predict(boosters: list[lightgbm.Booster], rows: csr_array) -> Floats:
    matrix = csr_matrix(rows)
    scores = [booster.predict(matrix, raw_score=True, num_threads=1) for booster in boosters]
    return np.array(scores, np.float32).T


METHOD = FeatureMethod(
    _fit,
    ("words",),
    predict=_predict,
    open=_open,
    libraries=("lightgbm",),
    max_documents=30_000,
    max_columns=2000,
)
