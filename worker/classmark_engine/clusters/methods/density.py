"""Dense regions, by HDBSCAN. A count that was asked for is a ceiling: no cluster is made up to reach it."""

import numpy as np
from sklearn.cluster import HDBSCAN

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import means_of
from classmark_engine.clusters.merging import cut, merges
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task

_SAMPLE = 3000  # micro-clusters would even out the density
_LEAST_SHARE = 0.25  # of the mean size of a cluster
_NEIGHBOURS = 5  # by which a document's density is judged


def fit(task: Task) -> StoredRule:
    view = task.view()
    points = view.search.smoothed[:_SAMPLE]
    least = max(int(_LEAST_SHARE * len(points) / task.count), 2)
    groups = _regions(points, least)
    while groups.max() + 1 < (task.count if task.count_is_set else 2) and least > 2:
        least = max(least // 2, 2)
        groups = max(groups, _regions(points, least), key=np.max)
    dense = groups != NO_GROUP
    if not dense.any():
        groups[:] = 0
    elif task.count_is_set:
        groups[dense] = cut(groups[dense], merges(*means_of(points[dense], groups[dense])), task.count)
    return view.rule(points, groups)


def _regions(points: Floats, least: int) -> Groups:
    model = HDBSCAN(least, min_samples=min(least, _NEIGHBOURS), algorithm="brute", copy=False)
    return np.asarray(model.fit_predict(points), np.intp)
