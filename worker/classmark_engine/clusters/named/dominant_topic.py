"""Clustering by topic model: each document joins the cluster of its dominant NMF or LDA topic."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine import lookup
from classmark_engine.clusters.named.rule import CountScaling, StoredRule, as_counts
from classmark_engine.clusters.named.task import ClusteringTask
from classmark_engine.decomposition.factorization import Factors
from classmark_engine.features.term_view import TermView
from classmark_engine.features.weightings import WEIGHTINGS


def fit_topics(task: ClusteringTask, factorize: Callable[[csr_array, int], Factors]) -> StoredRule:
    """Fit one topic for each cluster with `factorize`, and return the rule that assigns documents."""
    features, columns, matrix = task.feature_matrix([*task.features, *_implied_options(task.features)])
    one_use = min(float(np.median(np.abs(matrix.data[matrix.data != 0]))), 1)
    counting = CountScaling(
        scale=1 / one_use, signed=np.unique(matrix.indices[matrix.data < 0]).astype(np.intp)
    )
    factors = factorize(as_counts(matrix, counting), task.count)
    owners = np.arange(len(factors["topics"]))
    return StoredRule(
        owners=owners, factors=factors, features=features.stored, columns=columns, counting=counting
    )


def _implied_options(features: Sequence[str]) -> list[str]:
    """Return the feature options to add for a topic model, `stop-words` and `counts`, if a view takes them.

    `counts` is not added if `features` already names a weighting.
    """
    chosen = [name for name in lookup.names("features.views") if name in features] or ["words"]
    views = [lookup.find("features.views", name).View for name in chosen]
    supported = {name for view in views if issubclass(view, TermView) for name in view.supported_options}
    wanted = ["stop-words"] if WEIGHTINGS.keys() & features else ["stop-words", "counts"]
    return [name for name in wanted if name in supported]
