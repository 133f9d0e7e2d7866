"""Chooses a model's heads by cross-validation: one for plain text, and one for pages if it does better."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.embedding.cascade import fit_cascade
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.learner import Learner
from classmark_engine.categories.linear.blocks import has_most_fields
from classmark_engine.categories.linear.hyperparameters import add_page_blocks, initial_hyperparameters, tune
from classmark_engine.categories.linear.learner import LinearLearner
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.predictions import Predictions, apply_rule
from classmark_engine.categories.stored import DecisionRule
from classmark_engine.categories.validation.calibration import calibrate, fit_curve
from classmark_engine.contract import TrainingConfig

_MIN_PAGES = 30
_MIN_PAGE_GAIN = 0.01  # of the log loss


@dataclass(frozen=True)
class ValidatedHead:
    """A head that has been cross-validated and calibrated, and awaits its final fit."""

    learner: Learner
    rows: Indices  # the labelled documents that it can answer
    rule: DecisionRule

    def summary(self) -> dict[str, Any]:
        """Return the head's hyperparameters and its use of the encoder, as the model's card shows them."""
        cascade = self.rule["consultation"]
        encoder = cascade and {"share": cascade["share"], "below": min(cascade["below"], 1)}
        return self.learner.summary() | {"encoder": encoder}


def select_heads(
    matrices: TermMatrices, config: TrainingConfig, embedding_scores: Floats | None
) -> tuple[list[ValidatedHead], Predictions]:
    """Return the heads to fit, and their out-of-fold predictions.

    `embedding_scores` are the embedding model's out-of-fold raw scores, if the profile has one.
    The text head always stays, so that a model of pages answers bare texts as well as any.
    """
    examples = matrices.examples

    def validate(learner: Learner, raw: Floats, rows: Indices) -> ValidatedHead:
        calibration_rows = np.intersect1d(rows, examples.calibration_rows)
        calibration = calibrate(raw, examples, calibration_rows)
        cascade = None
        if embedding_scores is not None:
            cascade = fit_cascade(raw, embedding_scores, calibration, examples, calibration_rows)
        return ValidatedHead(learner, rows, DecisionRule(calibration=calibration, consultation=cascade))

    text = _text_learner(matrices, config)
    raws = [examples.cross_validate(text.held_out_scores, examples.folds)]
    heads = [validate(text, raws[0], np.arange(examples.labelled))]
    if isinstance(text, LinearLearner) and (
        start := add_page_blocks(text.hyperparameters, examples.documents)
    ):
        pages = [has_most_fields(one, start.fields) for one in examples.documents[: examples.labelled]]
        rows = np.flatnonzero(pages)
        if len(compared := np.intersect1d(rows, examples.calibration_rows)) >= _MIN_PAGES:
            page = tune(LinearLearner(matrices, start))
            raws.append(examples.cross_validate(page.held_out_scores, examples.folds))
            text_loss, page_loss = (fit_curve(raw, examples, compared)[1] for raw in raws)
            if page_loss < (1 - _MIN_PAGE_GAIN) * text_loss:
                heads.append(validate(page, raws[1], rows))
    return heads, _predict(heads, raws, embedding_scores)


def predict_held_out(
    heads: Sequence[ValidatedHead], examples: Examples, embedding_scores: Floats | None, test_rows: Flags
) -> Predictions:
    """Return the predictions for `test_rows`, from the same heads fitted on all other rows."""
    raws = [examples.cross_validate(head.learner.held_out_scores, [test_rows]) for head in heads]
    return _predict(heads, raws, embedding_scores).take(np.flatnonzero(test_rows))


def _text_learner(matrices: TermMatrices, config: TrainingConfig) -> Learner:
    if config.method or config.features:
        # Imported late, so that the default model loads none of the named features.
        from classmark_engine.categories.named.learner import MethodLearner

        return MethodLearner(matrices, config)
    return tune(LinearLearner(matrices, initial_hyperparameters(matrices.examples.documents)))


def _predict(
    heads: Sequence[ValidatedHead], raws: Sequence[Floats], embedding_scores: Floats | None
) -> Predictions:
    """Predict each labelled document with the last head that can answer it."""

    def embedding_rows(rows: Indices) -> Floats:
        assert embedding_scores is not None
        return embedding_scores[rows]

    predictions = apply_rule(raws[0], heads[0].rule, embedding_rows)
    for head, raw in zip(heads[1:], raws[1:], strict=False):
        predictions.put(head.rows, apply_rule(raw, head.rule, embedding_rows).take(head.rows))
    return predictions
