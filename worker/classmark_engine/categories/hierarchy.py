"""Hierarchies of categories, which labels such as `Sports > Tennis` describe.

A model scores its *categories*: the most specific labels, and any parent that has documents of its own.
The *nodes* are those and all their ancestors, and an answer can be any of them. A hierarchical model has a
classifier for the categories, and one more for each of up to two levels above them.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.predictions import NONE_FLAGGED, Candidates, Predictions, choose_best
from classmark_engine.categories.stored import MORE_LIKELY_THAN_NOT, Model

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SEPARATOR = " > "

_TOP_LEVELS = 2  # each costs about as much again in training and serving, and adds false alarms to the gate
_NO_PARENT = -1
_TINY = np.float32(1e-30)


def at_level(label: str, level: int) -> str:
    """Return a label's ancestor at a level, where 1 is the top, or the label itself if it is no deeper."""
    return SEPARATOR.join(label.split(SEPARATOR)[:level])


def depth(label: str) -> int:
    """Return a label's level, where 1 is the top."""
    return len(label.split(SEPARATOR))


def ancestors(labels: Iterable[str]) -> set[str]:
    """Return every label that lies above one of `labels`."""
    return {at_level(label, level) for label in labels for level in range(1, depth(label))}


def is_within(label: str, branch: str) -> bool:
    """Return whether a label is `branch` or lies below it."""
    return label == branch or label.startswith(branch + SEPARATOR)


class Level:
    """A model's categories, grouped by their ancestors at one level."""

    def __init__(self, categories: Sequence[str], number: int) -> None:
        self.number = number
        groups = [at_level(label, number) for label in categories]
        self.names = sorted(set(groups))
        self.group_of = _positions(groups, self.names)  # by category
        self._members = _membership(np.arange(len(groups)), self.group_of)

    def sum(self, probabilities: Floats) -> Floats:
        """Add up a table of document by category into one of document by group."""
        return np.asarray(probabilities @ self._members)

    def group(self, table: "csr_array") -> "csr_array":
        """Add up a sparse table of document by category into one of document by group. Flags stay flags."""
        return table @ self._members

    def any(self, flags: Flags) -> Flags:
        """Return whether each document has a flag on any category of each group."""
        return np.asarray(flags @ self._members)


def upper_levels(categories: Sequence[str]) -> Iterator[Level]:
    """Yield the levels above the deepest one, from the top, skipping any that has only one group."""
    levels = (Level(categories, number) for number in range(1, max(map(depth, categories))))
    return (level for level in levels if len(level.names) > 1)


def top_levels(categories: Sequence[str]) -> list[Level]:
    """Return the upper levels that training, the gate and review look at, besides the categories."""
    return list(itertools.islice(upper_levels(categories), _TOP_LEVELS))


class LevelPredictions(NamedTuple):
    """The predictions of an upper level's own classifier."""

    level: Level
    predictions: Predictions

    @classmethod
    def of(cls, level: Level, predictions: Predictions, thresholds: Floats | None) -> "LevelPredictions":
        """Pair a level with its classifier's predictions. With `thresholds`, choose the labels by those."""
        if thresholds is not None:
            predictions = predictions._replace(chosen=predictions.probabilities >= thresholds)
        return cls(level, predictions)


def combine_levels(
    predictions: Predictions, upper: Sequence[LevelPredictions], sharpness: float
) -> Predictions:
    """Combine single-label predictions with those of the upper levels' classifiers.

    A category's probability becomes its parent's probability times its share among its siblings, so the sums
    at the top level equal the top level's own probabilities. The shares are in proportion to the categories'
    own probabilities, raised to the power `sharpness`.

    A category that the rare-category detector flagged stays flagged only if its parent is the likeliest one.
    If a parent is flagged as rare, its likeliest category is flagged instead.
    """
    probabilities, flagged_rare = (
        predictions.probabilities ** np.float32(sharpness),
        predictions.flagged_rare.copy(),
    )
    for level, parents in reversed(upper):
        probabilities += _TINY
        probabilities *= (parents.probabilities / level.sum(probabilities))[:, level.group_of]
        flagged_rare[level.group_of[flagged_rare] != parents.probabilities.argmax(axis=1)] = NONE_FLAGGED
        rows = np.flatnonzero(parents.flagged_rare != NONE_FLAGGED)
        in_rare_parent = level.group_of == parents.flagged_rare[rows, None]
        flagged_rare[rows] = (probabilities[rows] * in_rare_parent).argmax(axis=1)
    return choose_best(probabilities, upper[0].predictions.familiar, flagged_rare)


class Hierarchy:
    """The tree of a model's nodes."""

    def __init__(self, categories: Sequence[str]) -> None:
        self.nodes = sorted({*categories, *ancestors(categories)})
        self._node_of = _positions(categories, self.nodes)  # by category
        self._places = places = {node: place for place, node in enumerate(self.nodes)}
        parents = (places.get(at_level(node, depth(node) - 1), _NO_PARENT) for node in self.nodes)
        self._parents = np.fromiter(parents, np.int64)
        steps = [(np.arange(len(categories)), self._node_of), *self._climb(self._node_of)]
        members, nodes = map(np.concatenate, zip(*steps, strict=True))
        self._within = _membership(members, nodes)  # category by node
        self._is_category = np.isin(np.arange(len(self.nodes)), self._node_of)
        self._branches: dict[int, tuple[Indices, Indices]] = {}

    def categories_within(self, label: str) -> Flags:
        """Return which categories are `label` or lie below it."""
        if label not in self._places:
            return np.zeros(len(self._node_of), bool)
        return np.asarray(self._within[:, [self._places[label]]].toarray().ravel())

    def with_ancestors(self, flags: Flags) -> Flags:
        """Turn flags of documents x categories into documents x nodes, with the ancestors flagged too."""
        return np.asarray(flags @ self._within)

    def sum_within(self, table: "csr_array") -> "csr_array":
        """Turn a sparse table of document by category into one by node, each the sum of its categories."""
        return table @ self._within

    def sum_below(self, table: "csr_array") -> "csr_array":
        """Like `sum_within`, but fill only the columns of parents that are not categories themselves."""
        return table @ self._within_parents

    def by_node(self, table: "csr_array") -> "csr_array":
        """Turn a sparse table of documents x categories into documents x nodes, with nothing summed."""
        return table @ self._own_nodes

    @cached_property
    def _own_nodes(self) -> "csr_array":
        return _membership(np.arange(len(self._node_of)), self._node_of, self._within.shape)

    @cached_property
    def _within_parents(self) -> "csr_array":
        rows, nodes = self._within.nonzero()
        bare = ~self._is_category[nodes]
        return _membership(rows[bare], nodes[bare], self._within.shape)

    def list_candidates(self, scores: "csr_array", *, parents_last: bool) -> Candidates:
        """Return a candidate for each stored cell of a sparse table of scores (documents x nodes).

        With `parents_last`, a parent that is not a category is given only if the document gets no category.
        """
        cells = scores.tocoo()
        cells.sum_duplicates()
        return self._list(cells.row.astype(np.int64), cells.col.astype(np.int64), cells.data, parents_last)

    def candidates(
        self, predictions: Predictions, upper: Sequence[LevelPredictions], model: Model
    ) -> Candidates:
        """Return the nodes that each document may be given.

        With one label, a node's probability is the sum of its categories'. With several, the candidates are
        the chosen categories and, for a document that is given none, the parents that their levels' own
        classifiers have chosen. A few-shot model has no such classifiers, so it derives a parent's
        probability from its categories'. If the rare-category detector flagged a category, only that category
        and its ancestors may be given.
        """
        if model["multi_label"]:
            scores = self._chosen_scores(predictions, upper)
            if "prototypes" in model:
                scores = np.maximum(scores, self._likely_parents(predictions.probabilities))
        else:
            scores = np.asarray(predictions.probabilities @ self._within)
        allowed = (scores > model["min_probability"]) & predictions.familiar[:, None]
        if len(rows := np.flatnonzero(predictions.flagged_rare != NONE_FLAGGED)):
            allowed[rows] &= self._within[predictions.flagged_rare[rows]].toarray()
        rows, nodes = np.nonzero(allowed)
        return self._list(rows, nodes, scores[rows, nodes], parents_last=model["multi_label"])

    def _chosen_scores(self, predictions: Predictions, upper: Sequence[LevelPredictions]) -> Floats:
        scores = np.zeros((len(predictions.chosen), len(self.nodes)), np.float32)
        scores[:, self._node_of] = predictions.probabilities * predictions.chosen
        for level, parents in upper:
            groups, nodes = self._branches_at(level)
            chosen = parents.probabilities[:, groups] * parents.chosen[:, groups]
            scores[:, nodes] = np.maximum(scores[:, nodes], chosen)
        return scores

    def _likely_parents(self, probabilities: Floats) -> Floats:
        """Return the probability that any category below a parent applies, as documents x nodes.

        It is 0 unless it exceeds one half, and for the nodes that are categories themselves.
        """
        chances = -np.expm1(np.log1p(-probabilities.clip(max=1 - 1e-6)) @ self._within_parents)
        return np.asarray(chances * (chances > MORE_LIKELY_THAN_NOT))

    def _branches_at(self, level: Level) -> tuple[Indices, Indices]:
        """Return the level's groups that have categories below them, and the node of each."""
        if level.number not in self._branches:
            nodes = _positions(level.names, self.nodes)
            deep_enough = np.array([depth(name) == level.number for name in level.names])
            groups = np.flatnonzero(deep_enough & np.isin(nodes, self._parents))
            self._branches[level.number] = groups, nodes[groups]
        return self._branches[level.number]

    def _list(self, rows: Indices, nodes: Indices, scores: Floats, parents_last: bool) -> Candidates:
        """Build the candidates from (row, node, score) triples, which must be sorted by row and then node.

        A candidate's `best_below` is the best score among its descendants. With `parents_last`, a parent that
        is not a category also yields to the document's categories in other branches: beside specific labels,
        parents such as the facets of a tag set would only be noise.
        """
        keys, below = rows * len(self.nodes) + nodes, np.zeros(len(rows), np.float32)
        for entries, above in self._climb(nodes):
            wanted = rows[entries] * len(self.nodes) + above
            places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            listed = keys[places] == wanted
            np.maximum.at(below, places[listed], scores[entries[listed]])
        if parents_last:
            specific, best = self._is_category[nodes], np.zeros(rows.max(initial=0) + 1, np.float32)
            np.maximum.at(best, rows[specific], scores[specific])
            below = np.where(specific, below, np.maximum(below, best[rows]))
        return Candidates(rows=rows, columns=nodes, scores=scores, best_below=below)

    def _climb(self, nodes: Indices) -> Iterable[tuple[Indices, Indices]]:
        """Yield the parents of `nodes`, then their grandparents, and so on.

        Each item is the positions in `nodes` that have such an ancestor, and those ancestors.
        """
        positions = np.arange(len(nodes))
        while (has_parent := self._parents[nodes] != _NO_PARENT).any():
            positions, nodes = positions[has_parent], self._parents[nodes[has_parent]]
            yield positions, nodes


def _positions(labels: Sequence[str], names: Sequence[str]) -> Indices:
    places = dict(zip(names, itertools.count()))
    return np.fromiter((places[label] for label in labels), np.int64)


def _membership(rows: Indices, columns: Indices, shape: tuple[int, ...] | None = None) -> Any:
    """Return a sparse 0/1 matrix with the given cells set."""
    from scipy.sparse import csr_array  # imported late, since serving a flat model needs no SciPy

    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
