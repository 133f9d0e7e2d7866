"""The default clustering: searches for the best grouping of document vectors, and the number of groups."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import Grouping, group_centres, group_means, kmeans, micro_clusters
from classmark_engine.clusters.merging import apply_merges, merge_order

_CANDIDATE_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, 60, 72, 86, 104, 125, 150)
_NEIGHBOURS = 15
_SMOOTHING_PASSES = 3
_STARTS = 3
_MICRO_CLUSTERS = 300
_ROUGH_ITERATIONS, _FINAL_ITERATIONS = 6, 30  # rounds of k-means
_FRESH_MARGIN = 1.03  # how much better a fresh grouping must score than one started from the old clusters
# A group is a new subject if its share of already clustered documents is under this times the overall share.
_NEW_THEME_SHARE = 0.2
# `natural_count` is ignored if it is under this share of the old clusters plus the new subjects.
_COLLAPSE_RATIO = 0.7


def penalized_cohesion(grouping: Grouping) -> float:
    """Score a grouping by cohesion, discounted so that doubling the count must raise it by a fifth."""
    return float(grouping.cohesion / max(len(grouping.centres), 2) ** 0.25)


class ClusterSearch:
    """Clusters vectors by k-means, after averaging each with its nearest neighbours (`smoothed`).

    K-means starts from many small clusters that are merged by Ward's method. `score_by_count` has the
    `penalized_cohesion` of each candidate number of clusters, and `natural_count` is the best number.
    """

    def __init__(self, vectors: Floats, count: int | None) -> None:
        """`count` is the number of groups that will be asked for, if that is known."""
        self.smoothed = smoothed = _smooth(vectors, min(_NEIGHBOURS, len(vectors) // (2 * (count or 5))))
        self._trees = []
        for seed in range(_STARTS):
            leaves = micro_clusters(smoothed, max(_MICRO_CLUSTERS, 2 * (count or 0)), seed, _ROUGH_ITERATIONS)
            self._trees.append((leaves, merge_order(*group_means(smoothed, leaves))))
        counts = [count for count in _CANDIDATE_COUNTS if count <= max(len(vectors) // 5, 2)]
        self.score_by_count = {
            count: penalized_cohesion(self._fresh(count, _ROUGH_ITERATIONS)) for count in counts
        }
        self.natural_count = max(counts, key=self.score_by_count.__getitem__)

    def best(self, count: int | None, previous_ids: Groups) -> Groups:
        """Return each document's group. K-means starts from the old clusters, unless a fresh start wins.

        `previous_ids` has each document's old cluster id, or `NO_GROUP`. If `count` is None, the search
        chooses the number of groups, but does not let it fall far below the old number.
        """
        fresh = self._fresh(count or self.natural_count, _FINAL_ITERATIONS)
        known = previous_ids != NO_GROUP
        if not known.any():
            return fresh.groups
        centres = group_centres(self.smoothed[known], previous_ids[known])
        counts = [count] if count else [len(centres), len(centres) + 1, self.natural_count]
        known_shares = np.bincount(fresh.groups, known) / np.bincount(fresh.groups)
        themes = len(centres) + int(np.sum(known_shares < _NEW_THEME_SHARE * known.mean()))
        if not count and self.natural_count < _COLLAPSE_RATIO * themes:
            return self._continued(centres, fresh.centres, themes).groups
        continued = max(
            (self._continued(centres, fresh.centres, count) for count in counts), key=penalized_cohesion
        )
        complete = not count or len(continued.centres) >= len(fresh.centres)
        return (
            continued
            if complete and penalized_cohesion(continued) * _FRESH_MARGIN >= penalized_cohesion(fresh)
            else fresh
        ).groups

    def _fresh(self, count: int, iterations: int) -> Grouping:
        """Run k-means from each Ward tree, cut into `count` groups, and return the best result."""
        starts = (group_centres(self.smoothed, apply_merges(*tree, count)) for tree in self._trees)
        return max((kmeans(self.smoothed, start, iterations) for start in starts), key=penalized_cohesion)

    def _continued(self, centres: Floats, spare: Floats, count: int) -> Grouping:
        """Run k-means from `centres`, after adding `spare` ones or merging some to reach `count`."""
        closeness, spare_closeness = (self.smoothed @ centres.T).max(axis=1), spare @ self.smoothed.T
        for _ in range(count - len(centres)):
            best = np.maximum(spare_closeness, closeness).sum(axis=1).argmax()
            centres, closeness = (
                np.vstack([centres, spare[best]]),
                np.maximum(spare_closeness[best], closeness),
            )
        groups = kmeans(self.smoothed, centres, 1).groups
        start = group_centres(
            self.smoothed, apply_merges(groups, merge_order(*group_means(self.smoothed, groups)), count)
        )
        return kmeans(self.smoothed, start, _ROUGH_ITERATIONS)


def _smooth(vectors: Floats, neighbours: int) -> Floats:
    """Average each vector with its nearest neighbours, itself among them, which draws themes together."""
    blocks = np.array_split(vectors, len(vectors) // 256 + 1)
    neighbours = max(neighbours, 1)
    nearest = [np.argpartition(block @ vectors.T, -neighbours)[:, -neighbours:].copy() for block in blocks]
    columns = np.concatenate(nearest, axis=None)
    bounds = np.arange(0, len(columns) + 1, neighbours)
    links = csr_array((np.ones(len(columns), np.float32), columns, bounds), shape=(len(vectors),) * 2)
    links += links.T
    for _ in range(_SMOOTHING_PASSES):
        vectors = links @ vectors / links.sum(axis=1)[:, None]
    return unit_rows(vectors - vectors.mean(axis=0))
