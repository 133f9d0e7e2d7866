"""Seeded changes to a project's documents, honest and harmful, each with the versions before and after."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.corpora import Row
from classmark_engine.categories.gate.decision import decide
from classmark_engine.categories.gate.predictions import VersionPredictions, predict_probabilities
from classmark_engine.categories.review.active_learning import pick_to_label
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import GateDecision

BAD_BATCHES = ("bad-1", "bad-2")
FIRST_SEED = 100  # the rules were chosen on lower ones, within the training splits


class Version(NamedTuple):
    """A trained model, with what the gate needs of it."""

    predictions: VersionPredictions
    scorer: CategoryScorer
    texts: list[str]


class Trial(NamedTuple):
    """One change to a project's documents, and the versions before and after it."""

    change: str
    honest: bool
    serving: Version
    candidate: Version
    cost: float = 0.0  # points of test accuracy, measured for a harmful change

    def decision(self) -> GateDecision:
        return decide(
            self.candidate.predictions,
            self.serving.predictions,
            predict=lambda rows: predict_probabilities(
                self.serving.scorer, [self.candidate.texts[row] for row in rows]
            ),
        )


def train(rows: Sequence[Row]) -> Version:
    texts, labels = [row["text"] for row in rows], [row["labels"] for row in rows]
    trained = train_categories(texts, labels)
    ids, batches = [str(row["id"]) for row in rows], [row.get("batch", "first") for row in rows]
    predictions = VersionPredictions(
        [str(hash(text)) for text in texts], ids, labels, batches, trained.validation, 1
    )
    return Version(predictions, CategoryScorer(trained.vectorizer, trained.model), texts)


def accuracy(scorer: CategoryScorer, rows: Sequence[Row]) -> float:
    answers = scorer.assign([row["text"] for row in rows])
    best = [answer.scores[0]["label"] for answer in answers if answer.scores]
    return 100 * sum(label in row["labels"] for label, row in zip(best, rows, strict=True)) / len(rows)


class Project:
    """`size` documents of a corpus, with one of its ten largest categories kept back to arrive later."""

    def __init__(self, rows: Sequence[Row], test: Sequence[Row], size: int, seed: int) -> None:
        self.chance = random.Random(seed)
        rows = self.chance.sample(rows, len(rows))
        sizes = Counter(label for row in rows for label in row["labels"])
        self.names = [name for name, _ in sizes.most_common()]
        late = self.names.pop(self.chance.randrange(min(10, len(self.names))))
        self.late = [row for row in rows if late in row["labels"]][: 1 + size * sizes[late] // len(rows)]
        rows = [row for row in rows if late not in row["labels"]]
        self.first, self.spare = rows[:size], rows[size:]
        self.test = [row for row in test if late not in row["labels"]]
        self.serving = train(self.first)

    def trials(self) -> Iterator[Trial]:
        return itertools.chain(self._honest(), self._harmful())

    def _honest(self) -> Iterator[Trial]:
        serving, (one, other) = self.serving, self.chance.sample(self.names[:10], 2)
        pool = self._draw(1, 1)
        queue = pick_to_label(self.serving.scorer, [row["text"] for row in pool], len(self.first) // 10)
        additions = {
            "a few more": self._draw(0.005, 0.05),
            "many more": self._draw(0.1, 0.6),
            "more of one category": [row for row in self._draw(1, 3) if one in row["labels"]],
            "from the review queue": [pool[row] for row, _ in queue],
            "more, 5% mislabelled": self._shuffled(self._draw(0.1, 0.4), 0.05),
        }
        for change, rows in additions.items():
            yield Trial(change, True, serving, train(self.first + _batch(rows, "honest")))
        wider = train(self.first + _batch(self.late, "honest"))
        yield Trial("a new category", True, serving, wider)
        yield Trial("a category removed", True, wider, serving)
        merged = train(_relabelled(self.first, lambda label: other if label == one else label))
        yield Trial("a merge", True, serving, merged)
        yield Trial("a split", True, merged, serving)

    def _harmful(self) -> Iterator[Trial]:
        names, before = self.names, accuracy(self.serving.scorer, self.test)
        following = dict(zip(names, names[1:] + names[:1], strict=True))
        some = self.chance.sample(names[:20], max(1, min(len(names), 20) // 5))
        imports = {
            "shuffled labels": self._shuffled(self._draw(0.1, 0.8), 1),
            "half the labels shuffled": self._shuffled(self._draw(0.3, 1), 0.5),
            "every category mistaken": _relabelled(self._draw(0.1, 0.6), following.__getitem__),
            "some categories mistaken": _relabelled(
                self._draw(0.5, 1.2), lambda n: following[n] if n in some else n
            ),
            "one label for all": _relabelled(self._draw(0.05, 0.4), lambda _: some[0]),
            "a new label for all": _relabelled(self._draw(0.1, 0.5), lambda _: "unknown"),
        }
        changes = {change: self.first + _halves(rows) for change, rows in imports.items()}
        kept = int(len(self.first) * self.chance.choice([0, 0.02, 0.5, 0.7, 0.8]))
        changes["labels overwritten"] = self.first[:kept] + _halves(self._shuffled(self.first[kept:], 1))
        for change, rows in changes.items():
            used = {row["id"] for row in rows}
            alongside = [row for row in self._draw(0.05, 0.1) if row["id"] not in used]
            candidate = train(rows + _batch(alongside, "honest"))
            cost = before - accuracy(candidate.scorer, self.test)
            yield Trial(change, False, self.serving, candidate, cost)
            if change == "labels overwritten":
                yield Trial("wrong labels corrected", True, candidate, self.serving)

    def _draw(self, least: float, most: float) -> list[Row]:
        """Spare documents, between two multiples of the project's size."""
        count = round(len(self.first) * self.chance.uniform(least, most))
        return self.chance.sample(self.spare, min(count, len(self.spare)))

    def _shuffled(self, rows: list[Row], share: float) -> list[Row]:
        spoilt = rows[: round(share * len(rows))]
        others = self.chance.sample(spoilt, len(spoilt))
        spoilt = [row | {"labels": other["labels"]} for row, other in zip(spoilt, others, strict=True)]
        return self.chance.sample(spoilt + rows[len(spoilt) :], len(rows))


def _relabelled(rows: Sequence[Row], rename: Callable[[str], str]) -> list[Row]:
    return [row | {"labels": sorted(set(map(rename, row["labels"])))} for row in rows]


def _batch(rows: Sequence[Row], name: str) -> list[Row]:
    return [row | {"batch": name} for row in rows]


def _halves(rows: Sequence[Row]) -> list[Row]:
    return _batch(rows[::2], BAD_BATCHES[0]) + _batch(rows[1::2], BAD_BATCHES[1])
