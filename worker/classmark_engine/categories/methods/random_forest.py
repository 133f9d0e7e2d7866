"""A random forest, grown by scikit-learn and stored as arrays, with a sparse row of votes for each leaf."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack
from sklearn.tree import DecisionTreeClassifier

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import rarest_labels
from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.compiled import compiled
from classmark_engine.contract import Arrays

_TREES = 100
_LABEL_SETS = 100
_Nodes = NDArray[np.int32]


def _fit(data: TrainingData) -> Arrays:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many classes and few examples
        links, thresholds, votes = zip(*_grow(data), strict=True)
    tally = vstack(votes, format="csr", dtype=np.float32)
    return {
        "roots": np.cumsum([0, *map(len, links[:-1])], dtype=np.int32),
        "links": np.concatenate(links, dtype=np.int32),
        "thresholds": np.concatenate(thresholds, dtype=np.float32),
        "votes": [tally.data, tally.indices, tally.indptr],
        "categories": data.truth.shape[1],
    }


def _grow(data: TrainingData) -> Iterator[tuple[Any, Any, csr_array]]:
    """Yield each tree's links, thresholds and votes. A fitted tree is large, so one is held at a time."""
    by_column, labels, count = data.rows.tocsc(), _classes(data.truth), len(data.truth)
    truth, draw = csr_array(data.truth, dtype=np.float32), np.random.default_rng(0)
    for seed in range(_TREES):
        weights = np.bincount(draw.integers(count, size=count), minlength=count) * data.weights
        grower = DecisionTreeClassifier(max_features="sqrt", random_state=seed)
        tree = grower.fit(by_column, labels, weights).tree_
        members = csr_array((weights, (tree.apply(data.rows), np.arange(count))), (tree.node_count, count))
        votes = diags_array(1 / members.sum(axis=1).clip(1e-12)) @ members @ truth
        yield np.column_stack([tree.feature, tree.children_left, tree.children_right]), tree.threshold, votes


def _classes(truth: Flags) -> Indices:
    """Return one class number per document, since the trees are grown on single labels.

    Each of the commonest sets of labels is a class. A document with any other set goes by its rarest label.
    """
    _, sets, sizes = np.unique(np.packbits(truth, axis=1), axis=0, return_inverse=True, return_counts=True)
    common = np.isin(sets, np.argsort(-sizes, kind="stable")[:_LABEL_SETS])
    return np.where(common, truth.shape[1] + sets, rarest_labels(truth))


def _open(model: Arrays) -> Arrays:
    return model | {"votes": csr_array(tuple(model["votes"]), (len(model["links"]), model["categories"]))}


def _predict(model: Arrays, rows: csr_array) -> Floats:
    leaves = _find_leaves(rows.toarray(), model["roots"], model["links"], model["thresholds"])
    votes = model["votes"][leaves.ravel()].toarray().reshape(*leaves.shape, -1)
    return np.asarray(np.sqrt(votes.mean(axis=1)))


@compiled
def _find_leaves(rows: Floats, roots: _Nodes, links: _Nodes, thresholds: Floats) -> _Nodes:
    """Return the leaf that each row reaches in each tree, as rows x trees.

    A node's row of `links` has the column that it tests (negative for a leaf), then its left and right child,
    counted from the tree's root.
    """
    leaves = np.empty((len(rows), len(roots)), np.int32)
    for tree, root in enumerate(roots):
        for row in range(len(rows)):
            node = root
            while links[node, 0] >= 0:
                node = root + links[node, 1 + (rows[row, links[node, 0]] > thresholds[node])]
            leaves[row, tree] = node
    return leaves


METHOD = FeatureMethod(_fit, ("words",), predict=_predict, open=_open, max_documents=20_000, max_columns=3000)
