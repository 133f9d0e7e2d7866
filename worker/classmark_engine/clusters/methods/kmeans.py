"""Spherical k-means, as when no method is named."""

import numpy as np

from classmark_engine.clusters.kmeans import centres_of
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task


def fit(task: Task) -> StoredRule:
    view = task.view()
    centres = centres_of(view.vectors, view.search.best(task.count, task.earlier))
    return view.rule(centres, np.arange(len(centres)))
