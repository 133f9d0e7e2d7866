"""The `compare` analysis."""

import json

import pytest

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.types import compare
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import EngineError, TrainingConfig
from tests.engine.themes import texts_on_each

TEXTS = texts_on_each(["banking", "space"], 20)
LABELS = [["banking"]] * 17 + [["space"]] * 23  # three are wrong, so that no method is perfect
CORPUS = Corpus(list(map(str, range(41))), [*TEXTS, "not labelled"], [*LABELS, []])


def test_the_default_is_set_beside_the_quick_methods_best_first():
    result = json.loads(json.dumps(compare.run(CORPUS, folds=2)))
    assert (result["documents"], result["folds"], result["notes"]) == (40, 2, [])
    assert {"default", "naive-bayes", "svm"} <= {row["method"] for row in result["rows"]}
    accuracies = [row["accuracy"] for row in result["rows"]]
    assert accuracies == sorted(accuracies, reverse=True)
    assert all(row["bytes"] > 0 and row["documents_per_second"] > 0 for row in result["rows"])


def test_a_row_has_the_figures_of_the_card_that_a_training_would_give():
    [row] = compare.run(CORPUS, methods=["logistic"], features=[["words", "icf"]])["rows"]
    metrics = train_categories(
        TEXTS, LABELS, TrainingConfig(method="logistic", features=["words", "icf"])
    ).metrics
    assert (row["accuracy"], row["macro_f1"]) == (
        round(metrics["accuracy"], 4),
        round(metrics["macro_f1"], 4),
    )


def test_a_combination_that_fails_leaves_a_note_and_the_others():
    result = compare.run(CORPUS, methods=["default", "svm"], features=["counts", ["lsa", "hashed"]], count=30)
    assert sorted((row["method"], row["features"]) for row in result["rows"]) == [
        ("default", []),
        ("svm", ["counts"]),
    ]
    sampled, failed = result["notes"]
    assert sampled == "Compared on a sample of 30 of 40 labelled documents."
    assert failed.startswith("Left out svm with lsa, hashed: `hashed` has no effect")


def test_nothing_to_compare_is_an_error():
    with pytest.raises(EngineError, match="two categories or more"):
        compare.run(Corpus(["1"], ["text"], [[]]))
    with pytest.raises(EngineError, match="Left out svm with lsa, hashed"):
        compare.run(CORPUS, methods=["svm"], features=[["lsa", "hashed"]])
