"""Spherical k-means, by the same search that a project with no `method` setting uses."""

import numpy as np

from classmark_engine.clusters.kmeans import group_centres
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask


def fit(task: ClusteringTask) -> StoredRule:
    documents = task.document_vectors()
    centres = group_centres(documents.vectors, documents.search.best(task.count, task.previous_ids))
    return documents.rule(centres, np.arange(len(centres)))
