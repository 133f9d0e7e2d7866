"""Looks for the best grouping of placed documents, and for the natural number of groups."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import Grouping, centres_of, fragment, kmeans, means_of
from classmark_engine.clusters.merging import cut, merges

_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, 60, 72, 86, 104, 125, 150)
_NEIGHBOURS = 15
_SMOOTHINGS = 3
_STARTS = 3
_FRAGMENTS = 300
_ROUGH, _THOROUGH = 6, 30  # rounds of k-means
_LOYALTY = 1.03  # how much better a fresh grouping must be than one that continues the last
_NEW_THEME = 0.2  # a group with so much less than its share of the earlier documents
_COLLAPSE = 0.7


def merit(grouping: Grouping) -> float:
    """Cohesion always grows with the count. Doubling the count must raise it by a fifth to pay."""
    return float(grouping.cohesion / max(len(grouping.centres), 2) ** 0.25)


class Search:
    def __init__(self, vectors: Floats, count: int | None) -> None:
        """`count` is the number of groups that will be asked for, if that is known."""
        self.smoothed = smoothed = _smooth(vectors, min(_NEIGHBOURS, len(vectors) // (2 * (count or 5))))
        self._trees = []
        for seed in range(_STARTS):
            fragments = fragment(smoothed, max(_FRAGMENTS, 2 * (count or 0)), seed, _ROUGH)
            self._trees.append((fragments, merges(*means_of(smoothed, fragments))))
        counts = [count for count in _COUNTS if count <= max(len(vectors) // 5, 2)]
        self.merits = {count: merit(self._fresh(count, _ROUGH)) for count in counts}
        self.natural_count = max(counts, key=self.merits.__getitem__)

    def best(self, count: int | None, earlier: Groups) -> Groups:
        """Keeps to the earlier groups, which some documents lack, unless others are clearly better.

        With no `count`, their number follows the documents, but they never collapse into a few.
        """
        fresh = self._fresh(count or self.natural_count, _THOROUGH)
        known = earlier != NO_GROUP
        if not known.any():
            return fresh.groups
        centres = centres_of(self.smoothed[known], earlier[known])
        counts = [count] if count else [len(centres), len(centres) + 1, self.natural_count]
        known_shares = np.bincount(fresh.groups, known) / np.bincount(fresh.groups)
        themes = len(centres) + int(np.sum(known_shares < _NEW_THEME * known.mean()))
        if not count and self.natural_count < _COLLAPSE * themes:
            return self._continued(centres, fresh.centres, themes).groups
        continued = max((self._continued(centres, fresh.centres, count) for count in counts), key=merit)
        complete = not count or len(continued.centres) >= len(fresh.centres)
        return (continued if complete and merit(continued) * _LOYALTY >= merit(fresh) else fresh).groups

    def _fresh(self, count: int, rounds: int) -> Grouping:
        starts = (centres_of(self.smoothed, cut(*tree, count)) for tree in self._trees)
        return max((kmeans(self.smoothed, start, rounds) for start in starts), key=merit)

    def _continued(self, centres: Floats, spare: Floats, count: int) -> Grouping:
        """Adds the spare centres that help the most, or merges the groups that are most alike."""
        closeness, offers = (self.smoothed @ centres.T).max(axis=1), spare @ self.smoothed.T
        for _ in range(count - len(centres)):
            best = np.maximum(offers, closeness).sum(axis=1).argmax()
            centres, closeness = np.vstack([centres, spare[best]]), np.maximum(offers[best], closeness)
        groups = kmeans(self.smoothed, centres, 1).groups
        start = centres_of(self.smoothed, cut(groups, merges(*means_of(self.smoothed, groups)), count))
        return kmeans(self.smoothed, start, _ROUGH)


def _smooth(vectors: Floats, neighbours: int) -> Floats:
    """Averages each document with its nearest, itself among them, which draws each theme together."""
    blocks = np.array_split(vectors, len(vectors) // 256 + 1)
    neighbours = max(neighbours, 1)
    nearest = [np.argpartition(block @ vectors.T, -neighbours)[:, -neighbours:].copy() for block in blocks]
    columns = np.concatenate(nearest, axis=None)
    bounds = np.arange(0, len(columns) + 1, neighbours)
    links = csr_array((np.ones(len(columns), np.float32), columns, bounds), shape=(len(vectors),) * 2)
    links += links.T
    for _ in range(_SMOOTHINGS):
        vectors = links @ vectors / links.sum(axis=1)[:, None]
    return unit_rows(vectors - vectors.mean(axis=0))
