"""Verdicts as the answers that the service gives."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.verdicts import Verdicts
from classmark_engine.contract import Answer, Score

_SCORES_SHOWN = 3
_DECIMALS = 6


def answers(verdicts: Verdicts, sure: Flags, novelty: Floats, categories: Sequence[str]) -> list[Answer]:
    """Each has the best few scores, and that of every label chosen."""
    found = verdicts.probabilities
    scores = ranked(found, categories)
    labels = [[best[0]["label"]] for best in scores]
    for row in np.flatnonzero(verdicts.chosen.sum(axis=1) > 1).tolist():
        chosen = np.flatnonzero(verdicts.chosen[row])
        names = [categories[column] for column in chosen.tolist()]
        [given] = ranked(found[row, chosen][None], names, len(names))
        labels[row] = [score["label"] for score in given]
        scores[row] += [score for score in given if score not in scores[row]]
    return [
        Answer(is_sure, given if is_sure else [], best, novelty=new)
        for is_sure, given, best, new in zip(sure.tolist(), labels, scores, novelty.tolist(), strict=True)
    ]


def ranked(probabilities: Floats, names: Sequence[str], count: int = _SCORES_SHOWN) -> list[list[Score]]:
    """Each row's best scores, without sorting the rest."""
    remaining, rows = probabilities.copy(), np.arange(len(probabilities))
    count = min(count, len(names))
    ranks: Indices = np.empty((len(rows), count), np.int64)
    for place in range(count):
        ranks[:, place] = best = remaining.argmax(axis=1)
        remaining[rows, best] = -1
    values = probabilities[rows[:, None], ranks].astype(np.float64).round(_DECIMALS)
    flat: list[Score] = [
        {"label": names[rank], "score": value}
        for rank, value in zip(ranks.ravel().tolist(), values.ravel().tolist(), strict=True)
    ]
    return [flat[first : first + count] for first in range(0, len(flat), count)]
