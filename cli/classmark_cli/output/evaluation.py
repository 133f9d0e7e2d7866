"""A model's answers counted against known labels."""

import collections
from collections.abc import Iterable
from typing import Any

from classmark.messages.jobs import Result
from classmark.server.store.documents.categories import fold


class Evaluation:
    """Counts answers against labels, and gives the figures of `classmark evaluate`.

    An unsure answer counts as its best guess. `precision_when_sure` leaves those out: it is the
    share of the labels in `ok` answers that are right.
    """

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._answers = collections.Counter[tuple[frozenset[str], frozenset[str], bool]]()

    def __len__(self) -> int:
        return self._answers.total()

    def add(self, labels: Iterable[object], result: Result) -> None:
        """Count one document's result against its known labels."""
        guesses = [score["label"] for score in result.scores or ()]
        self._spellings |= {fold(label): label for label in guesses}  # the model's spelling wins
        given = frozenset(map(fold, result.labels or guesses[:1]))
        truth = {fold(str(label)): str(label) for label in labels}
        for folded, label in truth.items():
            self._spellings.setdefault(folded, label)
        self._answers[frozenset(truth), given, result.status == "ok"] += 1

    def report(self, multi_label: bool | None) -> dict[str, Any]:
        """The metrics, each category's figures and the confusion counts.

        As on the card, a model of several labels must give the exact set, and another any one of them.
        Where the card could not be read, the answers show which it is.
        """
        if multi_label is None:
            multi_label = any(len(answer) > 1 for _, answer, _ in self._answers)
        hits, support, given = (collections.Counter[str]() for _ in range(3))
        confusion = collections.Counter[tuple[str, str]]()
        outcomes = collections.Counter[tuple[bool, bool]]()  # by (sure, right)
        sure_labels = sure_hits = 0
        for (truth, answer, sure), count in self._answers.items():
            if sure:
                sure_labels += count * len(answer)
                sure_hits += count * len(truth & answer)
            for counter, labels in ((hits, truth & answer), (support, truth), (given, answer)):
                counter.update(dict.fromkeys(labels, count))
            confusion.update({(label, label): count for label in truth & answer})
            confusion.update(
                {(missed, wrong): count for missed in truth - answer for wrong in answer - truth}
            )
            outcomes[sure, truth == answer if multi_label else bool(truth & answer)] += count

        name = self._spellings
        f1 = {label: 2 * hits[label] / (support[label] + given[label]) for label in sorted(support | given)}
        answered = outcomes[True, True] + outcomes[True, False]
        metrics = {
            "accuracy": (outcomes[True, True] + outcomes[False, True]) / len(self),
            "macro_f1": sum(f1[label] for label in support) / len(support),
            "coverage": answered / len(self),
            "precision_when_sure": sure_hits / max(sure_labels, 1),
        }
        if multi_label:
            metrics["micro_f1"] = 2 * hits.total() / (support.total() + given.total())
        return {
            "documents": len(self),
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
