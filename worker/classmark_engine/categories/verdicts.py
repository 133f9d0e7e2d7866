"""From raw scores to probabilities, labels and doubt. Validation and serving share this arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.report import CoveragePoint
from classmark_engine.categories.stored import Calibration, Curve, Judge

NO_FIND = -1

_USUAL_SPREAD = 1 / 3  # the standard deviation of a document's raw scores


class Verdicts(NamedTuple):
    """One row a document."""

    probabilities: Floats
    chosen: Flags  # the best label or, where there may be several, those that reach their thresholds
    confidence: Floats  # the probability that they are exactly right; 0 if unfamiliar or with a rare find
    familiar: Flags  # whether the document resembles any category at all
    rare_find: Indices  # a rare category that is possible though not the best, or NO_FIND

    @property
    def eligible(self) -> Flags:
        """Whether each document may be given labels at all."""
        return np.asarray(self.familiar & (self.rare_find == NO_FIND))

    def put(self, rows: Indices, others: "Verdicts") -> None:
        for mine, theirs in zip(self._asdict().values(), others, strict=True):
            mine[rows] = theirs

    def take(self, rows: Indices | slice) -> "Verdicts":
        return Verdicts._make(column[rows] for column in self._asdict().values())


def probabilities(raw: Floats, curve: Curve, *, multi_label: bool) -> Floats:
    """A sigmoid for each label, or else a softmax that is gentler where a document's scores lie far apart.

    One slope for all is too sure of clear cases, where wrong labels still occur, and too shy of faint ones.
    """
    odds: Floats = raw * curve["slopes"]
    odds += curve["offsets"]
    if multi_label:
        # Where every score is low, the higher ones are right more often than their level alone suggests.
        odds -= (curve["damping"] * curve["slopes"][0] * np.minimum(_highest(raw), 0))[:, None]
        np.exp(np.minimum(odds, 30, out=odds), out=odds)
        odds /= 1 + odds
    else:
        odds -= _highest(odds)[:, None]
        odds *= (_spread(raw)[:, None] / _USUAL_SPREAD + 0.01) ** -curve["damping"]
        np.exp(odds, out=odds)
        odds /= np.einsum("ij->i", odds)[:, None]
    return odds


def decide(raw: Floats, calibration: Calibration) -> Verdicts:
    """Turn raw scores into probabilities at the training mix, and choose labels by them."""
    thresholds = calibration["thresholds"]
    found = probabilities(raw, calibration, multi_label=thresholds is not None)
    familiar = _highest(raw) >= calibration["floor"]
    rare_find = np.full(len(raw), NO_FIND)
    if thresholds is not None:
        chosen = found >= thresholds
        confidence = np.where(chosen, found, 1 - found).prod(axis=1)
        return Verdicts(found, chosen, confidence * familiar, familiar, rare_find)
    if rare := calibration["rare"]:
        favoured = (raw * rare["slopes"] + rare["offsets"]).argmax(axis=1)
        rare_find = np.where(rare["categories"][favoured], favoured, NO_FIND)
    return _choose_best(found, familiar, rare_find)


def shift_priors(verdicts: Verdicts, prior_ratios: Floats) -> Verdicts:
    """Move single-label verdicts from the training mix to the live mix, by Bayes' rule."""
    found = verdicts.probabilities * prior_ratios
    found /= np.einsum("ij->i", found)[:, None]
    return _choose_best(found, verdicts.familiar, verdicts.rare_find)


def _choose_best(found: Floats, familiar: Flags, rare_find: Indices) -> Verdicts:
    best = np.arange(len(found)), found.argmax(axis=1)
    chosen = np.zeros(found.shape, bool)
    chosen[best] = True
    rare_find = np.where(rare_find == best[1], NO_FIND, rare_find)
    return Verdicts(found, chosen, found[best] * (familiar & (rare_find == NO_FIND)), familiar, rare_find)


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
