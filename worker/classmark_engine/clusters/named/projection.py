"""Reduces features of the project's choice to as many axes as the space gives to words."""

from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.lsa import scaled
from classmark_engine.clusters.space import AXES
from classmark_engine.decomposition.scaling import column_scales
from classmark_engine.decomposition.svd import main_axes


class Projection(TypedDict):
    axes: Floats  # a row a feature
    mean: Floats


def fit_projection(matrix: csr_array) -> Projection:
    weights: Floats = np.reciprocal(column_scales(normalize(abs(matrix), copy=False)))
    axes = main_axes(scaled(matrix, weights), AXES) * weights[:, None]
    return Projection(axes=axes, mean=unit_rows(matrix @ axes).mean(axis=0))


def project(projection: Projection, matrix: csr_array, placed: Floats) -> Floats:
    """The `placed` vectors with the features in place of their words. The encoder's part stays."""
    along = unit_rows(unit_rows(matrix @ projection["axes"]) - projection["mean"])
    share = np.linalg.norm(placed[:, :AXES], axis=1, keepdims=True)
    return np.hstack([share * along, placed[:, AXES:]])
