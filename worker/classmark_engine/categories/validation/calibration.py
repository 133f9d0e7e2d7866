"""Calibration: fits, on out-of-fold raw scores, the curve that turns them into probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.predictions import apply_curve
from classmark_engine.categories.stored import (
    Calibration,
    Curve,
)
from classmark_engine.categories.validation.rare_categories import fit_rare_detector
from classmark_engine.categories.validation.thresholds import fit_label_thresholds

_USUAL_SLOPE = 6.0
_PRIOR_WEIGHT = np.array([4.0, 1.0, 4.0, 4.0])  # on the log of the slope, the intercept, tilt and damping
_BOUNDS = [(-3, 2), (-10, 10), (-3, 3), (0, 0.9)]
_REFINEMENT_PRIOR_WEIGHT = 10
_MAX_SCORES = 2_000_000  # documents times categories; enough to fit four parameters
_UNFAMILIAR_SHARE = 0.02
_TINY = 1e-7


def fit_curve(raw: Floats, examples: Examples, rows: Indices) -> tuple[Curve, float]:
    """Fit the calibration curve on `rows` by maximum likelihood, and return it with its mean log loss.

    A prior draws it towards a default curve where rows are few, and the loss includes that penalty. A
    category's offset is linear in the logarithm of its size.
    """
    rows = _subsample(rows, raw.shape[1])
    raw, truth, multi_label = raw[rows], examples.truth[rows], examples.multi_label
    sizes = np.log(examples.truth.sum(axis=0))
    rarity, count = sizes.mean() - sizes, max(len(rows), 1)

    def curve(parameters: NDArray[np.float64]) -> Curve:
        steepening, intercept, tilt, damping = parameters.tolist()
        slopes = np.full(len(rarity), _USUAL_SLOPE * np.exp(steepening), np.float32)
        return Curve(slopes=slopes, offsets=(intercept + tilt * rarity).astype(np.float32), damping=damping)

    def loss(parameters: NDArray[np.float64]) -> float:
        probabilities = apply_curve(raw, curve(parameters), multi_label=multi_label)
        likelihoods = np.abs(~truth - probabilities) if multi_label else (probabilities * truth).sum(axis=1)
        total = -np.log(likelihoods + _TINY).sum(dtype=np.float64)
        return float(total + _PRIOR_WEIGHT @ parameters**2 / 2) / count

    best = minimize(loss, np.zeros(4), bounds=_BOUNDS, options={"ftol": 1e-4, "eps": 1e-3})
    return curve(best.x), float(best.fun)


def calibrate(raw: Floats, examples: Examples, rows: Indices) -> Calibration:
    """Fit a `Calibration` on the out-of-fold raw scores of `rows`.

    Besides the curve, it has the raw score below which a document is unfamiliar, and either the labels'
    thresholds (multi-label) or any rare-category detector (single-label).
    """
    curve = fit_curve(raw, examples, rows)[0]
    if len(rows) and not examples.multi_label:
        sample = _subsample(rows, raw.shape[1])
        curve = _refine_top_label(curve, raw[sample], examples.truth[sample])
    calibration = Calibration(**curve, thresholds=None, floor=-np.inf, rare=None)
    if len(rows):  # a positive raw score is never unfamiliar, however much higher the usual ones are
        calibration["floor"] = min(0.0, float(np.quantile(raw.max(axis=1)[rows], _UNFAMILIAR_SHARE)))
    rows = _subsample(rows, raw.shape[1] // 10)
    raw, truth = raw[rows], examples.truth[rows]
    if examples.multi_label:
        calibration["thresholds"] = fit_label_thresholds(
            apply_curve(raw, calibration, multi_label=True), truth
        )
    elif len(rows):
        calibration["rare"] = fit_rare_detector(calibration, raw, truth, examples.truth.sum(axis=0))
    return calibration


def _refine_top_label(curve: Curve, raw: Floats, truth: Flags) -> Curve:
    """Adjust the temperature and damping so that the best score is the chance that the best guess is right.

    `fit_curve` fits all categories' probabilities, which rewards ruling out unlikely ones and leaves close
    calls overconfident. The order of a document's categories does not change.
    """
    best = np.arange(len(raw)), (raw * curve["slopes"] + curve["offsets"]).argmax(axis=1)
    wrong = ~truth[best]

    def adjusted(changes: NDArray[np.float64]) -> Curve:
        scale, damping = np.float32(np.exp(changes[0])), curve["damping"] + float(changes[1])
        return Curve(slopes=curve["slopes"] * scale, offsets=curve["offsets"] * scale, damping=damping)

    def loss(changes: NDArray[np.float64]) -> float:
        confidence = apply_curve(raw, adjusted(changes), multi_label=False)[best]
        total = -np.log(np.abs(wrong - confidence) + _TINY).sum(dtype=np.float64)
        return float(total + _REFINEMENT_PRIOR_WEIGHT * changes @ changes) / len(raw)

    bounds = [(-1, 1), np.subtract(_BOUNDS[-1], curve["damping"])]
    return adjusted(minimize(loss, np.zeros(2), bounds=bounds, options={"ftol": 1e-6, "eps": 1e-3}).x)


def _subsample(rows: Indices, scores_each: int) -> Indices:
    return rows[:: 1 + len(rows) * scores_each // _MAX_SCORES]
