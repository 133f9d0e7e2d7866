"""Measures the labels that active learning saves, and the label errors that the review queue finds.

Run: python -m benchmarks.review CORPORA_FOLDER
"""

import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.corpora import Row, read
from benchmarks.gate_trials import FIRST_SEED, accuracy, train
from classmark_engine.categories.review.active_learning import find_label_errors, pick_to_label

SEEDS = range(FIRST_SEED, FIRST_SEED + 3)
RANDOM_LABELS = 2000
ROUND = 200  # labels between trainings; the first round is random
ROUNDS = 7

CHECKED = 4000
PLANTED_SHARE = 0.05
FIRST_PAGE = 50


def learning_curve(rows: Sequence[Row], test: Sequence[Row]) -> Iterator[float]:
    """Yield the test accuracy after each round of labelling what the queue picks."""
    labelled, pool = list(rows[:ROUND]), rows[ROUND:]
    for _ in range(ROUNDS):
        scorer = train(labelled).scorer
        yield accuracy(scorer, test)
        picks = {row for row, _ in pick_to_label(scorer, [row["text"] for row in pool], ROUND)}
        labelled += [pool[row] for row in sorted(picks)]
        pool = [document for row, document in enumerate(pool) if row not in picks]


def labels_saved(corpora: Path, name: str) -> None:
    """Print how many picked labels match the accuracy of `RANDOM_LABELS` random ones."""
    rows, test = read(corpora, name, "train"), read(corpora, name, "test")
    orders = [random.Random(seed).sample(rows, len(rows)) for seed in SEEDS]
    target = np.mean([accuracy(train(order[:RANDOM_LABELS]).scorer, test) for order in orders])
    curve = np.mean([list(learning_curve(order, test)) for order in orders], axis=0)
    labels = ROUND * np.arange(1, ROUNDS + 1)
    needed = np.interp(target, np.maximum.accumulate(curve), labels, right=np.inf)
    print(f"{name}: {RANDOM_LABELS} random labels give {target:.1f}%; the queue needs {needed:.0f}")
    print("  " + ", ".join(f"{count}: {reached:.1f}%" for count, reached in zip(labels, curve, strict=True)))


def wrong_labels_found(corpora: Path, name: str) -> None:
    """Plant wrong labels, and print how many of them the queue lists."""
    generator = random.Random(FIRST_SEED)
    rows = generator.sample(read(corpora, name, "train"), CHECKED)
    planted = round(PLANTED_SHARE * CHECKED)
    mislabelled = [
        row
        | {
            "labels": generator.choice(
                [other["labels"] for other in rows if other["labels"] != row["labels"]]
            )
        }
        for row in rows[:planted]
    ]
    hits = [
        row < planted
        for row, _ in find_label_errors(train(mislabelled + rows[planted:]).predictions, CHECKED)
    ]
    print(
        f"{name}: {len(hits)} listed, with {sum(hits)} of the {planted} planted; "
        f"{sum(hits[:FIRST_PAGE])} of the first {FIRST_PAGE} were planted"
    )


def main(corpora: Path) -> None:
    for name in ("banking77", "20newsgroups", "ag_news", "reuters"):
        wrong_labels_found(corpora, name)
    for name in ("banking77", "20newsgroups"):
        labels_saved(corpora, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
