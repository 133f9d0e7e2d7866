"""Active learning: picks the documents that a person should label next, and the labels to check."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.answers import top_scores
from classmark_engine.categories.gate.predictions import VersionPredictions, predict_probabilities, row_maxima
from classmark_engine.categories.hierarchy import Level, top_levels
from classmark_engine.categories.review.diversity import pick_diverse
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.contract import DEFAULT_TOP, Score
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import batches

Queue = list[tuple[int, list[Score]]]
"""Row numbers in the order in which to review them, each with the model's best guesses."""

_POOL = 2000  # documents compared with each other at once
_MIN_ODDS = 20  # odds against the label
_SMOOTHING = 0.005  # so that the ratio of two tiny probabilities does not give high odds
_MIN_EXAMPLES = 5
_GUESSES_OF_MANY = 9  # guesses shown in a multi-label project with more categories; one per digit key


def pick_to_label(scorer: CategoryScorer, documents: Sequence[Content], count: int) -> Queue:
    """Pick up to `count` documents to label next, by uncertainty (the least margin) and diversity.

    The picks are typical of many other documents and unlike each other, however early a person stops in the
    queue. In a hierarchy, uncertainty is the mean over the levels, so doubt between branches counts the most.
    """
    uncertainty, levels = np.empty(len(documents), np.float32), top_levels(scorer.categories)
    for first, batch in batches(documents):
        probabilities, chosen = scorer.predict_sparse(batch)
        tables = _by_level(chosen, probabilities, levels)
        margins = [
            1 - weakest + other for weakest, other in itertools.starmap(_weakest_and_runner_up, tables)
        ]
        uncertainty[first : first + len(batch)] = np.mean(margins, axis=0)
    waiting = np.argsort(-uncertainty, kind="stable").tolist()
    rows: list[int] = []
    while waiting and len(rows) < count:  # a second pool is needed only if the first was mostly copies
        pool, waiting = rows + waiting[:_POOL], waiting[_POOL:]
        picks = pick_diverse([body(documents[row]) for row in pool], uncertainty[pool], len(rows))
        rows += [pool[pick] for pick in itertools.islice(picks, count - len(rows))]
    probabilities = predict_probabilities(scorer, [documents[row] for row in rows])
    return _queue(rows, probabilities, scorer.categories, scorer.multi_label)


def find_label_errors(predictions: VersionPredictions, count: int) -> Queue:
    """Find likely label errors: documents whose out-of-fold prediction firmly contradicts their labels.

    In a hierarchy, a contradiction at any level counts.
    """
    levels = top_levels(predictions.categories)
    sizes = [predictions.sizes, *(np.bincount(level.group_of, predictions.sizes) for level in levels)]

    def longest_odds(truth: csr_array, probabilities: csr_array) -> Floats:
        tables = zip(_by_level(truth, probabilities, levels), sizes, strict=True)
        return np.asarray(
            np.max([_odds_against_label(*table, size >= _MIN_EXAMPLES) for table, size in tables], axis=0)
        )

    odds = np.concatenate(list(itertools.starmap(longest_odds, predictions.chunks())))
    rows = np.argsort(-odds, kind="stable")[: min(count, np.count_nonzero(odds > _MIN_ODDS))]
    return _queue(
        rows.tolist(), predictions.probabilities(rows), predictions.categories, predictions.multi_label
    )


def find_confusion_examples(predictions: VersionPredictions, most: int) -> dict[tuple[str, str], list[int]]:
    """Return up to `most` example rows for each (true, predicted) cell of the card's confusion matrix."""
    names, cells = predictions.categories, dict[tuple[str, str], list[int]]()
    columns, bounds = predictions.chosen.indices.tolist(), predictions.chosen.indptr.tolist()
    for row, labels in enumerate(predictions.labels):
        true, given = set(labels), {names[column] for column in columns[bounds[row] : bounds[row + 1]]}
        hits = [(label, label) for label in true & given]
        for cell in itertools.chain(hits, itertools.product(true - given, given - true)):
            if len(rows := cells.setdefault(cell, [])) < most:
                rows.append(row)
    return cells


def _by_level(
    labels: csr_array, probabilities: csr_array, levels: Sequence[Level]
) -> list[tuple[csr_array, csr_array]]:
    """Return the labels and probabilities as they are, and then summed for each of the upper levels."""
    upper = [(level.group(labels), level.group(probabilities).minimum(1)) for level in levels]
    return [(labels, probabilities), *upper]


def _weakest_and_runner_up(labels: csr_array, probabilities: csr_array) -> tuple[Floats, Floats]:
    """Return the probability of each row's weakest label, and of the strongest other category."""
    own = probabilities * labels
    return 1 - row_maxima(labels - own)[1], row_maxima(probabilities - own)[1]


def _odds_against_label(truth: csr_array, probabilities: csr_array, well_known: Flags) -> Floats:
    """Return, for each document, the odds that one of its labels is wrong or missing.

    They are 0 if any of its labels is outside `well_known`, a mask of the categories with enough examples.
    """
    weakest, other = _weakest_and_runner_up(truth, probabilities)
    return np.asarray(other / (np.minimum(weakest, 1 - other) + _SMOOTHING) * ~(truth @ ~well_known))


def _queue(rows: list[int], probabilities: csr_array, names: Sequence[str], multi_label: bool) -> Queue:
    count = _GUESSES_OF_MANY if multi_label and len(names) > _GUESSES_OF_MANY else DEFAULT_TOP
    guesses = (top_scores(probabilities[[place]].toarray(), names, count)[0] for place in range(len(rows)))
    # A category off a ranker's shortlist is no guess.
    return [(row, [one for one in best if one["score"]]) for row, best in zip(rows, guesses, strict=True)]
