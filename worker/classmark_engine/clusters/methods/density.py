"""Density clustering, by HDBSCAN. It may find fewer clusters than the `clusters` setting asks for."""

import numpy as np
from sklearn.cluster import HDBSCAN

from classmark_engine.arrays import Floats
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import group_means
from classmark_engine.clusters.merging import apply_merges, merge_order
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask

_SAMPLE = 3000  # documents; sampled, since reducing them to micro-clusters would even out the density
_MIN_SHARE = 0.25  # HDBSCAN's first minimum cluster size, as a share of the mean size
_NEIGHBOURS = 5  # by which a document's density is estimated


def fit(task: ClusteringTask) -> StoredRule:
    """Run HDBSCAN, halving the least cluster size until there are enough clusters, and merge any excess."""
    documents = task.document_vectors()
    points = documents.search.smoothed[:_SAMPLE]
    min_size = max(int(_MIN_SHARE * len(points) / task.count), 2)
    groups = _hdbscan(points, min_size)
    while groups.max() + 1 < (task.count if task.count_is_set else 2) and min_size > 2:
        min_size = max(min_size // 2, 2)
        groups = max(groups, _hdbscan(points, min_size), key=np.max)
    dense = groups != NO_GROUP
    if not dense.any():
        groups[:] = 0
    elif task.count_is_set:
        groups[dense] = apply_merges(
            groups[dense], merge_order(*group_means(points[dense], groups[dense])), task.count
        )
    return documents.rule(points, groups)


def _hdbscan(points: Floats, min_size: int) -> Groups:
    model = HDBSCAN(min_size, min_samples=min(min_size, _NEIGHBOURS), algorithm="brute", copy=False)
    return np.asarray(model.fit_predict(points), np.intp)
