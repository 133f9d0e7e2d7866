"""Learns from held-out raw scores how to read them as probabilities and labels."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.stored import (
    MAX_MARGIN,
    MORE_LIKELY_THAN_NOT,
    Calibration,
    Curve,
    RareDetector,
)
from classmark_engine.categories.validation.metrics import safely_over_half
from classmark_engine.categories.verdicts import probabilities

_USUAL_SLOPE = 6.0
_PRIOR_WEIGHT = np.array([4.0, 1.0, 4.0, 4.0])  # on the log of the slope, the intercept, tilt and damping
_BOUNDS = [(-3, 2), (-10, 10), (-3, 3), (0, 0.9)]
_REFINEMENT_PRIOR_WEIGHT = 10
_MAX_SCORES = 2_000_000  # more would not move four parameters
_UNFAMILIAR_SHARE = 0.02
_RARE_FROM = 10  # times smaller than the typical document's category; ten times that is fully rare
_FALSE_ALARMS = 0.02  # the share of right answers that rare categories may take, between them
_RECALL_A_FALSE_ALARM = 5  # in points of each: a lift must find at least so much
_LEAST_SPREAD = 0.01
# In order of preference, where they do equally well.
_THRESHOLDS = np.array([0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.6, 0.7, 0.8, 0.9], np.float32)
_NEVER = 2.0  # a threshold that no probability reaches
_PRECISION_PRIOR_WEIGHT = 2  # in given labels
_COMMON_THRESHOLD_WEIGHT = 20  # in examples: a rarer category leans on what suits the others
_TINY = 1e-7


def fit_curve(raw: Floats, examples: Examples, rows: Indices) -> tuple[Curve, float]:
    """The likeliest curve on `rows`, drawn towards the usual one where they are few, and its log loss."""
    rows = _thin(rows, raw.shape[1])
    raw, truth, multi_label = raw[rows], examples.truth[rows], examples.multi_label
    sizes = np.log(examples.truth.sum(axis=0))
    rarity, count = sizes.mean() - sizes, max(len(rows), 1)

    def curve(parameters: NDArray[np.float64]) -> Curve:
        steepening, intercept, tilt, damping = parameters.tolist()
        slopes = np.full(len(rarity), _USUAL_SLOPE * np.exp(steepening), np.float32)
        return Curve(slopes=slopes, offsets=(intercept + tilt * rarity).astype(np.float32), damping=damping)

    def loss(parameters: NDArray[np.float64]) -> float:
        found = probabilities(raw, curve(parameters), multi_label=multi_label)
        likelihoods = np.abs(~truth - found) if multi_label else (found * truth).sum(axis=1)
        total = -np.log(likelihoods + _TINY).sum(dtype=np.float64)
        return float(total + _PRIOR_WEIGHT @ parameters**2 / 2) / count

    best = minimize(loss, np.zeros(4), bounds=_BOUNDS, options={"ftol": 1e-4, "eps": 1e-3})
    return curve(best.x), float(best.fun)


def calibrate(raw: Floats, examples: Examples, rows: Indices) -> Calibration:
    """Fit the whole calibration on `rows`: the curve, the floor, and the thresholds or the rare detector."""
    curve = fit_curve(raw, examples, rows)[0]
    if len(rows) and not examples.multi_label:
        sample = _thin(rows, raw.shape[1])
        curve = _refine_top_label(curve, raw[sample], examples.truth[sample])
    calibration = Calibration(**curve, thresholds=None, floor=-np.inf, rare=None)
    if len(rows):  # a positive score is the model's own yes, however much higher the usual ones are
        calibration["floor"] = min(0.0, float(np.quantile(raw.max(axis=1)[rows], _UNFAMILIAR_SHARE)))
    rows = _thin(rows, raw.shape[1] // 10)
    raw, truth = raw[rows], examples.truth[rows]
    if examples.multi_label:
        calibration["thresholds"] = _thresholds(probabilities(raw, calibration, multi_label=True), truth)
    elif len(rows):
        calibration["rare"] = _fit_rare_detector(calibration, raw, truth, examples.truth.sum(axis=0))
    return calibration


def min_probability(confidence: Floats) -> float:
    """The probability that a single label must exceed to be given, from the held-out confidences.

    It is one half, plus the error that calibration may have there, given how many answers lie near it.
    """
    near = int(np.count_nonzero(np.abs(confidence - MORE_LIKELY_THAN_NOT) < MAX_MARGIN))
    return round(float(safely_over_half(near)), 3)


def _refine_top_label(curve: Curve, raw: Floats, truth: Flags) -> Curve:
    """Adjust the temperature and damping so that the best score is the chance that the best guess is right.

    The likelihood of all categories rewards ruling out the hopeless ones, which leaves close calls too sure.
    The order of a document's categories does not change.
    """
    best = np.arange(len(raw)), (raw * curve["slopes"] + curve["offsets"]).argmax(axis=1)
    wrong = ~truth[best]

    def adjusted(changes: NDArray[np.float64]) -> Curve:
        scale, damping = np.float32(np.exp(changes[0])), curve["damping"] + float(changes[1])
        return Curve(slopes=curve["slopes"] * scale, offsets=curve["offsets"] * scale, damping=damping)

    def loss(changes: NDArray[np.float64]) -> float:
        confidence = probabilities(raw, adjusted(changes), multi_label=False)[best]
        total = -np.log(np.abs(wrong - confidence) + _TINY).sum(dtype=np.float64)
        return float(total + _REFINEMENT_PRIOR_WEIGHT * changes @ changes) / len(raw)

    bounds = [(-1, 1), np.subtract(_BOUNDS[-1], curve["damping"])]
    return adjusted(minimize(loss, np.zeros(2), bounds=bounds, options={"ftol": 1e-6, "eps": 1e-3}).x)


def _thin(rows: Indices, scores_each: int) -> Indices:
    return rows[:: 1 + len(rows) * scores_each // _MAX_SCORES]


def _thresholds(found: Floats, truth: Flags) -> Floats:
    """Choose each category's threshold for the best F1, among those at which most of its labels are right."""
    support = truth.sum(axis=0)
    given = np.array([(found >= threshold).sum(axis=0) for threshold in _THRESHOLDS])
    hits = np.array([((found >= threshold) & truth).sum(axis=0) for threshold in _THRESHOLDS])
    f1 = 2 * hits / np.maximum(given + support, 1)
    merit = f1 * support + _COMMON_THRESHOLD_WEIGHT * f1.mean(axis=1, keepdims=True)

    # A category that gave few labels is taken to be like the average one, and with no evidence at all
    # only a threshold of one half or more passes.
    expected = (1 + _THRESHOLDS) / 2 * (_THRESHOLDS >= MORE_LIKELY_THAN_NOT)
    usual = ((hits / np.maximum(given, 1)).sum(axis=1) + expected) / ((given > 0).sum(axis=1) + 1)
    precision = (hits + _PRECISION_PRIOR_WEIGHT * usual[:, None]) / (given + _PRECISION_PRIOR_WEIGHT)
    allowed = precision > safely_over_half(given)
    best = _THRESHOLDS[np.where(allowed, merit, -1).argmax(axis=0)]
    return np.where(allowed.any(axis=0), best, _NEVER).astype(np.float32)


def _fit_rare_detector(curve: Curve, raw: Floats, truth: Flags, sizes: Indices) -> RareDetector | None:
    """Steepen and lift a copy of the curve for rare categories, whose raw scores are low and vary little.

    A few examples say little about recall, so the others' many set the limit, in false alarms.
    """
    scarcity = np.average(sizes, weights=sizes) / sizes
    rarity = np.log10(scarcity / _RARE_FROM).clip(0, 1)
    rare, slopes, offsets = rarity > 0, curve["slopes"].copy(), curve["offsets"].copy()
    hits = truth[np.arange(len(raw)), (raw * slopes + offsets).argmax(axis=1)]
    at_stake = hits & ~truth[:, rare].any(axis=1)
    if not (rare.any() and at_stake.any()):
        return None
    spreads = np.ma.masked_array(raw, truth).std(axis=0).filled(0).clip(_LEAST_SPREAD)
    slopes *= (np.average(spreads, weights=sizes) / spreads) ** (rarity / 2)
    odds = raw * slopes + offsets
    rival = odds[:, ~rare].max(axis=1)
    for category in np.flatnonzero(rare):
        gaps = rival - odds[:, category]
        false_alarms = np.linspace(0, _FALSE_ALARMS * rarity[category] / max(rarity.sum(), 1), 11)
        candidates = np.quantile(gaps[at_stake], false_alarms)
        own = gaps[truth[:, category]]
        blur = gaps[at_stake].std() / np.sqrt(max(len(own), 1)) + _TINY  # few examples are weak evidence
        recall = expit((candidates[:, None] - own) / blur).sum(axis=1) / max(len(own), 1)
        offsets[category] += candidates[np.argmax(recall - _RECALL_A_FALSE_ALARM * false_alarms)]
    return RareDetector(slopes=slopes, offsets=offsets, categories=rare)
