"""Compares the model for many categories with Omikuji, on one core and with text preparation included.

    python -m benchmarks.many_categories CORPORA_FOLDER [CORPUS...] [--systems fast Bonsai ...]

Omikuji must be installed. Times are CPU time.
"""

import argparse
import contextlib
import functools
import gc
import os
import pickle
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from nltk.stem import SnowballStemmer
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.corpora import read
from classmark_engine.categories.examples import label_table
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.validation.metrics import RANKS, ranking_metrics
from classmark_engine.contract import Dataset, TrainingConfig
from classmark_engine.trainers import categories as trainer

LANGUAGES = {"tib_en": "english", "debtags": "english", "makupalat_fi": "finnish"}
BONSAI = {"cluster_k": 100, "cluster_balanced": False, "max_depth": 3}  # as Omikuji's README gives it


class Classmark:
    """A training as the service runs it, with its validation and its card."""

    def __init__(self, profile):
        self._config = TrainingConfig(profile=profile)

    def fit(self, texts, labels):
        ids = list(map(str, range(len(texts))))
        dataset = Dataset(documents=texts, ids=ids, keys=ids, labels=labels, batches=["first"] * len(ids))
        self._trained = trainer.train(dataset, self._config, None)
        self._scorer = CategoryScorer(self._trained.vectorizer, self._trained.model)

    def rank(self, texts):
        return [
            [score["label"] for score in one.scores[:RANKS]] for one in self._scorer.assign(texts, top=RANKS)
        ]

    def size(self):
        """Return the bytes of what serves. A version also stores its held-out predictions and its card."""
        return len(pickle.dumps([self._trained.vectorizer, self._trained.model]))


class Omikuji:
    """Three trees over the TF-IDF of the words and pairs of words that at least two documents have."""

    def __init__(self, language, **settings):
        """With a `language`, the words are stemmed by Snowball, as Annif's analyzer of that name does."""
        self._settings, self._stem = settings, language and functools.cache(SnowballStemmer(language).stem)

    def fit(self, texts, labels):
        import omikuji

        self._vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)
        self._labels = MultiLabelBinarizer(sparse_output=True)
        vectors, truth = (
            self._vectorizer.fit_transform(self._prepare(texts)),
            self._labels.fit_transform(labels),
        )
        settings = omikuji.Model.default_hyper_param()
        for name, value in self._settings.items():
            setattr(settings, name, value)
        with tempfile.NamedTemporaryFile() as file, silenced():
            rows = np.flatnonzero(vectors.getnnz(axis=1))
            file.write(f"{len(rows)} {vectors.shape[1]} {truth.shape[1]}\n".encode())
            dump_svmlight_file(vectors[rows], truth[rows], file, multilabel=True)
            file.flush()
            self._model = omikuji.Model.train_on_data(file.name, settings, n_threads=1)
        self._model.init_prediction_thread_pool(1)

    def rank(self, texts):
        vectors = self._vectorizer.transform(self._prepare(texts))
        pairs = (zip(row.indices.tolist(), row.data.tolist(), strict=True) for row in vectors)
        return [
            [self._labels.classes_[label] for label, _ in self._model.predict(one, top_k=RANKS)]
            for one in pairs
        ]

    def size(self):
        """Return the bytes of the saved trees and of the vectorizer."""
        with tempfile.TemporaryDirectory() as folder, silenced():
            self._model.save(folder)
            trees = sum(file.stat().st_size for file in Path(folder).iterdir())
        return trees + len(pickle.dumps(self._vectorizer))

    def _prepare(self, texts):
        if not self._stem:
            return texts
        return [" ".join(map(self._stem, re.findall(r"\w+", text.lower()))) for text in texts]


SYSTEMS = {
    "fast": lambda _: Classmark("fast"),
    "accurate": lambda _: Classmark("accurate"),
    "Parabel": lambda _: Omikuji(None),
    "Bonsai": lambda _: Omikuji(None, **BONSAI),
    "Bonsai-stems": lambda language: Omikuji(language, **BONSAI),
}


@contextlib.contextmanager
def silenced():
    """Hide what native code writes to the standard streams."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with Path(os.devnull).open("w") as nowhere:
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def measure(system, train, test):
    """Return the metrics at five, the seconds to train, the documents a second and the megabytes."""
    gc.collect()
    gc.freeze()  # as a worker does, so that no system is charged for walking the libraries and the corpus
    start = time.process_time()
    system.fit([row["text"] for row in train], [row["labels"] for row in train])
    seconds, texts = time.process_time() - start, [row["text"] for row in test]
    passes = []
    while len(passes) < 10 and sum(passes) < 3:  # a pass of a tenth of a second is too noisy by itself
        start = time.process_time()
        ranked = system.rank(texts)
        passes.append(time.process_time() - start)
    rate = len(texts) / min(passes)
    names = sorted({label for row in train + test for label in row["labels"]})
    columns = {name: column for column, name in enumerate(names)}
    best = np.array([[*map(columns.get, labels), *[-1] * (RANKS - len(labels))] for labels in ranked])
    metrics = ranking_metrics(best, label_table([row["labels"] for row in test], names))
    return metrics, seconds, rate, system.size() / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("names", nargs="*", default=list(LANGUAGES))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["fast", "Parabel", "Bonsai"])
    options = parser.parse_args()
    if "fast" in options.systems:  # loads the compiled kernels, as a running trainer has done
        rows = read(options.corpora, "tib_en", "train")[:500]
        measure(Classmark("fast"), rows, rows[:10])
    print("| corpus | system | nDCG@5 | F1@5 | seconds to train | documents/s | MB |")
    print("|---" * 7 + "|")
    for name in options.names:
        train, test = (read(options.corpora, name, part) for part in ("train", "test"))
        for system in options.systems:
            metrics, seconds, rate, size = measure(SYSTEMS[system](LANGUAGES.get(name)), train, test)
            figures = f"{100 * metrics['ndcg_at_5']:.1f} | {100 * metrics['f1_at_5']:.1f} | {seconds:.1f}"
            print(f"| {name} | {system} | {figures} | {rate:,.0f} | {size:.0f} |", flush=True)


if __name__ == "__main__":
    main()
