"""Chooses the documents that most deserve a person's attention."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.stored import Floats
from classmark_engine.contract import Score
from classmark_engine.page import Content
from classmark_engine.tokenizer import batches

_SCORES_SHOWN = 3


def worth_labelling(
    scorer: CategoryScorer, documents: Sequence[Content], count: int
) -> list[tuple[int, list[Score]]]:
    if not documents:
        return []
    found = np.concatenate([scorer.judge(batch)[0].probabilities for _, batch in batches(documents)])
    rows = np.argsort(found.max(axis=1), kind="stable")[:count]
    return [(row, _scores(found[row], scorer.categories)) for row in rows.tolist()]


def likely_wrong(predictions: Predictions, count: int) -> list[tuple[int, list[Score]]]:
    found, truth = predictions.probabilities(slice(None)), predictions.truth
    doubt = np.where(truth, 0, found).max(axis=1) - np.where(truth, found, 1).min(axis=1)
    rows = np.argsort(-doubt, kind="stable")[: min(count, np.count_nonzero(doubt > 0.5))]
    return [(row, _scores(found[row], predictions.categories)) for row in rows.tolist()]


def confused(predictions: Predictions, most: int) -> dict[tuple[str, str], list[int]]:
    names, cells = predictions.categories, dict[tuple[str, str], list[int]]()
    for row, best in enumerate(predictions.probabilities(slice(None)).argmax(axis=1).tolist()):
        for label in predictions.labels[row]:
            if len(rows := cells.setdefault((label, names[best]), [])) < most:
                rows.append(row)
    return cells


def _scores(probabilities: Floats, names: Sequence[str]) -> list[Score]:
    best = np.argsort(-probabilities, kind="stable")[:_SCORES_SHOWN]
    return [Score(label=names[column], score=round(float(probabilities[column]), 6)) for column in best]
