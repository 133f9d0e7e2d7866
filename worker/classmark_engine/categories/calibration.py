"""Learns from held-out raw scores how to read them as probabilities and labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from classmark_engine.categories.examples import Examples
from classmark_engine.categories.measures import f1_scores
from classmark_engine.categories.stored import Calibration, Flags, Floats, Indices
from classmark_engine.categories.verdicts import decide, probabilities

_USUAL_SLOPE = 6.0
_PRIOR_WEIGHT = np.array([4.0, 1.0, 4.0])  # on the log of the slope, the intercept, and the tilt
_BOUNDS = [(-3, 2), (-10, 10), (-3, 3)]
_MAX_SCORES = 2_000_000  # more would not move three parameters
_UNFAMILIAR_SHARE = 0.02
_RARE_BOOSTS = np.array([0, 0.5, 1, 1.25, 1.5, 2], np.float32)
_VERY_RARE = 40  # times smaller than the mean category
_ACCURACY_FOR_RARE = 0.015
_THRESHOLDS = np.array([0.5, 0.4, 0.3, 0.22, 0.15, 0.1], np.float32)
_COMMON_THRESHOLD_WEIGHT = 20  # in examples: a rarer category leans on what suits the others
_TINY = 1e-7


class Curve(NamedTuple):
    slope: float
    offsets: Floats
    loss: float  # mean log loss


def fit_curve(raw: Floats, examples: Examples, rows: Indices) -> Curve:
    """Maximum likelihood on `rows`, drawn towards the usual curve where they are few."""
    rows = _thin(rows, raw.shape[1])
    raw, truth, multi_label = raw[rows], examples.truth[rows], examples.multi_label
    sizes = np.log(examples.truth.sum(axis=0))
    rarity, count = sizes.mean() - sizes, max(len(rows), 1)

    def curve(parameters: NDArray[np.float64]) -> tuple[float, Floats]:
        steepening, intercept, tilt = parameters
        return float(_USUAL_SLOPE * np.exp(steepening)), (intercept + tilt * rarity).astype(np.float32)

    def loss(parameters: NDArray[np.float64]) -> float:
        found = probabilities(raw, *curve(parameters), multi_label=multi_label)
        likelihoods = np.abs(~truth - found) if multi_label else (found * truth).sum(axis=1)
        total = -np.log(likelihoods + _TINY).sum(dtype=np.float64)
        return float(total + _PRIOR_WEIGHT @ parameters**2 / 2) / count

    best = minimize(loss, np.zeros(3), bounds=_BOUNDS, options={"ftol": 1e-4, "eps": 1e-3})
    return Curve(*curve(best.x), float(best.fun))


def calibrate(raw: Floats, examples: Examples, rows: Indices) -> Calibration:
    slope, offsets, _ = fit_curve(raw, examples, rows)
    calibration = Calibration(slope=slope, offsets=offsets, thresholds=None, floor=-np.inf)
    if len(rows):  # a positive score is the model's own yes, however much higher the usual ones are
        calibration["floor"] = min(0.0, float(np.quantile(raw.max(axis=1)[rows], _UNFAMILIAR_SHARE)))
    rows = _thin(rows, raw.shape[1] // 10)
    raw, truth = raw[rows], examples.truth[rows]
    if examples.multi_label:
        calibration["thresholds"] = _thresholds(probabilities(raw, slope, offsets, multi_label=True), truth)
    elif len(rows):
        calibration = _favour_rare(calibration, raw, truth)
    return calibration


def _thin(rows: Indices, scores_each: int) -> Indices:
    return rows[:: 1 + len(rows) * scores_each // _MAX_SCORES]


def _thresholds(found: Floats, truth: Flags) -> Floats:
    f1 = np.array([f1_scores(found >= threshold, truth) for threshold in _THRESHOLDS])
    common = _COMMON_THRESHOLD_WEIGHT * f1.mean(axis=1, keepdims=True)
    return np.asarray(_THRESHOLDS[(f1 * truth.sum(axis=0) + common).argmax(axis=0)])


def _favour_rare(calibration: Calibration, raw: Floats, truth: Flags) -> Calibration:
    """Raise the odds of rare categories as far as finds more of them, at a small cost in accuracy.

    A right answer is worth 1 in a common category, and in a very rare one as much as evens out the sizes.
    """
    support = np.maximum(truth.sum(axis=0), 1)
    scarcity = support.mean() / support
    worth = 1 + scarcity**2 / (scarcity + _VERY_RARE)
    candidates: list[Calibration] = [
        calibration | {"offsets": calibration["offsets"] + boost * np.log(worth, dtype=np.float32)}
        for boost in _RARE_BOOSTS
    ]
    hits = np.array([(decide(raw, candidate).chosen & truth).sum(axis=0) for candidate in candidates])
    affordable = hits.sum(axis=1) >= hits.sum(axis=1).max() - _ACCURACY_FOR_RARE * len(truth)
    # Theory asks for a boost of 1, and a handful of rare examples cannot show that less is better.
    ranking = np.lexsort((hits @ worth, _RARE_BOOSTS.clip(max=1), affordable))
    return candidates[int(ranking[-1])]
