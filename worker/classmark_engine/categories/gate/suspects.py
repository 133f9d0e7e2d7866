"""Finds the batches and documents whose labels are at odds with the serving version."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import logsumexp

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import VersionPredictions, in_chunks, row_maxima

Predict = Callable[[Indices], csr_array]
"""The serving model's probabilities, over its own categories, for some of the candidate's rows."""

_HONEST_NOISE = 0.05  # the share of wrong labels that any batch may have
_WRONG_SHARES = (0.1, 0.3, 1.0)
# Smoothing for `_pattern_lifts`, in documents. The last makes every ratio 1, as for shuffled labels.
_PATTERN_PRIORS = (5, 50, 500, 1e9)
_STRONG, _WEAK = np.log(1000), np.log(3)  # evidence, as the log of a likelihood ratio
_LIKE_THE_WORST = 0.2  # the share of the worst batch's evidence per label that another must reach
_STRAY_LABELS = 4  # a batch this small beside a bad import is more likely a person's corrections
_MAX_DOCUMENTS = 20

_Lifts = NDArray[np.float64]


class Suspects(NamedTuple):
    """The ids of the batches and documents that may have caused a regression, the worst first."""

    batches: list[str]
    documents: list[str]


class _GivenLabels(NamedTuple):
    """The new labels to check, in common categories, as parallel arrays with an item for each label."""

    rows: Indices
    labels: Indices
    guesses: Indices  # the serving version's likeliest category for the document
    lifts: Floats  # the serving version's probability for the label, divided by the label's base rate


def find_suspects(pairing: Pairing, trusted: VersionPredictions, predict: Predict) -> Suspects:
    """Find the batches, and documents in them, whose new labels disagree with the serving version.

    `pairing` is with the serving version. A label is new if the version `trusted` was not trained on it. For
    each batch, a likelihood ratio weighs two explanations: its labels follow the serving version's
    probabilities, as even those of hard documents do, or some follow the pattern of mistakes among all the
    new labels.
    """
    candidate, known = pairing.candidate, set(trusted.labelled_keys())
    new_rows = np.flatnonzero([labelled_key not in known for labelled_key in candidate.labelled_keys()])
    if not len(new_rows) or not pairing.new.nnz:
        return Suspects([], [])
    given = _given_labels(pairing, new_rows, predict)
    if not len(given.rows):
        return Suspects([], [])
    pattern, noise = _mistake_lifts(given, pairing)
    odds = pattern / (_HONEST_NOISE * noise + (1 - _HONEST_NOISE) * given.lifts)
    names, batches = np.unique([candidate.batches[row] for row in given.rows], return_inverse=True)
    suspected = _suspect_batches(odds, batches)
    at_odds = np.flatnonzero(np.isin(batches, suspected) & (odds > 1))
    worst = at_odds[np.argsort((given.lifts / pattern)[at_odds], kind="stable")]
    ids = dict.fromkeys(candidate.ids[row] for row in given.rows[worst])
    return Suspects(names[suspected].tolist(), list(ids)[:_MAX_DOCUMENTS])


def _given_labels(pairing: Pairing, new_rows: Indices, predict: Predict) -> _GivenLabels:
    """Score the new labels with the serving version, by its out-of-fold prediction if it knew the text."""
    candidate, serving = pairing.candidate, pairing.reference
    known = {key: row for row, key in enumerate(serving.keys)}
    usual = (serving.sizes @ pairing.old + 1) / (len(serving.keys) + pairing.old.shape[1])
    parts = [(*np.zeros((3, 0), np.int64), np.zeros(0, np.float32))]
    for chunk in in_chunks(len(new_rows)):
        rows = new_rows[chunk]
        serving_rows = np.array([known.get(candidate.keys[row], -1) for row in rows])
        seen = serving_rows >= 0
        found = vstack([serving.probabilities(serving_rows[seen]), predict(rows[~seen])], "csr")
        found = found[np.argsort(np.argsort(~seen, kind="stable"))] @ pairing.old
        truth, judged = candidate.truth[rows] @ pairing.new, np.ones(len(rows), bool)
        judged[seen] = ~_only_regrouped(pairing, rows[seen], serving_rows[seen])
        places, labels = truth.sorted_indices().nonzero()
        places, labels = places[judged[places]], labels[judged[places]]
        if len(places):
            # Correct labels miss a ranker's shortlist too, as often as its own training labels did.
            lifts = np.maximum(found[places, labels] / usual[labels], serving.unlisted_share)
            parts.append((rows[places], labels.astype(np.int64), row_maxima(found)[0][places], lifts))
    return _GivenLabels(*map(np.concatenate, zip(*parts, strict=True)))


def _only_regrouped(pairing: Pairing, rows: Indices, serving_rows: Indices) -> Flags:
    """Return which documents' labels have changed by no more than a rename, a merge or a split."""
    candidate, serving = pairing.candidate, pairing.reference
    moved = (candidate.truth[rows] @ pairing.new) != (serving.truth[serving_rows] @ pairing.old)
    pairs = zip(rows.tolist(), serving_rows.tolist(), strict=True)
    renamed = [set(candidate.labels[row]) != set(serving.labels[old]) for row, old in pairs]
    return np.asarray(np.array(renamed, bool) & (moved.sum(axis=1) == 0))


def _mistake_lifts(given: _GivenLabels, pairing: Pairing) -> tuple[_Lifts, _Lifts]:
    """Return each label's likelihood if it is a mistake in a bad batch, and if it is one in a good batch.

    Both are relative to the label's base rate. Among a ranker's many categories most pairs of guess and label
    occur once, so the smoothing that fits best is chosen. A frequent pair may then also be a true link that
    the ranker has yet to learn, so it counts as likely in a good batch too.
    """
    lifts = partial(_pattern_lifts, given, pairing.new.shape[1])
    if not pairing.reference.shortlisted:
        return lifts(_PATTERN_PRIORS[0]), np.ones(len(given.labels))
    pattern = max(map(lifts, _PATTERN_PRIORS), key=lambda found: np.log(found).sum())
    return pattern, pattern.clip(1)


def _pattern_lifts(given: _GivenLabels, categories: int, prior: float) -> _Lifts:
    """Return P(label | the serving version's guess) / P(label) for each new label.

    The first is estimated from the other new labels. `prior`, in documents, smooths the ratio towards 1.
    """
    _, cells, in_cell = np.unique(
        given.guesses * categories + given.labels, return_inverse=True, return_counts=True
    )
    usual = np.bincount(given.labels)[given.labels] / len(given.labels)
    peers = np.bincount(given.guesses)[given.guesses] - 1
    return np.asarray(((in_cell[cells] - 1) / usual + prior) / (peers + prior))


def _suspect_batches(odds: NDArray[np.float64], batches: Indices) -> Indices:
    """Return the numbers of the batches that have enough evidence against them, the worst first.

    For each label, `odds` has the likelihood ratio that it is a mistake, and `batches` its batch's number. If
    no batch has strong evidence alone, those with weak evidence are suspected only if it is strong for all
    the batches together.
    """
    by_share = np.array([np.bincount(batches, np.log(1 - share + share * odds)) for share in _WRONG_SHARES])
    evidence = logsumexp(by_share, axis=0) - np.log(len(_WRONG_SHARES))
    rates = evidence / np.bincount(batches)
    if evidence.max() > _STRONG + np.log(len(evidence)):
        suspected = (evidence > _WEAK) & (rates >= _LIKE_THE_WORST * rates[evidence.argmax()])
        suspected &= (evidence > _STRONG) | (np.bincount(batches) > _STRAY_LABELS)
    else:
        suspected = (evidence > _WEAK) & (by_share.sum(axis=1).max() > _STRONG)
    return np.argsort(-evidence * suspected, kind="stable")[: np.count_nonzero(suspected)]
