"""Decides which of a ranking's categories, or of their parents in a hierarchy, a document may be given."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.hierarchy import Hierarchy
from classmark_engine.categories.predictions import Candidates
from classmark_engine.categories.ranking.index import NO_ITEM
from classmark_engine.categories.ranking.ranker import Ranking
from classmark_engine.categories.ranking.stored import Items

_NEGLIGIBLE = 0.01
_ALMOST_ONE = np.float32(1 - 1e-6)


def choose(ranking: Ranking, thresholds: Floats | None) -> Flags:
    """Return a mask (documents x places) of the chosen categories.

    Without `thresholds`, each document's best is chosen. With them, each category that exceeds its own is.
    """
    if thresholds is None:
        return np.asarray((np.arange(ranking.categories.shape[1]) == 0) & (ranking.categories != NO_ITEM))
    return np.asarray(ranking.probabilities > thresholds[ranking.categories])


def by_category(categories: Items, values: Floats | Flags, width: int) -> csr_array:
    """Spread `values` (documents x places) into a sparse table of documents x `width` categories.

    `categories` has the category at each place. Zeros and empty places are left out.
    """
    kept = (values != 0) & (categories != NO_ITEM)
    bounds = np.r_[0, kept.sum(axis=1).cumsum()]
    table = csr_array((values[kept], categories[kept], bounds), shape=(len(categories), width))
    table.sort_indices()
    return table


def parent_scores(hierarchy: Hierarchy, ranking: Ranking, width: int) -> csr_array:
    """Return the probability that any category below a parent applies, as documents x nodes.

    Labels are taken to be independent. `width` is the number of categories.
    """
    categories, probabilities = ranking
    counted = probabilities.clip(max=_ALMOST_ONE) * (probabilities > _NEGLIGIBLE)
    missing = by_category(categories, np.log1p(-counted), width)
    return -hierarchy.sum_below(missing).expm1()


def list_candidates(
    ranking: Ranking,
    chosen: Flags,
    width: int,
    *,
    hierarchy: Hierarchy | None,
    min_probability: float,
    parent_threshold: float | None,
) -> Candidates:
    """Return the labels that each document may be given: categories, or in a hierarchy its nodes.

    `width` is the number of categories. `parent_threshold` is None for a single-label model, where a node's
    probability is the sum of its categories'. With several labels, a parent is given only to a document that
    is given no category.
    """
    categories, probabilities = ranking
    if hierarchy is None:
        rows, places = np.nonzero(chosen & (probabilities > min_probability))
        scores = probabilities[rows, places]
        return Candidates(rows, categories[rows, places].astype(np.int64), scores, np.zeros_like(scores))
    if parent_threshold is None:
        sums = hierarchy.sum_within(by_category(*ranking, width))
        return hierarchy.list_candidates(sums.multiply(sums > min_probability), parents_last=False)
    parents = parent_scores(hierarchy, ranking, width)
    own = hierarchy.by_node(by_category(categories, probabilities * chosen, width))
    return hierarchy.list_candidates(own + parents.multiply(parents > parent_threshold), parents_last=True)
