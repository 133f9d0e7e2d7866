"""Fits the `accurate` profile's cascade: which documents go on to the encoder, and its weight."""

from functools import partial

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.predictions import apply_calibration, blend
from classmark_engine.categories.stored import Calibration, Cascade
from classmark_engine.categories.validation.calibration import calibrate, fit_curve
from classmark_engine.categories.validation.metrics import right_answers

_SHARES = (0.3, 0.5, 0.7, 0.85)
_USUAL_SHARE = 0.7
_PRIOR_WEIGHT = 20
_USUAL_CUTOFF = 0.95  # the confidence below which the encoder is asked
_MIN_ROWS_FOR_CUTOFF = 1000
_TOLERATED_ACCURACY_LOSS = 0.0007  # accepted in return for not embedding the surest documents


def fit_cascade(
    raw: Floats, embedding_scores: Floats, head_calibration: Calibration, examples: Examples, rows: Indices
) -> Cascade | None:
    """Return the cascade that embeds the fewest documents while keeping the encoder's gain on `rows`.

    `raw` and `embedding_scores` are the out-of-fold raw scores of the head and of the embedding model. Return
    None if the encoder lowers the accuracy.
    """
    rows = rows[~np.isnan(embedding_scores[rows, 0])]  # the others are in languages that the encoder lacks

    def penalized_loss(share: float) -> float:
        loss = fit_curve(blend(raw, embedding_scores, share), examples, rows)[1]
        return len(rows) * loss + _PRIOR_WEIGHT * (share - _USUAL_SHARE) ** 2

    share = min(_SHARES, key=penalized_loss)
    blended = blend(raw, embedding_scores, share)
    calibration = calibrate(blended, examples, rows)
    before, after = (
        apply_calibration(raw[rows], head_calibration),
        apply_calibration(blended[rows], calibration),
    )
    right = partial(right_answers, truth=examples.truth[rows], multi_label=examples.multi_label)
    gains = right(after.chosen).astype(int) - right(before.chosen)

    below = _USUAL_CUTOFF
    if len(rows) >= _MIN_ROWS_FOR_CUTOFF:
        order = np.argsort(before.confidence, kind="stable")
        gained = np.cumsum(gains[order])
        enough = np.argmax(gained >= gained.max() - _TOLERATED_ACCURACY_LOSS * len(rows))
        below = float(before.confidence[order[enough]]) + 1e-6
    if gains[before.confidence < below].sum() < 0:
        return None
    return Cascade(below=below, share=share, calibration=calibration)
