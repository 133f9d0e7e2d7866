"""The figures that describe a category model, from its out-of-fold verdicts."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.blocks import BLOCKS, Reading
from classmark_engine.categories.linear.learner import Learner, weight_table
from classmark_engine.categories.report import CategoryFigures, CategoryReport, ConfusionCell
from classmark_engine.categories.stored import Head
from classmark_engine.categories.validation.metrics import f1_scores, reliability, right_answers
from classmark_engine.categories.verdicts import Verdicts
from classmark_engine.text.tokenizer import batches

MIN_EVALUATED = 20
"""With fewer labelled documents that validation could get right, a card gives no accuracy."""

_TERMS = 10
_COMMON_WORDS = 2000


def describe(
    categories: Sequence[str], verdicts: Verdicts, examples: Examples, terms: Sequence[list[str]]
) -> tuple[dict[str, float], CategoryReport]:
    """Return the headline metrics and the measured part of the report.

    A handful of documents measure nothing, so then there are no metrics and no rates in the report.
    """
    chosen, truth = verdicts.chosen, examples.truth[: examples.labelled]
    learnable = examples.truth.sum(axis=0) > 1  # a category's only example is always missed when held out
    measured = np.count_nonzero(truth @ learnable) >= MIN_EVALUATED
    right = right_answers(chosen, truth, examples.multi_label)
    hits, given, support = (chosen & truth).sum(axis=0), chosen.sum(axis=0), truth.sum(axis=0)
    f1 = f1_scores(chosen, truth)
    best = np.arange(len(truth)), verdicts.probabilities.argmax(axis=1)
    bins = reliability(verdicts.probabilities[best], truth[best]) if measured else []
    report = CategoryReport(
        categories=[
            CategoryFigures(
                label=label,
                support=int(support[index]),
                precision=float(hits[index] / max(given[index], 1)) if measured else None,
                recall=float(hits[index] / max(support[index], 1)) if measured else None,
                f1=float(f1[index]) if measured else None,
                terms=terms[index],
            )
            for index, label in enumerate(categories)
        ],
        confusion=_confusion(categories, chosen, truth),
        calibration=bins,
        coverage=[],
        live_mix=None,
        recipe={},
    )
    if not measured:
        return {}, report
    gaps = sum(group["count"] * abs(group["confidence"] - group["accuracy"]) for group in bins)
    metrics = {
        "accuracy": float(right.mean()),
        "macro_f1": float(f1[support > 0].mean()),
        "calibration_error": gaps / len(truth),
    }
    if examples.multi_label:
        metrics["micro_f1"] = float(2 * hits.sum() / (given.sum() + support.sum()))
    return metrics, report


def top_terms(head: Head, learner: Learner) -> list[list[str]]:
    """Each category's heaviest words and pairs of words."""
    found: list[list[tuple[int, str]]] = [[] for _ in head["biases"]]
    for block in head["blocks"].keys() & {"words", "pairs", "lead_pairs"}:
        table = weight_table(head["blocks"][block])
        # As lists, since a slice would keep each category's whole ranking in memory.
        heaviest = [np.argsort(weights, kind="stable")[-_TERMS:].tolist() for weights in table.T]
        spellings = _spellings(block, np.unique(heaviest).tolist(), learner)
        for terms, weights, columns in zip(found, table.T, heaviest, strict=True):
            terms += [(-int(weights[column]), spellings[column]) for column in columns if weights[column] > 0]
    return [list(dict.fromkeys(term for _, term in sorted(terms)))[:_TERMS] for terms in found]


def strongest_words(scores: Callable[[list[str]], Floats], learner: Learner) -> list[list[str]]:
    """For a model of any kind: the common words that, on their own, most favour each category."""
    columns = range(1, min(learner.matrix("words").vocabulary.width, _COMMON_WORDS))
    words = list(_spellings("words", list(columns), learner).values())
    raw = scores(["", *words])
    gains = raw[1:] - raw[0]
    return [
        [words[word] for word in np.argsort(-own, kind="stable")[:_TERMS] if own[word] > 0] for own in gains.T
    ]


def _spellings(block: str, columns: list[int], learner: Learner) -> dict[int, str]:
    vocabulary = learner.matrix(block).vocabulary
    wanted = np.zeros(vocabulary.width, bool)
    wanted[columns] = True
    spellings = {}
    for _, batch in batches(learner.examples.documents):
        terms = BLOCKS[block].read(Reading(batch))
        found = vocabulary.columns(terms.keys)
        for index in np.flatnonzero(wanted[found]).tolist():
            spellings[int(found[index])] = terms.spelling(index).lower()
        wanted[found] = False
    return spellings


def _confusion(categories: Sequence[str], chosen: Flags, truth: Flags) -> list[ConfusionCell]:
    """Hits on the diagonal; elsewhere, each missed label against each wrongly given one."""
    missed, wrong = (csr_array(flags, dtype=np.int64) for flags in (truth & ~chosen, chosen & ~truth))
    counts = (missed.T @ wrong + diags_array((chosen & truth).sum(axis=0), dtype=np.int64)).tocoo()
    return [
        {"label": categories[label], "predicted": categories[predicted], "count": count}
        for label, predicted, count in sorted(zip(counts.row, counts.col, counts.data.tolist(), strict=True))
        if count
    ]
