"""Computes the metrics of `classmark evaluate` from a model's answers and the true labels."""

import collections
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from classmark.messages.jobs import Result
from classmark.schemes import SEPARATOR, at_level, fold, with_ancestors

RANKS = 5
_GAINS = [1 / math.log2(rank + 2) for rank in range(RANKS)]


class _Outcome(NamedTuple):
    """One document's true and predicted labels, with case and spacing normalized by `fold`."""

    truth: frozenset[str]
    given: frozenset[str]  # empty unless the answer is `ok`
    parents: frozenset[str]  # the labels in `given` that are inner nodes of the hierarchy, and have no score
    best: frozenset[str]  # the best guess alone

    def answer(self, multi_label: bool, level: int | None) -> frozenset[str]:
        """Return the labels to score as the prediction at `level` of the hierarchy, or in full if None."""
        if level is None:
            return self.given - self.parents if multi_label else self.best
        too_high = {label for label in self.parents if label.count(SEPARATOR) + 1 < level}
        deep_enough = self.given - too_high
        return _at_level(deep_enough if multi_label else deep_enough or self.best, level)


class Evaluation:
    """Counts answers against labels, and gives the figures of `classmark evaluate`.

    As on a model card, an unsure answer counts as its best guess for a single-label model, and as no label
    for a multi-label one. `precision_when_sure` is the share of the labels in `ok` answers that are right,
    where an ancestor of a true label counts as right.
    """

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._outcomes = collections.Counter[_Outcome]()
        self._sums_at_5: dict[str, float] = collections.defaultdict(float)

    def __len__(self) -> int:
        return self._outcomes.total()

    def add(self, labels: Iterable[object], result: Result) -> None:
        """Count one document's result against its known labels."""
        guesses, truth = [score["label"] for score in result.scores or ()], list(map(str, labels))
        for label in with_ancestors(truth):
            self._spellings.setdefault(fold(label), label)
        for label in with_ancestors([*guesses, *(result.labels or ())]):
            self._spellings[fold(label)] = label  # the model's spelling wins
        given = frozenset(map(fold, result.labels or ()))
        outcome = _Outcome(
            truth=frozenset(map(fold, truth)),
            given=given,
            parents=given.difference(map(fold, guesses)),
            best=frozenset(map(fold, guesses[:1])),
        )
        self._outcomes[outcome] += 1
        for name, value in _metrics_at_5(list(map(fold, guesses)), outcome.truth).items():
            self._sums_at_5[name] += value

    def report(self, multi_label: bool | None) -> dict[str, Any]:
        """Return the overall and per-category metrics and the confusion counts, also per hierarchy level.

        For accuracy, a multi-label model must predict the exact set of true labels, and a single-label model
        any one of them. If `multi_label` is None, it is taken to be true if any answer had several labels.
        """
        if multi_label is None:
            multi_label = any(len(outcome.given) > 1 for outcome in self._outcomes)
        answered = given = right = 0
        for outcome, count in self._outcomes.items():
            answered += count * bool(outcome.given)
            given += count * len(outcome.given)
            right += count * len(outcome.given & with_ancestors(outcome.truth))
        report = {"documents": len(self), **self._measure(multi_label, None)}
        report["metrics"] |= {"coverage": answered / len(self), "precision_when_sure": right / max(given, 1)}
        if multi_label:
            report["metrics"] |= {name: total / len(self) for name, total in self._sums_at_5.items()}
        deepest = max(label.count(SEPARATOR) + 1 for label in self._spellings)
        if levels := [{"level": level, **self._measure(multi_label, level)} for level in range(1, deepest)]:
            report["levels"] = levels
        return report

    def _measure(self, multi_label: bool, level: int | None) -> dict[str, Any]:
        hits, support, given = (collections.Counter[str]() for _ in range(3))
        confusion, right = collections.Counter[tuple[str, str]](), 0
        for outcome, count in self._outcomes.items():
            truth = _at_level(outcome.truth, level) if level else outcome.truth
            answer = outcome.answer(multi_label, level)
            for counter, labels in ((hits, truth & answer), (support, truth), (given, answer)):
                counter.update(dict.fromkeys(labels, count))
            confusion.update({(label, label): count for label in truth & answer})
            confusion.update(
                {(missed, wrong): count for missed in truth - answer for wrong in answer - truth}
            )
            right += count * (truth == answer if multi_label else bool(truth & answer))

        name = self._spellings
        f1 = {label: 2 * hits[label] / (support[label] + given[label]) for label in sorted(support | given)}
        metrics = {
            "accuracy": right / len(self),
            "macro_f1": sum(f1[label] for label in support) / len(support),
        }
        if multi_label:
            metrics["micro_f1"] = 2 * hits.total() / (support.total() + given.total())
        return {
            "metrics": metrics,
            "categories": [
                {
                    "label": name[label],
                    "support": support[label],
                    "precision": hits[label] / max(given[label], 1),
                    "recall": hits[label] / max(support[label], 1),
                    "f1": score,
                }
                for label, score in f1.items()
            ],
            "confusion": [
                {"label": name[label], "predicted": name[predicted], "count": count}
                for (label, predicted), count in confusion.most_common()
            ],
        }


def _metrics_at_5(ranked: list[str], truth: frozenset[str]) -> dict[str, float]:
    """Return precision, recall, F1 and nDCG at 5 for one document's ranked labels."""
    gains = [gain for gain, label in zip(_GAINS, ranked, strict=False) if label in truth]
    return {
        "precision_at_5": len(gains) / RANKS,
        "recall_at_5": len(gains) / len(truth),
        "f1_at_5": 2 * len(gains) / (RANKS + len(truth)),
        "ndcg_at_5": sum(gains) / sum(_GAINS[: len(truth)]),
    }


def _at_level(labels: Iterable[str], level: int) -> frozenset[str]:
    return frozenset(at_level(label, level) for label in labels)
