"""Turns raw scores into probabilities and labels. Validation and serving share this arithmetic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import Calibration, Curve, DecisionRule

NONE_FLAGGED = -1

_USUAL_SPREAD = 1 / 3  # the standard deviation of a document's raw scores


class Predictions(NamedTuple):
    """A model's predictions for some documents, with one row for each."""

    probabilities: Floats
    chosen: Flags  # the best label or, where there may be several, those that reach their thresholds
    confidence: Floats  # the probability that `chosen` is exactly right; 0 unless the document is `eligible`
    familiar: Flags  # whether the document resembles any category at all
    flagged_rare: Indices  # a rare category that may be right although it is not the best, or NONE_FLAGGED

    @property
    def eligible(self) -> Flags:
        """Whether each document may be given labels: it is familiar, and no rare category is flagged."""
        return np.asarray(self.familiar & (self.flagged_rare == NONE_FLAGGED))

    def put(self, rows: Indices, others: "Predictions") -> None:
        """Overwrite `rows` with other predictions."""
        for mine, theirs in zip(self._asdict().values(), others, strict=True):
            mine[rows] = theirs

    def take(self, rows: Indices | slice) -> "Predictions":
        """Return the predictions for `rows`."""
        return Predictions._make(column[rows] for column in self._asdict().values())


class Candidates(NamedTuple):
    """The (document, label) pairs that may be given, depending on the threshold, as parallel arrays."""

    rows: Indices  # ascending
    columns: Indices
    scores: Floats
    best_below: Floats  # the best score among the more specific candidates that would replace this one, or 0

    @classmethod
    def of(cls, predictions: Predictions, min_probability: float) -> "Candidates":
        """Return the candidates of a model without a hierarchy."""
        likely = predictions.probabilities > min_probability
        rows, columns = np.nonzero(predictions.chosen & predictions.eligible[:, None] & likely)
        scores = predictions.probabilities[rows, columns]
        return cls(rows=rows, columns=columns, scores=scores, best_below=np.zeros_like(scores))

    def given(self, threshold: float) -> Flags:
        """Return a mask of the candidates that exceed the threshold while no more specific one does."""
        return np.asarray((self.scores > threshold) & (self.best_below <= threshold))


def apply_curve(raw: Floats, curve: Curve, *, multi_label: bool) -> Floats:
    """Turn raw scores into probabilities, by a sigmoid if multi-label and by a softmax otherwise.

    The softmax's temperature rises with the spread of a document's scores. One temperature for all would
    be too sure of clear cases, where wrong labels still occur, and not sure enough of faint ones.
    """
    odds: Floats = raw * curve["slopes"]
    odds += curve["offsets"]
    if multi_label:
        # Raise a document's scores if all are negative: its best are right more often than they suggest.
        odds -= (curve["damping"] * curve["slopes"][0] * np.minimum(_row_max(raw), 0))[:, None]
        np.exp(np.minimum(odds, 30, out=odds), out=odds)
        odds /= 1 + odds
    else:
        odds -= _row_max(odds)[:, None]
        odds *= (_row_std(raw)[:, None] / _USUAL_SPREAD + 0.01) ** -curve["damping"]
        np.exp(odds, out=odds)
        odds /= np.einsum("ij->i", odds)[:, None]
    return odds


def apply_calibration(raw: Floats, calibration: Calibration) -> Predictions:
    """Turn raw scores into probabilities, not adjusted to the live mix, and choose labels by them."""
    thresholds = calibration["thresholds"]
    probabilities = apply_curve(raw, calibration, multi_label=thresholds is not None)
    familiar = _row_max(raw) >= calibration["floor"]
    if thresholds is not None:
        return choose_by_thresholds(probabilities, familiar, thresholds)
    flagged_rare = np.full(len(raw), NONE_FLAGGED)
    if rare := calibration["rare"]:
        favoured = (raw * rare["slopes"] + rare["offsets"]).argmax(axis=1)
        flagged_rare = np.where(rare["categories"][favoured], favoured, NONE_FLAGGED)
    return choose_best(probabilities, familiar, flagged_rare)


def apply_rule(raw: Floats, rule: DecisionRule, embedding_scores: Callable[[Indices], Floats]) -> Predictions:
    """Calibrate raw scores and, if the rule has a cascade, predict the doubtful rows again with the encoder.

    `embedding_scores` gives the embedding model's raw scores for some rows, or NaN for one that the encoder
    cannot read.
    """
    predictions = apply_calibration(raw, rule["calibration"])
    if cascade := rule["consultation"]:
        rows = np.flatnonzero(predictions.confidence < cascade["below"])
        if len(rows):
            blended = blend(raw[rows], embedding_scores(rows), cascade["share"])
            read = ~np.isnan(blended[:, 0])
            predictions.put(rows[read], apply_calibration(blended[read], cascade["calibration"]))
    return predictions


def blend(raw: Floats, embedding_scores: Floats, share: float) -> Floats:
    """Return `(1 - share) * raw + share * embedding_scores`."""
    return raw + np.float32(share) * (embedding_scores - raw)


def shift_priors(predictions: Predictions, prior_ratios: Floats) -> Predictions:
    """Adjust single-label predictions to new class priors, by Bayes' rule.

    `prior_ratios` has each category's share of the live documents divided by its share in training.
    """
    probabilities = predictions.probabilities * prior_ratios
    probabilities /= np.einsum("ij->i", probabilities)[:, None]
    return choose_best(probabilities, predictions.familiar, predictions.flagged_rare)


def choose_best(probabilities: Floats, familiar: Flags, flagged_rare: Indices) -> Predictions:
    """Return single-label predictions, in which each document's likeliest category is chosen."""
    best = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    chosen = np.zeros(probabilities.shape, bool)
    chosen[best] = True
    flagged_rare = np.where(flagged_rare == best[1], NONE_FLAGGED, flagged_rare)
    confidence = probabilities[best] * (familiar & (flagged_rare == NONE_FLAGGED))
    return Predictions(probabilities, chosen, confidence, familiar=familiar, flagged_rare=flagged_rare)


def choose_by_thresholds(probabilities: Floats, familiar: Flags, thresholds: Floats) -> Predictions:
    """Return multi-label predictions, in which each category that reaches its threshold is chosen."""
    chosen = probabilities >= thresholds
    confidence = np.where(chosen, probabilities, 1 - probabilities).prod(axis=1) * familiar
    flagged_rare = np.full(len(probabilities), NONE_FLAGGED)
    return Predictions(probabilities, chosen, confidence, familiar=familiar, flagged_rare=flagged_rare)


def _row_max(table: Floats) -> Floats:
    """Return each row's maximum. Along short rows, NumPy's `argmax` is much faster than its `max`."""
    return np.asarray(table[np.arange(len(table)), table.argmax(axis=1)])


def _row_std(table: Floats) -> Floats:
    """Return each row's standard deviation, faster than `std` does along short rows."""
    centred = table - np.einsum("ij->i", table)[:, None] / table.shape[1]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", centred, centred) / table.shape[1]))
