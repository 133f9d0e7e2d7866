"""Hierarchies of categories, which labels such as `Sports > Tennis` describe.

A model scores its *categories*: the most specific labels, and any parent that has documents of its own.
The *nodes* are those and all their ancestors, and an answer can be any of them. A hierarchical model has a
classifier for the categories, and one more for each of up to two levels above them.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.predictions import NO_FIND, Candidates, Predictions, choose_best
from classmark_engine.categories.stored import Model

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

    def any(self, flags: Flags) -> Flags:
        """Return whether each document has a flag on any category of each group."""
        return np.asarray(flags @ self._members)


def upper_levels(categories: Sequence[str]) -> Iterator[Level]:
    """Yield the levels above the deepest one, from the top, but for those with nothing to tell apart."""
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
        """Pair a level with its classifier's predictions, choosing by the level's own thresholds."""
        if thresholds is not None:
            predictions = predictions._replace(chosen=predictions.probabilities >= thresholds)
        return cls(level, predictions)


def combine_levels(
    predictions: Predictions, upper: Sequence[LevelPredictions], sharpness: float
) -> Predictions:
    """Make each single-label probability that of its parent, times the category's share within that parent.

    The sums at the top level are then exactly the probabilities of a classifier of that level alone.
    The shares follow the categories' own probabilities, raised to the power `sharpness`.
    A possible find of a rare category stands only under the likeliest parent, or under a rare one.
    """
    probabilities, rare_find = (
        predictions.probabilities ** np.float32(sharpness),
        predictions.rare_find.copy(),
    )
    for level, parents in reversed(upper):
        probabilities += _TINY
        probabilities *= (parents.probabilities / level.sum(probabilities))[:, level.group_of]
        rare_find[level.group_of[rare_find] != parents.probabilities.argmax(axis=1)] = NO_FIND
        rows = np.flatnonzero(parents.rare_find != NO_FIND)
        in_rare_parent = level.group_of == parents.rare_find[rows, None]
        rare_find[rows] = (probabilities[rows] * in_rare_parent).argmax(axis=1)
    return choose_best(probabilities, upper[0].predictions.familiar, rare_find)


class Hierarchy:
    """The tree of a model's nodes."""

    def __init__(self, categories: Sequence[str]) -> None:
        self.nodes = sorted({*categories, *ancestors(categories)})
        self._node_of = _positions(categories, self.nodes)  # by category
        self._places = places = {node: place for place, node in enumerate(self.nodes)}
        parents = (places.get(at_level(node, depth(node) - 1), _NO_PARENT) for node in self.nodes)
        self._parents = np.fromiter(parents, np.int64)
        steps = [(np.arange(len(categories)), self._node_of), *self._climb(self._node_of)]
        self._within = _membership(*map(np.concatenate, zip(*steps, strict=True)))  # category by node
        self._branches: dict[int, tuple[Indices, Indices]] = {}

    def categories_within(self, label: str) -> Flags:
        """Return which categories are `label` or lie below it."""
        if label not in self._places:
            return np.zeros(len(self._node_of), bool)
        return np.asarray(self._within[:, [self._places[label]]].toarray().ravel())

    def with_ancestors(self, flags: Flags) -> Flags:
        """Turn a table of document by category into one by node, in which a flag holds for its ancestors."""
        return np.asarray(flags @ self._within)

    def candidates(
        self, predictions: Predictions, upper: Sequence[LevelPredictions], model: Model
    ) -> Candidates:
        """Return the nodes that each document may be given.

        With one label, a node's probability is the sum of its categories'. With several, the candidates are
        the chosen categories and, for a document that is given none, the parents that their levels' own
        classifiers have chosen.
        Where a rare category is possible, only a node that would be right for it too may be given.
        """
        if model["multi_label"]:
            scores = self._chosen_scores(predictions, upper)
        else:
            scores = np.asarray(predictions.probabilities @ self._within)
        allowed = (scores > model["min_probability"]) & predictions.familiar[:, None]
        if len(rows := np.flatnonzero(predictions.rare_find != NO_FIND)):
            allowed[rows] &= self._within[predictions.rare_find[rows]].toarray()
        listed = self._list(scores, allowed)
        if not model["multi_label"]:
            return listed
        # Beside specific labels, bare parents such as the facets of a tag set would only be noise.
        best = np.where(allowed, scores, 0)[:, self._node_of].max(axis=1)
        rivals = np.where(np.isin(listed.columns, self._node_of), 0, best[listed.rows])
        return listed._replace(best_below=np.maximum(listed.best_below, rivals))

    def _chosen_scores(self, predictions: Predictions, upper: Sequence[LevelPredictions]) -> Floats:
        scores = np.zeros((len(predictions.chosen), len(self.nodes)), np.float32)
        scores[:, self._node_of] = predictions.probabilities * predictions.chosen
        for level, parents in upper:
            groups, nodes = self._branches_at(level)
            chosen = parents.probabilities[:, groups] * parents.chosen[:, groups]
            scores[:, nodes] = np.maximum(scores[:, nodes], chosen)
        return scores

    def _branches_at(self, level: Level) -> tuple[Indices, Indices]:
        """Return the level's groups that have categories below them, and the node of each."""
        if level.number not in self._branches:
            nodes = _positions(level.names, self.nodes)
            deep_enough = np.array([depth(name) == level.number for name in level.names])
            groups = np.flatnonzero(deep_enough & np.isin(nodes, self._parents))
            self._branches[level.number] = groups, nodes[groups]
        return self._branches[level.number]

    def _list(self, scores: Floats, allowed: Flags) -> Candidates:
        """List the allowed cells of a table of document by node, each with the best score below it."""
        rows, nodes = np.nonzero(allowed)
        own, below = scores[rows, nodes], np.zeros(len(rows), np.float32)
        keys = rows * len(self.nodes) + nodes  # ascending
        for entries, above in self._climb(nodes):
            listed = allowed[rows[entries], above]
            entries, above = entries[listed], above[listed]
            np.maximum.at(below, keys.searchsorted(rows[entries] * len(self.nodes) + above), own[entries])
        return Candidates(rows=rows, columns=nodes, scores=own, best_below=below)

    def _climb(self, nodes: Indices) -> Iterable[tuple[Indices, Indices]]:
        """Yield, one step up at a time, the positions in `nodes` that have an ancestor there, and which."""
        positions = np.arange(len(nodes))
        while (has_parent := self._parents[nodes] != _NO_PARENT).any():
            positions, nodes = positions[has_parent], self._parents[nodes[has_parent]]
            yield positions, nodes


def _positions(labels: Sequence[str], names: Sequence[str]) -> Indices:
    places = dict(zip(names, itertools.count()))
    return np.fromiter((places[label] for label in labels), np.int64)


def _membership(rows: Indices, columns: Indices) -> Any:
    """Return a sparse 0/1 matrix with the given cells set."""
    from scipy.sparse import csr_array  # imported late, since serving a flat model needs no SciPy

    return csr_array((np.ones(len(rows), bool), (rows, columns)))
