"""Learns when the `accurate` profile should ask the sentence encoder, and how far to trust it."""

from functools import partial

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.stored import Calibration, Consultation
from classmark_engine.categories.validation.calibration import calibrate, fit_curve
from classmark_engine.categories.validation.metrics import right_answers
from classmark_engine.categories.verdicts import blend, decide

_SHARES = (0.3, 0.5, 0.7, 0.85)
_USUAL_SHARE = 0.7
_PRIOR_WEIGHT = 20
_USUAL_GATE = 0.95
_FEWEST_FOR_GATE = 1000
_ACCURACY_GIVEN_UP = 0.0007  # for not embedding the surest documents
_SKETCH_SLOPE = 30.0


def plan_consultation(
    raw: Floats, meaning: Floats, alone: Calibration, examples: Examples, rows: Indices
) -> Consultation | None:
    """Consult the encoder on as few documents as keep its gain; on none if it loses on `rows`."""
    if examples.sketchy:  # so few examples share hardly a word with a new document
        calibration = calibrate(meaning, examples, rows[:0])
        calibration["slopes"][:], calibration["floor"] = _SKETCH_SLOPE, -1.0
        return Consultation(below=np.inf, share=1.0, calibration=calibration)

    def implausibility(share: float) -> float:
        loss = fit_curve(blend(raw, meaning, share), examples, rows)[1]
        return len(rows) * loss + _PRIOR_WEIGHT * (share - _USUAL_SHARE) ** 2

    share = min(_SHARES, key=implausibility)
    joined = blend(raw, meaning, share)
    calibration = calibrate(joined, examples, rows)
    before, after = decide(raw[rows], alone), decide(joined[rows], calibration)
    right = partial(right_answers, truth=examples.truth[rows], multi_label=examples.multi_label)
    gains = right(after.chosen).astype(int) - right(before.chosen)

    below = _USUAL_GATE
    if len(rows) >= _FEWEST_FOR_GATE:
        order = np.argsort(before.confidence, kind="stable")
        gained = np.cumsum(gains[order])
        enough = np.argmax(gained >= gained.max() - _ACCURACY_GIVEN_UP * len(rows))
        below = float(before.confidence[order[enough]]) + 1e-6
    if gains[before.confidence < below].sum() < 0:
        return None
    return Consultation(below=below, share=share, calibration=calibration)
