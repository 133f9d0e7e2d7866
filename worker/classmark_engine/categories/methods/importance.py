"""The nearest category by importance factors: each term's mean value in the documents that hold it."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.categories.named.feature_matrix import OnFeatures
from classmark_engine.categories.named.method import Lesson
from classmark_engine.contract import Arrays


def _learn(lesson: Lesson) -> Arrays:
    members = csr_array(lesson.truth.T, dtype=np.float32)
    holders = (members @ abs(lesson.rows).sign()).toarray()
    factors = (members @ lesson.rows).toarray() / holders.clip(1)
    factors *= np.sqrt(holders)  # or a term of one document counts like a term of all
    factors /= np.linalg.norm(factors, axis=1, keepdims=True).clip(1e-12)
    factors -= factors.mean(axis=0)  # a term that all categories use alike tells nothing
    return {"weights": np.ascontiguousarray(factors.T), "biases": np.zeros(len(factors), np.float32)}


METHOD = OnFeatures(_learn, ("words", "augmented"))
