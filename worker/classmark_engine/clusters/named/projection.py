"""Reduces a project's chosen features by SVD, to the same number of dimensions as the default LSA space."""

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

    axes: Floats  # features by axes
    mean: Floats


def fit_projection(matrix: csr_array) -> Projection:
    """Learn the axes of a feature matrix by truncated SVD."""
    weights: Floats = np.reciprocal(column_scales(normalize(abs(matrix), copy=False)))
    axes = truncated_svd(scale_columns(matrix, weights), AXES) * weights[:, None]
    return Projection(axes=axes, mean=unit_rows(matrix @ axes).mean(axis=0))


def project(projection: Projection, matrix: csr_array, projected: Floats) -> Floats:
    """Return the document vectors `projected`, with their LSA part replaced by the reduced feature `matrix`.

    The new part has the same length as the old one, and any embedding columns are kept.
    """
    along = unit_rows(unit_rows(matrix @ projection["axes"]) - projection["mean"])
    share = np.linalg.norm(projected[:, :AXES], axis=1, keepdims=True)
    return np.hstack([share * along, projected[:, AXES:]])
