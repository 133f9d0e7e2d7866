"""What the methods that group documents by their dominant topic share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine import lookup
from classmark_engine.clusters.named.rule import Counting, StoredRule, as_counts
from classmark_engine.clusters.named.task import Task
from classmark_engine.decomposition.factorization import Factors
from classmark_engine.features.term_view import TermView
from classmark_engine.features.weightings import WEIGHTINGS


def fit_topics(task: Task, factorize: Callable[[csr_array, int], Factors]) -> StoredRule:
    features, columns, matrix = task.read([*task.features, *_implied(task.features)])
    one_use = min(float(np.median(np.abs(matrix.data[matrix.data != 0]))), 1)
    counting = Counting(scale=1 / one_use, signed=np.unique(matrix.indices[matrix.data < 0]).astype(np.intp))
    factors = factorize(as_counts(matrix, counting), task.count)
    owners = np.arange(len(factors["topics"]))
    return StoredRule(
        owners=owners, factors=factors, features=features.stored, columns=columns, counting=counting
    )


def _implied(features: Sequence[str]) -> list[str]:
    """Where the views have terms, topics are made of their counts, and never of stop words."""
    chosen = [name for name in lookup.names("features.views") if name in features] or ["words"]
    views = [lookup.find("features.views", name).View for name in chosen]
    heeded = {name for view in views if issubclass(view, TermView) for name in view.heeds}
    wanted = ["stop-words"] if WEIGHTINGS.keys() & features else ["stop-words", "counts"]
    return [name for name in wanted if name in heeded]
