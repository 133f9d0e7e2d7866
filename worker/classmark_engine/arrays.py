"""The kinds of array that the models pass around, and small operations on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def row_lengths(rows: Floats) -> Floats:
    """Return the Euclidean length of each row."""
    lengths: Floats = np.sqrt(np.vecdot(rows, rows))
    return lengths


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to unit length. A row of zeros stays as it is."""
    scaled: Floats = rows / row_lengths(rows).clip(1e-9)[:, None]
    return scaled


def top_positive(scores: Any, count: int) -> NDArray[np.intp]:
    """Return the indices of up to `count` of the highest positive scores, best first."""
    indices = np.flatnonzero(scores > 0)
    return indices[np.argsort(-scores[indices], kind="stable")[:count]]
