"""Evaluates gradient-boosted decision trees that are stored as plain arrays.

Sixteen blocks take every branch of a tree together, which is over twice as fast as each following its own.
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

_Columns = NDArray[np.uint8]
_Values = NDArray[np.float32]


class Forest(NamedTuple):
    """A binary classifier of complete trees of one depth, so node n's children are 2n + 1 and 2n + 2."""

    columns: _Columns  # the feature, by tree and inner node
    thresholds: _Values  # a greater value goes to the second child
    leaves: _Values  # log odds, by tree and leaf

    def predict(self, features: FeatureMatrix) -> Floats:
        """Return the probability of the positive class for each block."""
        return _predict(np.ascontiguousarray(features), *self)


def _evaluator(depth: int) -> Callable[..., Any]:
    """Return a function that gives the log odds of 16 blocks under a node with `depth` levels below it."""

    def leaf(batch: _Values, columns: _Columns, thresholds: _Values, leaves: _Values, node: int) -> Any:
        return broadcast(leaves[node - INNER_NODES])

    def branch(batch: _Values, columns: _Columns, thresholds: _Values, leaves: _Values, node: int) -> Any:
        first = child(batch, columns, thresholds, leaves, 2 * node + 1)
        second = child(batch, columns, thresholds, leaves, 2 * node + 2)
        return where_greater(load(batch, LANES * columns[node]), thresholds[node], second, first)

    if not depth:
        return subroutine(leaf)
    child = _evaluator(depth - 1)
    return subroutine(branch)


_evaluate = _evaluator(DEPTH)


@compiled
def _predict(features: FeatureMatrix, columns: _Columns, thresholds: _Values, leaves: _Values) -> Floats:
    count = features.shape[1]
    probabilities, log_odds = np.empty(count), np.empty(LANES, np.float32)
    batch = np.zeros((len(features) + 1) * LANES, np.float32)
    batch = batch[-(np.intp(batch.ctypes.data) // 4) % LANES :]  # so that no load straddles two cache lines
    for first in range(0, count, LANES):
        size = min(LANES, count - first)
        for feature in range(len(features)):
            if size == LANES:
                store(batch, feature * LANES, load(features, feature * count + first))
                continue
            for lane in range(size):
                batch[feature * LANES + lane] = features[feature, first + lane]
        total = broadcast(0)
        for tree in range(len(leaves)):
            total = add_scaled(total, _evaluate(batch, columns[tree], thresholds[tree], leaves[tree], 0), 1)
        store(log_odds, 0, total)
        for lane in range(size):
            probabilities[first + lane] = 1 / (1 + np.exp(-np.float64(log_odds[lane])))
    return probabilities
