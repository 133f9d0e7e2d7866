"""NMF and LDA, which both model a document-term matrix of counts as mixes of a few topics."""

import warnings
from typing import Any, Literal, TypedDict

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats
from classmark_engine.compiled import compiled
from classmark_engine.contract import EngineError
from classmark_engine.decomposition.scaling import term_damping, tfidf
from classmark_engine.text.idf import column_idf

_MIN_TOPIC_SHARE = 0.005  # NMF is refitted without the documents of a topic that dominates fewer
_MIX_PRIOR = 0.1
_TERM_PRIOR = 0.05
_TRIAL_ROUNDS = 25  # for each start
_FINAL_ROUNDS = 50  # more, for the best one
_INFERENCE_ROUNDS = 30


class Factors(TypedDict):
    """A fitted NMF or LDA model, as it is stored."""

    method: Literal["nmf", "lda"]
    topics: Floats  # topics by terms; a row sums to 1
    rarity: Floats  # each term's IDF
    damping: Floats  # each term's `term_damping`


def fit_nmf(counts: csr_array, count: int) -> Factors:
    """Fit NMF to TF-IDF weights. It gives fewer than `count` topics if some come out empty."""
    if not counts.nnz:
        raise EngineError("No two documents have a word in common. Add more documents, or longer ones.")
    counts = counts[np.diff(counts.indptr) > 0]
    idf, damping_factors = column_idf(counts), term_damping(counts)
    matrix = tfidf(counts, idf * damping_factors)
    mixes, topics = _factorize(matrix, count)
    # A few near-identical documents, such as tables or encoded files, can take up a whole topic. If so, fit
    # again without them.
    leading = mixes.argmax(axis=1)
    usual = np.bincount(leading)[leading] > len(leading) * min(_MIN_TOPIC_SHARE, 0.1 / len(topics))
    if not usual.all():
        _, topics = _factorize(matrix[usual], count)
    return Factors(
        method="nmf", topics=normalize(topics / damping_factors, "l1"), rarity=idf, damping=damping_factors
    )


def fit_lda(counts: csr_array, count: int, *, restarts: int = 3) -> Factors:
    """Fit LDA by variational Bayes, starting from NMF's topics and from random ones, and keep the best."""
    factors = fit_nmf(counts, count)
    counts, first = counts.astype(np.float32), factors["topics"].T
    random = np.random.default_rng(0)
    starts = [first + 0.3 / len(first), *(random.gamma(100, size=first.shape) for _ in range(restarts - 1))]
    even = np.ones((counts.shape[0], first.shape[1]), np.float32)
    trials = (
        _variational_updates(counts, even, _normalize_columns(start), _TRIAL_ROUNDS) for start in starts
    )
    _, mixes, topic_counts = max(trials, key=lambda trial: trial[0])
    _, _, topic_counts = _variational_updates(
        counts, _geometric_mean(mixes.T).T, _geometric_mean(topic_counts), _FINAL_ROUNDS
    )
    return {**factors, "method": "lda", "topics": _normalize_columns(topic_counts).T}


def infer_topic_mixes(factors: Factors, counts: csr_array) -> Floats:
    """Return each document's shares of the topics, which sum to 1, or to 0 if it has no known term."""
    mixes = (_nmf_mixes if factors["method"] == "nmf" else _lda_mixes)(factors, counts)
    return np.asarray(mixes / mixes.sum(axis=1, keepdims=True).clip(1e-12), np.float32)


def _factorize(matrix: csr_array, count: int) -> tuple[Floats, Floats]:
    """Return each document's amount of each topic, and the topics at unit length."""
    model = NMF(min(count, *matrix.shape), init="nndsvd", tol=1e-3, max_iter=60, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        mixes = model.fit_transform(matrix) * np.linalg.norm(model.components_, axis=1)
    filled = mixes.sum(axis=0) > 1e-4 * np.nansum(mixes)
    return mixes[:, filled], normalize(model.components_[filled])


def _nmf_mixes(factors: Factors, counts: csr_array) -> Any:
    """Solve non-negative least squares for each document, in the few dimensions that the topics span."""
    topics = normalize(factors["topics"].astype(np.float64) * factors["damping"])
    root = cholesky(topics @ topics.T + 1e-6 * np.eye(len(topics)))  # topics may repeat each other
    targets = tfidf(counts, factors["rarity"] * factors["damping"]) @ topics.T
    targets = np.einsum("dt,tu->du", targets, solve_triangular(root, np.eye(len(root))))
    for target in targets:
        target[:] = nnls(root, target, maxiter=30 * len(root))[0]
    return targets


def _lda_mixes(factors: Factors, counts: csr_array) -> Any:
    counts, topics = counts.astype(np.float32), np.ascontiguousarray(factors["topics"].T)
    mixes = np.ones((counts.shape[0], topics.shape[1]), np.float32)
    for _ in range(_INFERENCE_ROUNDS):
        topic_counts = mixes * (_count_ratios(counts, mixes, topics) @ topics)
        mixes = np.exp(digamma(topic_counts + _MIX_PRIOR))
    return topic_counts


def _variational_updates(
    counts: csr_array, mixes: Floats, topics: Floats, rounds: int
) -> tuple[float, Floats, Floats]:
    """Return the evidence lower bound and the Dirichlet parameters (documents by topics, terms by topics).

    A round updates all documents at once. scikit-learn visits them one by one in Python, which is slower.
    """
    for _ in range(rounds):
        ratios = _count_ratios(counts, mixes, topics)
        by_document = mixes * (ratios @ topics) + _MIX_PRIOR
        by_term = topics * (ratios.T @ mixes) + _TERM_PRIOR
        mixes, topics = _geometric_mean(by_document.T).T, _geometric_mean(by_term)
    fit = counts.data @ np.log(counts.data / _count_ratios(counts, mixes, topics).data, dtype=np.float64)
    bound = fit - _kl_divergence(by_document.T, _MIX_PRIOR) - _kl_divergence(by_term, _TERM_PRIOR)
    return bound, by_document, by_term


def _normalize_columns(columns: Any) -> Floats:
    return np.ascontiguousarray(columns / columns.sum(axis=0), np.float32)


def _geometric_mean(dirichlets: Any) -> Any:
    """Return `exp(E[log p])` under the Dirichlet distribution whose parameters are in each column."""
    return np.exp(digamma(dirichlets) - digamma(dirichlets.sum(axis=0)))


def _kl_divergence(dirichlets: Any, prior: float) -> float:
    """Return the KL divergence of the columns' Dirichlet distributions from their prior, less a constant."""
    wide = dirichlets.astype(np.float64)
    gains = (wide - prior) * np.log(_geometric_mean(wide)) - gammaln(wide)
    return float(gains.sum() + gammaln(wide.sum(axis=0)).sum())


def _count_ratios(counts: csr_array, mixes: Floats, topics: Floats) -> csr_array:
    """Return each count divided by the model's expected value for it."""
    ratios = counts.data.copy()
    _divide(ratios, counts.indices, counts.indptr, mixes, topics)
    return csr_array((ratios, counts.indices, counts.indptr), shape=counts.shape)


@compiled
def _divide(values: Floats, columns: Any, bounds: Any, mixes: Floats, topics: Floats) -> None:
    for row in range(len(bounds) - 1):
        for at in range(bounds[row], bounds[row + 1]):
            expected, column = np.float32(1e-30), columns[at]
            for topic in range(mixes.shape[1]):
                expected += mixes[row, topic] * topics[column, topic]
            values[at] /= expected
