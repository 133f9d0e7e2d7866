"""Reduces a project's chosen features to as many dimensions as the default space gives to words."""

from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.lsa import scale_columns
from classmark_engine.clusters.space import AXES
from classmark_engine.decomposition.scaling import column_scales
from classmark_engine.decomposition.svd import truncated_svd


class Projection(TypedDict):
    """The SVD axes of the features, and the documents' mean along them."""

    axes: Floats  # a row a feature
    mean: Floats


def fit_projection(matrix: csr_array) -> Projection:
    """Learn the axes of a feature matrix by truncated SVD."""
    weights: Floats = np.reciprocal(column_scales(normalize(abs(matrix), copy=False)))
    axes = truncated_svd(scale_columns(matrix, weights), AXES) * weights[:, None]
    return Projection(axes=axes, mean=unit_rows(matrix @ axes).mean(axis=0))


def project(projection: Projection, matrix: csr_array, projected: Floats) -> Floats:
    """Return the space's vectors with the features in place of their words. Any embedding stays."""
    along = unit_rows(unit_rows(matrix @ projection["axes"]) - projection["mean"])
    share = np.linalg.norm(projected[:, :AXES], axis=1, keepdims=True)
    return np.hstack([share * along, projected[:, AXES:]])
