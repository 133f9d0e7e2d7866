"""Builds the answers that the service gives from a model's predictions."""

from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.predictions import NONE_FLAGGED, Candidates, Predictions
from classmark_engine.contract import DEFAULT_TOP, Answer, Score

DECIMALS = 6


def build_answers(
    predictions: Predictions,
    sure: Flags,
    novelty: Floats,
    categories: Sequence[str],
    *,
    top: int,
    multi_label: bool,
) -> list[Answer]:
    """Build an answer for each document. Only those that are marked `sure` get labels.

    An answer lists the `top` best scores. It always includes the score of each label that it gives, and of
    any rare category that the rare-category detector flagged.
    """
    probabilities = predictions.probabilities
    scores = top_scores(probabilities, categories, top)
    labels = [[best[0]["label"]] for best in scores]
    if multi_label:
        best_chosen = predictions.chosen[np.arange(len(probabilities)), probabilities.argmax(axis=1)]
        for row in np.flatnonzero(sure & (predictions.chosen.sum(axis=1) > best_chosen)).tolist():
            chosen = np.flatnonzero(predictions.chosen[row])
            names = [categories[column] for column in chosen.tolist()]
            [given] = top_scores(probabilities[row, chosen][None], names, len(names))
            labels[row] = [score["label"] for score in given]
            scores[row] += [score for score in given if score not in scores[row]]
    for row in (predictions.flagged_rare != NONE_FLAGGED).nonzero()[0].tolist():
        rare = predictions.flagged_rare[row]
        find = Score(label=categories[rare], score=round(float(probabilities[row, rare]), DECIMALS))
        if all(score["label"] != find["label"] for score in scores[row]):
            # The rare category replaces the last score in the list, unless that is the best one.
            scores[row][max(top - 1, 1) :] = [find]
    return [
        Answer(is_sure, given if is_sure else [], best, novelty=new)
        for is_sure, given, best, new in zip(sure.tolist(), labels, scores, novelty.tolist(), strict=True)
    ]


def give_deepest_labels(
    answers: Sequence[Answer], candidates: Candidates, given: Flags, nodes: Sequence[str]
) -> None:
    """Replace the answers' labels by the `given` candidates of a hierarchy, the likeliest first."""
    labels: list[list[str]] = [[] for _ in answers]
    order = np.flatnonzero(given)[np.argsort(-candidates.scores[given], kind="stable")]
    for row, node in zip(candidates.rows[order].tolist(), candidates.columns[order].tolist(), strict=True):
        labels[row].append(nodes[node])
    for answer, deepest in zip(answers, labels, strict=True):
        answer.sure, answer.labels = bool(deepest), deepest


def add_reasons(answers: Sequence[Answer], familiar: Flags, flagged_rare: Indices, passing: Flags) -> None:
    """Set the `reason` of each unsure answer.

    `passing` (documents x labels) marks the labels that would be given if no precision had been asked for.
    """
    for row, answer in enumerate(answers):
        if answer.sure:
            continue
        if not familiar[row]:
            answer.reason = "unfamiliar"
        elif flagged_rare[row] != NONE_FLAGGED:
            answer.reason = "rare_category"
        else:
            answer.reason = "precision" if passing[row].any() else "low_score"


def add_ids(answers: Sequence[Answer], ids: Mapping[str, str]) -> None:
    """Give each score its category's id, if that has one."""
    for answer in answers:
        for score in answer.scores or ():
            if score["label"] in ids:
                score["id"] = ids[score["label"]]


def top_scores(probabilities: Floats, names: Sequence[str], count: int = DEFAULT_TOP) -> list[list[Score]]:
    """Return each row's best `count` scores, the highest first, without sorting the rest."""
    remaining, rows = probabilities.copy(), np.arange(len(probabilities))
    count = min(count, len(names))
    ranks: Indices = np.empty((len(rows), count), np.int64)
    for place in range(count):
        ranks[:, place] = best = remaining.argmax(axis=1)
        remaining[rows, best] = -1
    values = probabilities[rows[:, None], ranks].astype(np.float64).round(DECIMALS)
    flat: list[Score] = [
        {"label": names[rank], "score": value}
        for rank, value in zip(ranks.ravel().tolist(), values.ravel().tolist(), strict=True)
    ]
    return [flat[first : first + count] for first in range(0, len(flat), count)]
