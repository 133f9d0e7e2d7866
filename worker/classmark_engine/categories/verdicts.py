"""From raw scores to probabilities, labels and doubt. Validation and serving share this arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from classmark_engine.categories.stored import Calibration, CoveragePoint, Flags, Floats, Indices, Judge

_TAIL = 6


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


def probabilities(raw: Floats, slope: float, offsets: Floats, *, multi_label: bool) -> Floats:
    """A sigmoid for each label, or else a softmax whose odds fall by a power of the gap to the best.

    An exponential fall is too sure of clear cases, where wrong labels and odd documents still occur.
    """
    odds: Floats = raw * np.float32(slope)
    odds += offsets
    if multi_label:
        np.exp(np.minimum(odds, 30, out=odds), out=odds)
        odds /= 1 + odds
    else:
        np.subtract(odds.max(axis=1, keepdims=True) + _TAIL, odds, out=odds)
        odds **= -_TAIL
        odds /= odds.sum(axis=1, keepdims=True)
    return odds


def decide(raw: Floats, calibration: Calibration) -> Verdicts:
    thresholds = calibration["thresholds"]
    found = probabilities(
        raw, calibration["slope"], calibration["offsets"], multi_label=thresholds is not None
    )
    best = np.arange(len(found)), found.argmax(axis=1)
    chosen = np.zeros(found.shape, bool) if thresholds is None else found >= thresholds
    chosen[best] = True
    confidence = found[best] if thresholds is None else np.where(chosen, found, 1 - found).prod(axis=1)
    return Verdicts(found, chosen, confidence * (raw.max(axis=1) >= calibration["floor"]))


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
