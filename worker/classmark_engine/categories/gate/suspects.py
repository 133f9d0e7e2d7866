"""Finds the batches and documents whose labels are at odds with the serving version."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import Predictions, in_chunks

Predict = Callable[[Indices], Floats]
"""The serving model's probabilities, over its own categories, for some of the candidate's rows."""

_HONEST_NOISE = 0.05  # the share of wrong labels that any batch may have
_SPOILT_SHARES = (0.1, 0.3, 1.0)
_PATTERN_PRIOR = 5  # in documents
_STRONG, _WEAK = np.log(1000), np.log(3)  # evidence, as the log of a likelihood ratio
_LIKE_THE_WORST = 0.2  # of its evidence a label
_STRAY_LABELS = 4  # so few beside a bad import are more likely a person's corrections
_DOCUMENTS = 20


class Blame(NamedTuple):
    batches: list[str]
    documents: list[str]


class _Claims(NamedTuple):
    """One item for each label of each document, in common categories."""

    rows: Indices
    labels: Indices
    guesses: Indices  # the serving version's best
    lifts: Floats  # the label's probability for this document, over that for any document


def blame(pairing: Pairing, trusted: Predictions, predict: Predict) -> Blame:
    """`pairing` is with the serving version. Only what `trusted` had not been taught is suspected.

    Each batch has two explanations: its labels follow the serving version's probabilities, as even
    those of hard documents do, or some follow the pattern of mistakes among all the suspects.
    """
    candidate, taught = pairing.candidate, set(trusted.lessons())
    suspects = np.flatnonzero([lesson not in taught for lesson in candidate.lessons()])
    if not len(suspects) or not pairing.new.nnz:
        return Blame([], [])
    claims = _claims(pairing, suspects, predict)
    if not len(claims.rows):
        return Blame([], [])
    pattern = _pattern_lifts(claims, pairing.new.shape[1])
    odds = pattern / (_HONEST_NOISE + (1 - _HONEST_NOISE) * claims.lifts)
    names, batches = np.unique([candidate.batches[row] for row in claims.rows], return_inverse=True)
    guilty = _guilty(odds, batches)
    at_odds = np.flatnonzero(np.isin(batches, guilty) & (odds > 1))
    worst = at_odds[np.argsort((claims.lifts / pattern)[at_odds], kind="stable")]
    ids = dict.fromkeys(candidate.ids[row] for row in claims.rows[worst])
    return Blame(names[guilty].tolist(), list(ids)[:_DOCUMENTS])


def _claims(pairing: Pairing, suspects: Indices, predict: Predict) -> _Claims:
    """A document that the serving model learnt from is judged by its out-of-fold prediction."""
    candidate, serving = pairing.candidate, pairing.rival
    known = {key: row for row, key in enumerate(serving.keys)}
    usual = (serving.sizes @ pairing.old + 1) / (len(serving.keys) + pairing.old.shape[1])
    parts = []
    for chunk in in_chunks(len(suspects)):
        rows = suspects[chunk]
        twins = np.array([known.get(candidate.keys[row], -1) for row in rows])
        found = np.empty((len(rows), len(serving.categories)), np.float32)
        found[twins >= 0] = serving.probabilities(twins[twins >= 0])
        found[twins < 0] = predict(rows[twins < 0])
        found = found @ pairing.old
        places, labels = np.nonzero(candidate.truth[rows] @ pairing.new)
        parts.append(
            (rows[places], labels, found.argmax(axis=1)[places], found[places, labels] / usual[labels])
        )
    return _Claims(*map(np.concatenate, zip(*parts, strict=True)))


def _pattern_lifts(claims: _Claims, categories: int) -> NDArray[np.float64]:
    """How much likelier each label is among the other suspects with the same guess than among them all."""
    _, cells, in_cell = np.unique(
        claims.guesses * categories + claims.labels, return_inverse=True, return_counts=True
    )
    usual = np.bincount(claims.labels)[claims.labels] / len(claims.labels)
    peers = np.bincount(claims.guesses)[claims.guesses] - 1
    return np.asarray(((in_cell[cells] - 1) / usual + _PATTERN_PRIOR) / (peers + _PATTERN_PRIOR))


def _guilty(odds: NDArray[np.float64], batches: Indices) -> Indices:
    """The worst first. Batches too small to prove anything are blamed only if together they do."""
    by_share = np.array([np.bincount(batches, np.log(1 - share + share * odds)) for share in _SPOILT_SHARES])
    evidence = logsumexp(by_share, axis=0) - np.log(len(_SPOILT_SHARES))
    rates = evidence / np.bincount(batches)
    if evidence.max() > _STRONG + np.log(len(evidence)):
        guilty = (evidence > _WEAK) & (rates >= _LIKE_THE_WORST * rates[evidence.argmax()])
        guilty &= (evidence > _STRONG) | (np.bincount(batches) > _STRAY_LABELS)
    else:
        guilty = (evidence > _WEAK) & (by_share.sum(axis=1).max() > _STRONG)
    return np.argsort(-evidence * guilty, kind="stable")[: np.count_nonzero(guilty)]
