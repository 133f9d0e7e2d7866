"""Learns from held-out raw scores how to read them as probabilities and labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from classmark_engine.categories.examples import Examples
from classmark_engine.categories.measures import f1_scores, right_answers
from classmark_engine.categories.stored import Calibration, Flags, Floats, Indices
from classmark_engine.categories.verdicts import decide, probabilities

_USUAL_SLOPE = 6.0
_PRIOR_WEIGHT = np.array([4.0, 1.0, 4.0])  # on the log of the slope, the intercept, and the tilt
_BOUNDS = [(-3, 2), (-10, 10), (-3, 3)]
_MAX_SCORES = 2_000_000  # more would not move three parameters
_UNFAMILIAR_SHARE = 0.02
_RARE_BOOSTS = (0, 0.25, 0.5, 0.75, 1)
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
    rarity, count = _rarity(examples), max(len(rows), 1)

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
        calibration = _favour_rare(calibration, raw, truth, _rarity(examples))
    return calibration


def _thin(rows: Indices, scores_each: int) -> Indices:
    return rows[:: 1 + len(rows) * scores_each // _MAX_SCORES]


def _rarity(examples: Examples) -> Floats:
    logs = np.log(examples.truth.sum(axis=0), dtype=np.float32)
    return np.asarray(logs.mean() - logs)


def _thresholds(found: Floats, truth: Flags) -> Floats:
    f1 = np.array([f1_scores(found >= threshold, truth) for threshold in _THRESHOLDS])
    common = _COMMON_THRESHOLD_WEIGHT * f1.mean(axis=1, keepdims=True)
    return np.asarray(_THRESHOLDS[(f1 * truth.sum(axis=0) + common).argmax(axis=0)])


def _favour_rare(calibration: Calibration, raw: Floats, truth: Flags, rarity: Floats) -> Calibration:
    """Raise the odds of rare categories for as long as macro F1 gains more than accuracy loses."""

    def merit(candidate: Calibration) -> float:
        chosen = decide(raw, candidate).chosen
        return float(f1_scores(chosen, truth).mean() + right_answers(chosen, truth, False).mean())

    candidates: list[Calibration] = [
        calibration | {"offsets": calibration["offsets"] + boost * rarity} for boost in _RARE_BOOSTS
    ]
    return max(candidates, key=merit)
