"""Chooses the documents that most deserve a person's attention."""

import itertools
from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.answers import ranked
from classmark_engine.categories.gate.predictions import Predictions, predict
from classmark_engine.categories.review.diversity import representatives
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.contract import Score
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import batches

Queue = list[tuple[int, list[Score]]]
"""Rows, the most deserving first, each with the model's best guesses."""

_POOL = 2000  # documents compared with each other at once
_LOOKS_WRONG = 20  # odds against the label
_SLIGHT = 0.005  # keeps a model with no firm opinion from giving long odds
_EXAMPLES_TO_LEARN = 5


def worth_labelling(scorer: CategoryScorer, documents: Sequence[Content], count: int) -> Queue:
    """Unsure documents that are typical of many others and unlike each other. Any prefix is a good batch."""
    doubts = np.empty(len(documents), np.float32)
    for first, batch in batches(documents):
        verdicts, _ = scorer.judge(batch)
        weakest, other = _rivalry(verdicts.chosen, verdicts.probabilities)
        doubts[first : first + len(batch)] = 1 - weakest + other
    waiting = np.argsort(-doubts, kind="stable").tolist()
    rows: list[int] = []
    while waiting and len(rows) < count:  # a second pool is needed only if the first was mostly copies
        pool, waiting = rows + waiting[:_POOL], waiting[_POOL:]
        picks = representatives([body(documents[row]) for row in pool], doubts[pool], len(rows))
        rows += [pool[pick] for pick in itertools.islice(picks, count - len(rows))]
    return _queue(rows, predict(scorer, [documents[row] for row in rows]), scorer.categories)


def likely_wrong(predictions: Predictions, count: int) -> Queue:
    """Labelled documents to which a model that had not seen them firmly gives other labels."""
    learnt = predictions.sizes >= _EXAMPLES_TO_LEARN
    objections = np.concatenate([_objection(truth, found, learnt) for truth, found in predictions.chunks()])
    rows = np.argsort(-objections, kind="stable")[: min(count, np.count_nonzero(objections > _LOOKS_WRONG))]
    return _queue(rows.tolist(), predictions.probabilities(rows), predictions.categories)


def confused(predictions: Predictions, most: int) -> dict[tuple[str, str], list[int]]:
    """Rows for each cell of the confusion matrix: hits, and each missed label with each wrongly given one."""
    names, cells = predictions.categories, dict[tuple[str, str], list[int]]()
    for row, (labels, chosen) in enumerate(
        zip(predictions.labels, predictions.validation["chosen"], strict=True)
    ):
        true, given = set(labels), {names[column] for column in chosen.nonzero()[0]}
        hits = [(label, label) for label in true & given]
        for cell in itertools.chain(hits, itertools.product(true - given, given - true)):
            if len(rows := cells.setdefault(cell, [])) < most:
                rows.append(row)
    return cells


def _rivalry(labels: Flags, probabilities: Floats) -> tuple[Floats, Floats]:
    """The probability of each row's weakest label, and of the strongest other category."""
    return np.where(labels, probabilities, 1).min(axis=1), (probabilities * ~labels).max(axis=1)


def _objection(truth: Flags, probabilities: Floats, learnt: Flags) -> Floats:
    """The odds on a wrong label or, among several, a missing one. Categories not yet `learnt` get none."""
    weakest, other = _rivalry(truth, probabilities)
    return np.asarray(other / (np.minimum(weakest, 1 - other) + _SLIGHT) * ~(truth @ ~learnt))


def _queue(rows: list[int], probabilities: Floats, names: Sequence[str]) -> Queue:
    return list(zip(rows, ranked(probabilities, names), strict=True))
