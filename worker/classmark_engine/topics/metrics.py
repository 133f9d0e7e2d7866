"""Topic metrics: coherence, diversity, and the distance between two topics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import rel_entr

from classmark_engine.topics.model import Columns, Topic

TOP_WORDS = 10


def npmi(counts_by_term: csc_array, ones: Columns, others: Columns) -> Any:
    """Return the normalized pointwise mutual information (NPMI) of each pair of terms.

    It is 1 if they are only ever in the same documents, 0 if they meet as by chance, and -1 if never.
    """
    left, right = ((counts_by_term[:, terms] > 0).astype(np.float64) for terms in (ones, others))
    both = (left.T @ right).toarray() / counts_by_term.shape[0]
    chance = np.outer(left.sum(axis=0), right.sum(axis=0)) / counts_by_term.shape[0] ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(both > 0, np.log(both / chance) / (-np.log(both)).clip(1e-12), -1)


def coherence(counts_by_term: csc_array, terms: Columns) -> float:
    """Return the mean NPMI among a topic's leading terms."""
    terms = terms[:TOP_WORDS]
    return (
        float(npmi(counts_by_term, terms, terms)[np.triu_indices(len(terms), 1)].mean())
        if len(terms) > 1
        else 0.0
    )


def diversity(topics: Sequence[Columns]) -> float:
    """Return the share of the topics' leading terms that are distinct."""
    leading = np.concatenate([terms[:TOP_WORDS] for terms in topics])
    return len(np.unique(leading)) / len(leading)


def jensen_shannon(one: Topic, other: Topic) -> float:
    """Return the Jensen-Shannon divergence over the second topic's terms, in bits from 0 to 1."""
    assert one.probabilities is not None and other.probabilities is not None
    by_term = dict(zip(one.terms.tolist(), one.probabilities.tolist(), strict=True))
    first = np.array([by_term[term] for term in other.terms.tolist()])
    both = np.stack([first / first.sum(), other.probabilities])
    return float(rel_entr(both, both.mean(axis=0)).sum() / np.log(4))


def rank_overlap(one: Columns, other: Columns) -> float:
    """Return the share of the top k terms that two rankings have in common, averaged over every k."""
    return float(np.mean([np.isin(one[:depth], other[:depth]).mean() for depth in range(1, len(one) + 1)]))
