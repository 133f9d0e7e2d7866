"""The `compare` analysis: trains each method with each set of features, on the same folds."""

import pickle
import random
import time
from collections.abc import Sequence
from typing import Any

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.categories.named.predictor import find_method
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.categories.validation.folds import FOLDS
from classmark_engine.contract import EngineError, TrainingConfig
from classmark_engine.page import Content

_DEFAULT = "default"
_QUICK_METHODS = (_DEFAULT, "importance", "naive-bayes", "logistic", "svm", "random-forest", "mlp")
_MAX_DOCUMENTS = 5000
_TIMED_DOCUMENTS = 512


def run(
    corpus: Corpus,
    methods: Sequence[str] = _QUICK_METHODS,
    features: Sequence[str | Sequence[str]] = (),
    folds: int = FOLDS,
    count: int = _MAX_DOCUMENTS,
) -> dict[str, Any]:
    """Return a table of accuracy, processor time and size for each combination, best first.

    A combination is one of `methods` with one entry of `features`, cross-validated on up to `count` labelled
    documents. The default model ignores `features`, so it has one row.
    """
    labelled = [row for row, groups in enumerate(corpus.groups) if groups]
    rows = sorted(random.Random(0).sample(labelled, min(count, len(labelled))))
    documents, labels = [corpus.documents[row] for row in rows], [corpus.groups[row] for row in rows]
    if len({label for given in labels for label in given}) < 2:
        raise EngineError("Methods are compared on labelled documents of two categories or more. Add some.")
    notes = []
    if len(rows) < len(labelled):
        notes.append(f"Compared on a sample of {len(rows):,} of {len(labelled):,} labelled documents.")
    choices = [(names,) if isinstance(names, str) else tuple(names) for names in features] or [()]
    trials = [(method, () if method == _DEFAULT else names) for method in methods for names in choices]
    table = []
    for method, names in dict.fromkeys(trials):
        try:
            table.append(_evaluate(documents, labels, method, names, corpus.stop_words, folds))
        except ValueError as error:  # an EngineError, or a library that refuses its input
            notes.append(f"Left out {' with '.join(filter(None, [method, ', '.join(names)]))}: {error}")
    if not table:
        raise EngineError(" ".join(notes))
    table.sort(key=lambda row: (-row["accuracy"], -row["macro_f1"]))
    return {"rows": table, "folds": folds, "documents": len(rows), "notes": notes}


def _evaluate(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    method: str,
    features: Sequence[str],
    stop_words: Sequence[str],
    folds: int,
) -> dict[str, Any]:
    """Train one combination, and return its row of the table."""
    named = None if method == _DEFAULT else method
    if named:  # imports its library, before the clock starts
        features = features or find_method(named).features
    start = time.process_time()
    trained = train_categories(
        documents, labels, TrainingConfig(method=named, features=features, stop_words=stop_words), folds=folds
    )
    seconds = time.process_time() - start
    if not trained.metrics:
        raise EngineError("Too few labelled documents to measure accuracy. Add more.")
    scorer, timed = CategoryScorer(trained.vectorizer, trained.model), documents[:_TIMED_DOCUMENTS]
    scorer.assign(timed[:1])
    start = time.process_time()
    scorer.assign(timed)
    return {
        "method": method,
        "features": list(features),
        "accuracy": round(trained.metrics["accuracy"], 4),
        "macro_f1": round(trained.metrics["macro_f1"], 4),
        "fit_seconds": round(seconds, 2),
        "documents_per_second": round(len(timed) / max(time.process_time() - start, 1e-6)),
        "bytes": len(pickle.dumps([trained.vectorizer, trained.model])),
    }
