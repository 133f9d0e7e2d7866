"""One-against-the-rest linear support vector machines, sixteen categories at a time.

This is the problem that scikit-learn's `LinearSVC` solves, by the same dual coordinate descent.
Solving for a register's worth of categories together reads each document once for all of them.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.compiled import LANES, add_scaled, compiled, load, prefetch, store

_MAX_EPOCHS = 50
_TOLERANCE = 0.08
_LOOKAHEAD = 16
_CACHE_LINE = 64
_BIAS_FEATURE = 0.5


def solve(
    features: csr_array, truth: Flags, rows: Indices, cost: float
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Fit on `rows`, and yield one slice of the categories at a time, with their weights and biases."""
    matrix = features.data, features.indices.astype(np.int32, copy=False).view(np.uint32)
    bounds = features.indptr.astype(np.int64)
    for first in range(0, truth.shape[1], LANES):
        members = truth[:, first : first + LANES]
        count = members.shape[1]
        signs, duals = np.zeros((2, len(truth), LANES), np.float32)
        signs[:, :count] = np.where(members, 1, -1)
        # Fewer categories take shorter rows, which fit the cache. The lanes past a row's end add zeros.
        stride, width = 1 << (count - 1).bit_length(), features.shape[1]
        weights, biases = _aligned_zeros(width + LANES, stride), np.zeros(LANES, np.float32)
        shuffler = np.random.default_rng(0)
        for _ in range(_MAX_EPOCHS):
            order = shuffler.permutation(rows)
            if _descend(*matrix, bounds, order, signs, 0.5 / cost, duals, weights, biases) < _TOLERANCE:
                break
        yield slice(first, first + count), weights[:width, :count], biases[:count] * np.float32(_BIAS_FEATURE)


def held_out_scores(features: csr_array, truth: Flags, test_rows: Flags, cost: float) -> Floats:
    """Return raw scores for `test_rows`, from a model fitted on all other rows."""
    test_features = features[test_rows]
    solutions = solve(features, truth, np.flatnonzero(~test_rows), cost)
    return np.hstack([test_features @ weights + biases for _, weights, biases in solutions])


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Return a table of zeros that starts where a cache line does."""
    buffer = np.zeros(rows * columns + LANES, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + rows * columns].reshape(rows, columns)


@compiled
def _descend(
    values: Floats, columns: NDArray[np.uint32], bounds: Indices, order: Indices, signs: Floats,
    ridge: float, duals: Floats, weights: Floats, biases: Floats,
) -> float:  # fmt: skip
    """Run one epoch of dual coordinate descent, and return the root mean square of the gradients used."""
    margins, steps = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    squared_gradients, moves, stride = 0.0, 1, np.uint64(weights.shape[1])
    for row in order:
        start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        steps[:] = 0
        total = add_scaled(load(steps, 0), load(biases, 0), _BIAS_FEATURE)
        curvature = ridge + _BIAS_FEATURE**2
        for at in range(start, end):
            prefetch(weights, columns[min(at + np.uint64(_LOOKAHEAD), end - np.uint64(1))] * stride)
            total = add_scaled(total, load(weights, columns[at] * stride), values[at])
            curvature += values[at] * values[at]
        store(margins, 0, total)

        moves_before = moves
        for lane in range(LANES):
            sign, dual = signs[row, lane], duals[row, lane]
            gradient = sign * (margins[lane] - sign) + ridge * dual
            change = max(-gradient / curvature, -dual)
            duals[row, lane] = dual + change
            steps[lane] = sign * change
            squared_gradients += (change * curvature) ** 2
            moves += change != 0
        if moves > moves_before:
            step = load(steps, 0)
            store(biases, 0, add_scaled(load(biases, 0), step, _BIAS_FEATURE))
            for at in range(start, end):
                place = columns[at] * stride
                store(weights, place, add_scaled(load(weights, place), step, values[at]))
    return float(np.sqrt(squared_gradients / moves))
