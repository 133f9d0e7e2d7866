"""Validates a recipe for plain text and one for pages, and keeps the second only where it wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from classmark_engine.categories.blocks import BLOCKS, has_most
from classmark_engine.categories.calibration import calibrate, fit_curve
from classmark_engine.categories.consultation import plan_consultation
from classmark_engine.categories.learner import Learner, Recipe
from classmark_engine.categories.recipe import adapt, page_recipe, text_recipe
from classmark_engine.categories.stored import Flags, Floats, Head, Indices, Judge
from classmark_engine.categories.verdicts import Verdicts, reach_verdicts

_FEWEST_PAGES = 30
_PAGE_GAIN = 0.01  # of the log loss


@dataclass(frozen=True)
class Plan:
    """A head before its last fit."""

    recipe: Recipe
    rows: Indices  # the labelled documents that it can answer
    judge: Judge

    def fit(self, learner: Learner) -> Head:
        blocks, biases = learner.fit(self.recipe)
        return Head(fields=_fields(self.recipe), blocks=blocks, biases=biases, judge=self.judge)

    def summary(self) -> dict[str, Any]:
        consultation = self.judge["consultation"]
        encoder = consultation and {"share": consultation["share"], "below": min(consultation["below"], 1)}
        return self.recipe._asdict() | {"encoder": encoder}


def plan_heads(learner: Learner, meaning: Floats | None) -> tuple[list[Plan], Verdicts]:
    """The heads to fit, and their out-of-fold verdicts. `meaning` has the encoder's out-of-fold scores.

    The text head always stays, so that a model of pages answers bare texts as well as any.
    """
    examples = learner.examples

    def plan(recipe: Recipe, raw: Floats, rows: Indices) -> Plan:
        witnesses = np.intersect1d(rows, examples.witnesses)
        calibration = calibrate(raw, examples, witnesses)
        consultation = (
            None if meaning is None else plan_consultation(raw, meaning, calibration, examples, witnesses)
        )
        return Plan(recipe, rows, Judge(calibration=calibration, consultation=consultation))

    text = adapt(text_recipe(examples.documents), learner)
    raws = [_held_out(learner, text, examples.folds)]
    plans = [plan(text, raws[0], np.arange(examples.labelled))]
    if page := page_recipe(text, examples.documents):
        fields = _fields(page)
        rows = np.flatnonzero([has_most(one, fields) for one in examples.documents[: examples.labelled]])
        if len(witnesses := np.intersect1d(rows, examples.witnesses)) >= _FEWEST_PAGES:
            page = adapt(page, learner)
            raws.append(_held_out(learner, page, examples.folds))
            text_loss, page_loss = (fit_curve(raw, examples, witnesses)[1] for raw in raws)
            if page_loss < (1 - _PAGE_GAIN) * text_loss:
                plans.append(plan(page, raws[1], rows))
    return plans, _verdicts(plans, raws, meaning)


def judge_held_out(
    plans: Sequence[Plan], learner: Learner, meaning: Floats | None, judged: Flags
) -> Verdicts:
    """The verdicts on some rows by heads that learnt from the others."""
    raws = [_held_out(learner, plan.recipe, [judged]) for plan in plans]
    return _verdicts(plans, raws, meaning).take(np.flatnonzero(judged))


def _fields(recipe: Recipe) -> list[str]:
    return sorted({field for block in recipe.blocks if (field := BLOCKS[block].field)})


def _held_out(learner: Learner, recipe: Recipe, folds: Sequence[Flags]) -> Floats:
    return learner.examples.held_out(partial(learner.scores, recipe), folds)


def _verdicts(plans: Sequence[Plan], raws: Sequence[Floats], meaning: Floats | None) -> Verdicts:
    def consult(rows: Indices) -> Floats:
        assert meaning is not None
        return meaning[rows]

    verdicts = reach_verdicts(raws[0], plans[0].judge, consult)
    for plan, raw in zip(plans[1:], raws[1:], strict=False):
        verdicts.put(plan.rows, reach_verdicts(raw, plan.judge, consult).take(plan.rows))
    return verdicts
