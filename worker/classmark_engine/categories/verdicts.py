"""From raw scores to probabilities, labels and doubt. Validation and serving share this arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import Calibration, CoveragePoint, Curve, Judge

_USUAL_SPREAD = 1 / 3  # the standard deviation of a document's raw scores


class Verdicts(NamedTuple):
    """One row a document."""

    probabilities: Floats
    chosen: Flags  # the labels that an answer would give
    confidence: Floats  # the probability that they are exactly right; 0 for an unfamiliar document

    def put(self, rows: Indices, others: "Verdicts") -> None:
        for mine, theirs in zip(self, others, strict=True):
            mine[rows] = theirs

    def take(self, rows: Indices | slice) -> "Verdicts":
        return Verdicts(self.probabilities[rows], self.chosen[rows], self.confidence[rows])


def probabilities(raw: Floats, curve: Curve, *, multi_label: bool) -> Floats:
    """A sigmoid for each label, or else a softmax that is gentler where a document's scores lie far apart.

    One slope for all is too sure of clear cases, where wrong labels still occur, and too shy of faint ones.
    """
    odds: Floats = raw * curve["slopes"]
    odds += curve["offsets"]
    if multi_label:
        np.exp(np.minimum(odds, 30, out=odds), out=odds)
        odds /= 1 + odds
    else:
        odds -= _highest(odds)[:, None]
        odds *= (_spread(raw)[:, None] / _USUAL_SPREAD + 0.01) ** -curve["damping"]
        np.exp(odds, out=odds)
        odds /= np.einsum("ij->i", odds)[:, None]
    return odds


def decide(raw: Floats, calibration: Calibration) -> Verdicts:
    thresholds = calibration["thresholds"]
    found = probabilities(raw, calibration, multi_label=thresholds is not None)
    best = np.arange(len(found)), found.argmax(axis=1)
    chosen = np.zeros(found.shape, bool) if thresholds is None else found >= thresholds
    chosen[best] = True
    confidence = found[best] if thresholds is None else np.where(chosen, found, 1 - found).prod(axis=1)
    sound = _highest(raw) >= calibration["floor"]
    if rare := calibration["rare"]:  # a guess that wins only by favour is not one to act on
        fair_winner = (raw * rare["slopes"] + rare["offsets"]).argmax(axis=1)
        sound &= ~rare["categories"][best[1]] | (fair_winner == best[1])
    return Verdicts(found, chosen, confidence * sound)


def blend(raw: Floats, meaning: Floats, share: float) -> Floats:
    return raw + np.float32(share) * (meaning - raw)


def reach_verdicts(raw: Floats, judge: Judge, meaning: Callable[[Indices], Floats]) -> Verdicts:
    """`meaning` gives the encoder's raw scores for some rows, and is asked only about doubtful ones."""
    verdicts = decide(raw, judge["calibration"])
    if consultation := judge["consultation"]:
        rows = np.flatnonzero(verdicts.confidence < consultation["below"])
        if len(rows):
            joined = blend(raw[rows], meaning(rows), consultation["share"])
            verdicts.put(rows, decide(joined, consultation["calibration"]))
    return verdicts


def operating_point(coverage: Sequence[CoveragePoint], precision: float) -> CoveragePoint | None:
    """The point of widest coverage that assures a precision."""
    return next((point for point in reversed(coverage) if point["assured"] >= precision), None)


def _highest(table: Floats) -> Floats:
    """Along short rows, NumPy finds the place of a maximum much faster than its value."""
    return np.asarray(table[np.arange(len(table)), table.argmax(axis=1)])


def _spread(table: Floats) -> Floats:
    """Each row's standard deviation, likewise faster than by `std`."""
    centred = table - np.einsum("ij->i", table)[:, None] / table.shape[1]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", centred, centred) / table.shape[1]))
