"""Truncated singular value decomposition (SVD)."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from classmark_engine.arrays import Floats


def truncated_svd(matrix: Any, count: int, iterations: int = 5) -> Floats:
    """Return the top `count` right singular vectors as columns, padded with zeros past the matrix's rank."""
    _, singular_values, directions = randomized_svd(matrix, count, n_iter=iterations, random_state=0)
    directions = directions[
        singular_values > 1e-4 * singular_values[0]
    ]  # the rest, on few documents, are arbitrary
    axes = np.zeros((matrix.shape[1], count), np.float32)
    axes[:, : len(directions)] = directions.T
    return axes
