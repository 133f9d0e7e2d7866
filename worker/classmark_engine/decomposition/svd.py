"""The main directions of a matrix, by a truncated SVD."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from classmark_engine.arrays import Floats


def main_axes(matrix: Any, count: int, rounds: int = 5) -> Floats:
    """Each column's place along the `count` strongest singular vectors. Those that it lacks are zero."""
    _, strengths, directions = randomized_svd(matrix, count, n_iter=rounds, random_state=0)
    directions = directions[strengths > 1e-4 * strengths[0]]  # the rest, on few documents, are arbitrary
    axes = np.zeros((matrix.shape[1], count), np.float32)
    axes[:, : len(directions)] = directions.T
    return axes
