"""Reduces features of the project's choice to as many axes as the space gives to words."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from classmark_engine.clusters.lsa import MAX_TERMS, main_axes
from classmark_engine.clusters.space import AXES, Floats, unit
from classmark_engine.contract import EngineError


class Projection(TypedDict):
    columns: NDArray[np.intp]  # those that documents share
    axes: Floats  # a row for each of them
    mean: Floats


def fit_projection(matrix: Any) -> Projection:
    matrix = csr_array(matrix)
    users = matrix.count_nonzero(axis=0)
    columns = np.sort(np.argsort(-users, kind="stable")[: min(int((users > 1).sum()), MAX_TERMS)])
    if not len(columns):
        raise EngineError("No two documents have a feature in common. Choose other `features`.")
    shared = normalize(matrix[:, columns], copy=False)
    axes = main_axes(shared)
    return Projection(columns=columns, axes=axes, mean=unit(shared @ axes).mean(axis=0))


def project(projection: Projection, matrix: Any, placed: Floats) -> Floats:
    """The `placed` vectors with the features in place of their words. The encoder's part stays."""
    along = unit(csr_array(matrix)[:, projection["columns"]] @ projection["axes"])
    share = np.linalg.norm(placed[:, :AXES], axis=1, keepdims=True)
    return np.hstack([share * unit(along - projection["mean"]), placed[:, AXES:]])


def pulls_towards(projection: Projection, point: Floats, columns: list[int]) -> Floats:
    """How far one unit of each of these features moves a document towards the point."""
    rows = projection["columns"].searchsorted(columns).clip(max=len(projection["columns"]) - 1)
    pulls: Floats = projection["axes"][rows] @ point[:AXES] * (projection["columns"][rows] == columns)
    return pulls
