"""A nearest-centroid classifier, in which a term weighs by its importance factor.

The factor is the term's mean value in those of a category's documents that contain it.
"""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.categories.named.feature_matrix import FeatureMethod
from classmark_engine.categories.named.method import TrainingData
from classmark_engine.contract import Arrays


def _fit(data: TrainingData) -> Arrays:
    members = csr_array(data.truth.T, dtype=np.float32)
    document_frequency = (members @ abs(data.rows).sign()).toarray()
    factors = (members @ data.rows).toarray() / document_frequency.clip(1)
    factors *= np.sqrt(document_frequency)  # or a term in one document would weigh like one in them all
    factors /= np.linalg.norm(factors, axis=1, keepdims=True).clip(1e-12)
    factors -= factors.mean(axis=0)  # a term that all categories use alike tells nothing
    return {"weights": np.ascontiguousarray(factors.T), "biases": np.zeros(len(factors), np.float32)}


METHOD = FeatureMethod(_fit, ("words", "augmented"))
