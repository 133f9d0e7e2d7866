"""Evaluates gradient-boosted decision trees that are stored as plain arrays.

Every node of a tree is evaluated for a batch of blocks at once, with SIMD instructions. That is three times
as fast as following each block's own path down the tree.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import (
    LANES,
    add_scaled,
    broadcast,
    compiled,
    load,
    store,
    subroutine,
    where_greater,
)
from classmark_engine.extraction.arrays import FeatureMatrix, Floats

DEPTH = 6
INNER_NODES = 2**DEPTH - 1
_BATCH = 2 * LANES  # blocks; two SIMD registers, so that each node is read once for both

_Columns = NDArray[np.uint8]
_Values = NDArray[np.float32]


class Forest(NamedTuple):
    """A binary classifier of complete trees of one depth, so node n's children are 2n + 1 and 2n + 2."""

    columns: _Columns  # the feature that each inner node tests (trees by inner nodes)
    thresholds: _Values  # a greater value goes to the second child
    leaves: _Values  # log odds (trees by leaves)

    def predict(self, features: FeatureMatrix) -> Floats:
        """Return the probability of the positive class for each block."""
        return _predict(np.ascontiguousarray(features), *self)


def _evaluator(depth: int) -> Callable[..., Any]:
    """Build the function that evaluates a subtree with `depth` levels of splits for a batch of blocks.

    That function takes the subtree's root as `node`. It returns the log odds of the leaf that each block
    reaches, as two SIMD registers, one for each half of the batch. There is a function for each depth, so
    that the compiler can inline the whole tree.
    """

    def leaf(batch: _Values, columns: _Columns, thresholds: _Values, leaves: _Values, node: int) -> Any:
        value = broadcast(leaves[node - INNER_NODES])
        return value, value

    def branch(batch: _Values, columns: _Columns, thresholds: _Values, leaves: _Values, node: int) -> Any:
        first = child(batch, columns, thresholds, leaves, 2 * node + 1)
        second = child(batch, columns, thresholds, leaves, 2 * node + 2)
        at, threshold = _BATCH * columns[node], thresholds[node]
        return (
            where_greater(load(batch, at), threshold, second[0], first[0]),
            where_greater(load(batch, at + LANES), threshold, second[1], first[1]),
        )

    if not depth:
        return subroutine(leaf)
    child = _evaluator(depth - 1)
    return subroutine(branch)


_evaluate = _evaluator(DEPTH)


@compiled
def _predict(features: FeatureMatrix, columns: _Columns, thresholds: _Values, leaves: _Values) -> Floats:
    count = features.shape[1]
    probabilities, log_odds = np.empty(count), np.empty(_BATCH, np.float32)
    batch = np.zeros((len(features) + 1) * _BATCH, np.float32)
    batch = batch[-(np.intp(batch.ctypes.data) // 4) % LANES :]  # so that no load straddles two cache lines
    for first in range(0, count, _BATCH):
        size = min(_BATCH, count - first)
        whole = size - size % LANES
        for feature in range(len(features)):
            for lane in range(0, whole, LANES):
                store(batch, feature * _BATCH + lane, load(features, feature * count + first + lane))
            for lane in range(whole, size):
                batch[feature * _BATCH + lane] = features[feature, first + lane]
        low = high = broadcast(0)
        for tree in range(len(leaves)):
            found = _evaluate(batch, columns[tree], thresholds[tree], leaves[tree], 0)
            low, high = add_scaled(low, found[0], 1), add_scaled(high, found[1], 1)
        store(log_odds, 0, low)
        store(log_odds, LANES, high)
        for lane in range(size):
            probabilities[first + lane] = 1 / (1 + np.exp(-np.float64(log_odds[lane])))
    return probabilities
