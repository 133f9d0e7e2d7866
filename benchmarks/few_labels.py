"""Accuracy against the number of labels, beside SetFit with the same encoder, in CPU time on one thread.

Each line has test accuracy, seconds to train, and documents a second. SetFit needs other releases of some
libraries than classmark does, so each is run by itself, in its own environment:

    python -m benchmarks.few_labels CORPORA sib200_en
    OTHER/bin/python -m benchmarks.few_labels CORPORA sib200_en --setfit
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.corpora import read

MODELS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
MAX_TOKENS = 128  # as classmark reads


class Classmark:
    """The `accurate` profile. It reads the labels' names and, with no labels, the training texts."""

    def __init__(self, encoder):
        from classmark_engine.contract import TrainingConfig

        self._config = lambda **more: TrainingConfig(profile="accurate", encoder=encoder, **more)
        # Loads the encoder and the compiled code, as a running service has.
        self.fit(["a late goal", "a high price"] * 5, ["sport", "money"] * 5, [], [])
        self.predict(["a new text"])

    def fit(self, texts, labels, names, unlabelled):
        from classmark_engine.categories.scorer import CategoryScorer
        from classmark_engine.categories.training import train_categories

        config = self._config() if texts else self._config(categories={name: name for name in names})
        trained = train_categories(texts, [[label] for label in labels], config, unlabelled=unlabelled)
        self._scorer = CategoryScorer(trained.vectorizer, trained.model)

    def predict(self, texts):
        return [answer.scores[0]["label"] for answer in self._scorer.assign(texts)]


class SetFit:
    """SetFit with its default settings but for `iterations`. With no labels it has its templated examples."""

    def __init__(self, encoder, iterations):
        import torch
        from setfit import SetFitModel

        torch.set_num_threads(1)
        self._model, self._iterations = SetFitModel.from_pretrained(MODELS[encoder]), iterations
        self._model.model_body.max_seq_length = MAX_TOKENS

    def fit(self, texts, labels, names, unlabelled):
        from datasets import Dataset
        from setfit import Trainer, TrainingArguments, get_templated_dataset

        dataset = Dataset.from_dict({"text": texts, "label": [names.index(label) for label in labels]})
        if not texts:
            dataset = get_templated_dataset(candidate_labels=names, sample_size=8)
        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                folder, num_iterations=self._iterations, save_strategy="no", report_to="none"
            )
            Trainer(self._model, arguments, train_dataset=dataset).train()
        self._names = names

    def predict(self, texts):
        return [self._names[int(number)] for number in self._model.predict(texts)]


def first_of_each(rows, count):
    """Return the first `count` rows of each category, or all rows for None."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["labels"][0]].append(row)
    return [row for group in groups.values() for row in group[:count]]


def measure(model, train, test, count):
    """Return a line with the model's accuracy, its training time and its speed."""
    rows, names = first_of_each(train, count), sorted({row["labels"][0] for row in train})
    unlabelled = [] if rows else [row["text"] for row in train]
    start = time.process_time()
    model.fit([row["text"] for row in rows], [row["labels"][0] for row in rows], names, unlabelled)
    trained = time.process_time()
    found = model.predict([row["text"] for row in test])
    rate = len(test) / (time.process_time() - trained)
    accuracy = sum(label in row["labels"] for label, row in zip(found, test, strict=True)) / len(test)
    return f"{len(rows):>6,} labels: {100 * accuracy:.1f}%, {trained - start:.1f} s, {rate:,.0f} a second"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("name", help="the corpus")
    parser.add_argument("--encoder", choices=MODELS, default="english")
    parser.add_argument("--labels", nargs="+", default=["0", "8", "64", "all"], help="for each category")
    parser.add_argument("--setfit", action="store_true", help="run SetFit in place of classmark")
    parser.add_argument("--iterations", type=int, default=20, help="SetFit's; its paper has 20")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.pop("CLASSMARK_ENCODER_CACHE", None)
    train, test = (read(options.corpora, options.name, part) for part in ("train", "test"))
    for count in options.labels:
        model = SetFit(options.encoder, options.iterations) if options.setfit else Classmark(options.encoder)
        print(measure(model, train, test, None if count == "all" else int(count)), flush=True)


if __name__ == "__main__":
    main()
