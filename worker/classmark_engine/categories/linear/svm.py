"""One-against-the-rest linear support vector machines, sixteen categories at a time.

This is the problem that scikit-learn's `LinearSVC` solves, by the same dual coordinate descent.
Each category takes one lane of a SIMD register, so a document is read once for all sixteen.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.compiled import LANES, add_scaled, compiled, load_like, prefetch, store

_FEW_LANES = 4
_MAX_EPOCHS = 50
_TOLERANCE = 0.08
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
        width = _FEW_LANES if count <= _FEW_LANES else LANES  # narrow weights fit the cache
        signs, duals = np.zeros((2, len(truth), width), np.float32)
        signs[:, :count] = np.where(members, 1, -1)
        weights, biases = aligned_zeros(features.shape[1], width), np.zeros(width, np.float32)
        lanes = tuple(range(width))
        shuffler = np.random.default_rng(0)
        for _ in range(_MAX_EPOCHS):
            order = shuffler.permutation(rows)
            if (
                _descend(*matrix, bounds, order, signs, 0.5 / cost, duals, weights, biases, lanes)
                < _TOLERANCE
            ):
                break
        yield slice(first, first + count), weights[:, :count], biases[:count] * np.float32(_BIAS_FEATURE)


def held_out_scores(features: csr_array, truth: Flags, test_rows: Flags, cost: float) -> Floats:
    """Return raw scores for `test_rows`, from a model fitted on all other rows."""
    test_features = features[test_rows]
    solutions = solve(features, truth, np.flatnonzero(~test_rows), cost)
    return np.hstack([test_features @ weights + biases for _, weights, biases in solutions])


def aligned_zeros(rows: int, columns: int) -> Floats:
    """Return a table of zeros that starts where a cache line does."""
    buffer = np.zeros(rows * columns + LANES, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + rows * columns].reshape(rows, columns)


@compiled
def _descend(
    values: Floats, columns: NDArray[np.uint32], bounds: Indices, order: Indices, signs: Floats,
    ridge: float, duals: Floats, weights: Floats, biases: Floats, lanes: tuple[int, ...],
) -> float:  # fmt: skip
    """Run one epoch of dual coordinate descent, and return the root mean square of the gradients used."""
    margins, steps = np.zeros_like(biases), np.zeros_like(biases)
    squared_gradients, moves, stride = 0.0, 1, np.uint64(len(lanes))
    for turn, row in enumerate(order):
        following = order[min(turn + 1, len(order) - 1)]  # the processor cannot guess a shuffled row
        for ahead in range(bounds[following], bounds[following + 1], _CACHE_LINE // values.itemsize):
            prefetch(columns, ahead)
            prefetch(values, ahead)
        start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        steps[:] = 0
        total = add_scaled(load_like(steps, 0, lanes), load_like(biases, 0, lanes), _BIAS_FEATURE)
        curvature = ridge + _BIAS_FEATURE**2
        for at in range(start, end):
            total = add_scaled(total, load_like(weights, columns[at] * stride, lanes), values[at])
            curvature += values[at] * values[at]
        store(margins, 0, total)

        moves_before = moves
        for lane in range(len(lanes)):
            sign, dual = signs[row, lane], duals[row, lane]
            gradient = sign * (margins[lane] - sign) + ridge * dual
            change = max(-gradient / curvature, -dual)
            duals[row, lane] = dual + change
            steps[lane] = sign * change
            squared_gradients += (change * curvature) ** 2
            moves += change != 0
        if moves > moves_before:
            step = load_like(steps, 0, lanes)
            store(biases, 0, add_scaled(load_like(biases, 0, lanes), step, _BIAS_FEATURE))
            for at in range(start, end):
                place = columns[at] * stride
                store(weights, place, add_scaled(load_like(weights, place, lanes), step, values[at]))
    return float(np.sqrt(squared_gradients / moves))
