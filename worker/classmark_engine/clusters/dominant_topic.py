"""What the methods that group documents by their dominant topic share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine import lookup
from classmark_engine.clusters.rule import StoredRule, as_counts
from classmark_engine.clusters.task import Task
from classmark_engine.features.fitting import fit_features
from classmark_engine.features.term_view import TermView
from classmark_engine.features.weightings import WEIGHTINGS
from classmark_engine.topics.factorization import Factors


def fit_topics(task: Task, factorize: Callable[[csr_array, int], Factors]) -> StoredRule:
    names = [*task.features, *_implied(task.features)]
    features, matrix = fit_features(task.documents, names, stop_words=task.stop_words)
    values = np.abs(csr_array(matrix).data)
    scale = 1 / float(np.median(values[values > 0])) if values.any() else 1.0  # a usual value is one use
    factors = factorize(as_counts(matrix, scale), task.count)
    owners = np.arange(len(factors["topics"]))
    return StoredRule(owners=owners, features=features.stored, factors=factors, scale=scale)


def _implied(features: Sequence[str]) -> list[str]:
    """Where the views have terms, topics are made of their counts, and never of stop words."""
    chosen = [name for name in lookup.names("features.views") if name in features] or ["words"]
    views = [lookup.find("features.views", name).View for name in chosen]
    heeded = {name for view in views if issubclass(view, TermView) for name in view.heeds}
    wanted = ["stop-words"] if WEIGHTINGS.keys() & features else ["stop-words", "counts"]
    return [name for name in wanted if name in heeded]
