"""Evaluates gradient-boosted decision trees that are stored as plain arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import FeatureMatrix, Floats


class Forest(NamedTuple):
    """A binary classifier of complete trees of one depth, so node n's children are 2n + 1 and 2n + 2."""

    columns: NDArray[np.uint8]  # by tree and inner node
    thresholds: NDArray[np.float32]  # a greater value goes to the second child
    leaves: NDArray[np.float32]  # log odds, by tree and leaf

    def predict(self, rows: FeatureMatrix) -> Floats:
        """Return the probability of the positive class for each row."""
        return _predict(rows, *self)


@compiled
def _predict(
    rows: FeatureMatrix,
    columns: NDArray[np.uint8],
    thresholds: NDArray[np.float32],
    leaves: NDArray[np.float32],
) -> Floats:
    trees, inner = columns.shape
    probabilities = np.empty(len(rows))
    nodes = np.empty(trees, dtype=np.uint32)
    for row in range(len(rows)):
        nodes[:] = 0
        # All trees descend a level at a time, so that no step has to wait for the one before.
        for _ in range(int(np.log2(inner + 1))):
            for tree in range(trees):
                node = nodes[tree]
                nodes[tree] = 2 * node + 1 + (rows[row, columns[tree, node]] > thresholds[tree, node])
        log_odds = 0.0
        for tree in range(trees):
            log_odds += leaves[tree, nodes[tree] - inner]
        probabilities[row] = 1 / (1 + np.exp(-log_odds))
    return probabilities
