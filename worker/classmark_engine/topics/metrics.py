"""How good a topic is, and how far apart two are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import rel_entr

from classmark_engine.topics.model import Columns, Topic

JUDGED_WORDS = 10


def npmi(uses: csc_array, ones: Columns, others: Columns) -> Any:
    """For each pair of terms: 1 if only ever in the same documents, 0 if as by chance, -1 if never."""
    left, right = ((uses[:, terms] > 0).astype(np.float64) for terms in (ones, others))
    both = (left.T @ right).toarray() / uses.shape[0]
    chance = np.outer(left.sum(axis=0), right.sum(axis=0)) / uses.shape[0] ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(both > 0, np.log(both / chance) / (-np.log(both)).clip(1e-12), -1)


def coherence(uses: csc_array, terms: Columns) -> float:
    """The mean NPMI among the leading terms."""
    terms = terms[:JUDGED_WORDS]
    return float(npmi(uses, terms, terms)[np.triu_indices(len(terms), 1)].mean()) if len(terms) > 1 else 0.0


def diversity(topics: Sequence[Columns]) -> float:
    """The share of the leading terms that are distinct."""
    leading = np.concatenate([terms[:JUDGED_WORDS] for terms in topics])
    return len(np.unique(leading)) / len(leading)


def jensen_shannon(one: Topic, other: Topic) -> float:
    """The divergence, in bits, over the second topic's terms: 0 for the same probabilities, and 1 at most."""
    assert one.probabilities is not None and other.probabilities is not None
    by_term = dict(zip(one.terms.tolist(), one.probabilities.tolist(), strict=True))
    first = np.array([by_term[term] for term in other.terms.tolist()])
    both = np.stack([first / first.sum(), other.probabilities])
    return float(rel_entr(both, both.mean(axis=0)).sum() / np.log(4))


def rank_overlap(one: Columns, other: Columns) -> float:
    """The share of the first term, the first two, the first three... that two orders have in common."""
    return float(np.mean([np.isin(one[:depth], other[:depth]).mean() for depth in range(1, len(one) + 1)]))
