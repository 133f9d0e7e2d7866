"""NMF and LDA: both explain a matrix of counts, document by term, as mixes of a few topics."""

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

_HANDFUL = 0.005  # of the documents
_MIX_PRIOR = 0.1
_TERM_PRIOR = 0.05
_TRIAL_ROUNDS = 25  # for each start
_FINAL_ROUNDS = 50  # more, for the best one
_INFERENCE_ROUNDS = 30


class Factors(TypedDict):
    method: Literal["nmf", "lda"]
    topics: Floats  # topic by term; a row sums to 1
    rarity: Floats  # by term, as is the next; NMF multiplies a damped count by both
    damping: Floats


def fit_nmf(counts: csr_array, count: int) -> Factors:
    """There are fewer than `count` topics if the documents cannot fill that many."""
    if not counts.nnz:
        raise EngineError("No two documents have a word in common. Add more documents, or longer ones.")
    counts = counts[np.diff(counts.indptr) > 0]
    rare, damp = column_idf(counts), term_damping(counts)
    matrix = tfidf(counts, rare * damp)
    mixes, topics = _factorize(matrix, count)
    # A handful of look-alikes, such as tables or encoded files, can win a topic that a theme should have.
    leading = mixes.argmax(axis=1)
    usual = np.bincount(leading)[leading] > len(leading) * min(_HANDFUL, 0.1 / len(topics))
    if not usual.all():
        _, topics = _factorize(matrix[usual], count)
    return Factors(method="nmf", topics=normalize(topics / damp, "l1"), rarity=rare, damping=damp)


def fit_lda(counts: csr_array, count: int, *, restarts: int = 3) -> Factors:
    """Variational Bayes from several starts: NMF's topics, then random ones. The likeliest is kept."""
    factors = fit_nmf(counts, count)
    counts, first = counts.astype(np.float32), factors["topics"].T
    random = np.random.default_rng(0)
    starts = [first + 0.3 / len(first), *(random.gamma(100, size=first.shape) for _ in range(restarts - 1))]
    even = np.ones((counts.shape[0], first.shape[1]), np.float32)
    trials = (_improve(counts, even, _shares(start), _TRIAL_ROUNDS) for start in starts)
    _, mixes, uses = max(trials, key=lambda trial: trial[0])
    _, _, uses = _improve(counts, _expected(mixes.T).T, _expected(uses), _FINAL_ROUNDS)
    return {**factors, "method": "lda", "topics": _shares(uses).T}


def infer(factors: Factors, counts: csr_array) -> Floats:
    """Each document's mix of topics, whatever else is in the batch. It sums to 1, or to 0 with no term."""
    mixes = (_nmf_mixes if factors["method"] == "nmf" else _lda_mixes)(factors, counts)
    return np.asarray(mixes / mixes.sum(axis=1, keepdims=True).clip(1e-12), np.float32)


def _factorize(matrix: csr_array, count: int) -> tuple[Floats, Floats]:
    """Each document's amount of each topic, and the topics at unit length."""
    model = NMF(min(count, *matrix.shape), init="nndsvd", tol=1e-3, max_iter=60, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        mixes = model.fit_transform(matrix) * np.linalg.norm(model.components_, axis=1)
    filled = mixes.sum(axis=0) > 1e-4 * np.nansum(mixes)
    return mixes[:, filled], normalize(model.components_[filled])


def _nmf_mixes(factors: Factors, counts: csr_array) -> Any:
    """Non-negative least squares, in the few dimensions that the topics span."""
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
        uses = mixes * (_surprises(counts, mixes, topics) @ topics)
        mixes = np.exp(digamma(uses + _MIX_PRIOR))
    return uses


def _improve(counts: csr_array, mixes: Floats, topics: Floats, rounds: int) -> tuple[float, Floats, Floats]:
    """The evidence bound, and the Dirichlet parameters of each document's mix and each term's uses.

    A round updates all documents at once. scikit-learn visits them one by one in Python, which is slower.
    """
    for _ in range(rounds):
        surprises = _surprises(counts, mixes, topics)
        by_document = mixes * (surprises @ topics) + _MIX_PRIOR
        by_term = topics * (surprises.T @ mixes) + _TERM_PRIOR
        mixes, topics = _expected(by_document.T).T, _expected(by_term)
    fit = counts.data @ np.log(counts.data / _surprises(counts, mixes, topics).data, dtype=np.float64)
    bound = fit - _divergence(by_document.T, _MIX_PRIOR) - _divergence(by_term, _TERM_PRIOR)
    return bound, by_document, by_term


def _shares(columns: Any) -> Floats:
    return np.ascontiguousarray(columns / columns.sum(axis=0), np.float32)


def _expected(dirichlets: Any) -> Any:
    """The geometric mean of the distribution whose parameters are in each column."""
    return np.exp(digamma(dirichlets) - digamma(dirichlets.sum(axis=0)))


def _divergence(dirichlets: Any, prior: float) -> float:
    """Of the columns from their prior, less a constant."""
    wide = dirichlets.astype(np.float64)
    gains = (wide - prior) * np.log(_expected(wide)) - gammaln(wide)
    return float(gains.sum() + gammaln(wide.sum(axis=0)).sum())


def _surprises(counts: csr_array, mixes: Floats, topics: Floats) -> csr_array:
    """Each count, divided by what the model expects there."""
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
