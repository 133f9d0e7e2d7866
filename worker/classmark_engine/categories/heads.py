"""Validates a recipe for plain text and one for pages, and keeps the second only where it wins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.embedding.cascade import plan_consultation
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.blocks import BLOCKS, has_most
from classmark_engine.categories.linear.learner import Learner, Recipe
from classmark_engine.categories.linear.recipe import adapt, page_recipe, text_recipe
from classmark_engine.categories.stored import Head, Judge, NamedHead
from classmark_engine.categories.validation.calibration import calibrate, fit_curve
from classmark_engine.categories.validation.card import top_terms
from classmark_engine.categories.verdicts import Verdicts, reach_verdicts
from classmark_engine.contract import Arrays

_FEWEST_PAGES = 30
_PAGE_GAIN = 0.01  # of the log loss


class Fitted(NamedTuple):
    head: Head | NamedHead
    vectorizer: Arrays
    top_terms: Callable[[], list[list[str]]]
    libraries: tuple[str, ...] = ()


class Design(Protocol):
    """A way to learn a head from the examples: a recipe of the default's, or a named method."""

    def scores(self, judged: Flags) -> Floats:
        """Raw scores for the rows `judged`, by a model of the others."""

    def fit(self, judge: Judge) -> Fitted: ...

    def summary(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class _RecipeDesign:
    recipe: Recipe
    learner: Learner

    def scores(self, judged: Flags) -> Floats:
        return self.learner.scores(self.recipe, judged)

    def fit(self, judge: Judge) -> Fitted:
        blocks, biases = self.learner.fit(self.recipe)
        head = Head(fields=_fields(self.recipe), blocks=blocks, biases=biases, judge=judge)
        return Fitted(head, self.learner.vocabularies(blocks), partial(top_terms, head, self.learner))

    def summary(self) -> dict[str, Any]:
        return self.recipe._asdict()


@dataclass(frozen=True)
class Plan:
    """A head before its last fit."""

    design: Design
    rows: Indices  # the labelled documents that it can answer
    judge: Judge

    def summary(self) -> dict[str, Any]:
        consultation = self.judge["consultation"]
        encoder = consultation and {"share": consultation["share"], "below": min(consultation["below"], 1)}
        return self.design.summary() | {"encoder": encoder}


def plan_heads(learner: Learner, meaning: Floats | None, named: Design | None) -> tuple[list[Plan], Verdicts]:
    """The heads to fit, and their out-of-fold verdicts. `meaning` has the encoder's out-of-fold scores.

    The text head always stays, so that a model of pages answers bare texts as well as any.
    """
    examples = learner.examples

    def plan(design: Design, raw: Floats, rows: Indices) -> Plan:
        witnesses = np.intersect1d(rows, examples.witnesses)
        calibration = calibrate(raw, examples, witnesses)
        consultation = (
            None if meaning is None else plan_consultation(raw, meaning, calibration, examples, witnesses)
        )
        return Plan(design, rows, Judge(calibration=calibration, consultation=consultation))

    text = named or _RecipeDesign(adapt(text_recipe(examples.documents), learner), learner)
    raws = [examples.held_out(text.scores, examples.folds)]
    plans = [plan(text, raws[0], np.arange(examples.labelled))]
    if isinstance(text, _RecipeDesign) and (recipe := page_recipe(text.recipe, examples.documents)):
        fields = _fields(recipe)
        rows = np.flatnonzero([has_most(one, fields) for one in examples.documents[: examples.labelled]])
        if len(witnesses := np.intersect1d(rows, examples.witnesses)) >= _FEWEST_PAGES:
            page = _RecipeDesign(adapt(recipe, learner), learner)
            raws.append(examples.held_out(page.scores, examples.folds))
            text_loss, page_loss = (fit_curve(raw, examples, witnesses)[1] for raw in raws)
            if page_loss < (1 - _PAGE_GAIN) * text_loss:
                plans.append(plan(page, raws[1], rows))
    return plans, _verdicts(plans, raws, meaning)


def judge_held_out(
    plans: Sequence[Plan], examples: Examples, meaning: Floats | None, judged: Flags
) -> Verdicts:
    """The verdicts on some rows by heads that learnt from the others."""
    raws = [examples.held_out(plan.design.scores, [judged]) for plan in plans]
    return _verdicts(plans, raws, meaning).take(np.flatnonzero(judged))


def _fields(recipe: Recipe) -> list[str]:
    return sorted({field for block in recipe.blocks if (field := BLOCKS[block].field)})


def _verdicts(plans: Sequence[Plan], raws: Sequence[Floats], meaning: Floats | None) -> Verdicts:
    def consult(rows: Indices) -> Floats:
        assert meaning is not None
        return meaning[rows]

    verdicts = reach_verdicts(raws[0], plans[0].judge, consult)
    for plan, raw in zip(plans[1:], raws[1:], strict=False):
        verdicts.put(plan.rows, reach_verdicts(raw, plan.judge, consult).take(plan.rows))
    return verdicts
