"""The figures of `classmark evaluate`."""

from types import SimpleNamespace

import pytest
from scipy.sparse import csr_array

from classmark_cli.output.evaluation import Evaluation
from classmark_engine.categories.validation.metrics import label_metrics


def test_precision_counts_each_label_of_the_sure_answers():
    evaluation, scores = Evaluation(), [{"label": "a", "score": 0.4}, {"label": "b", "score": 0.3}]
    for truth, given in [("abc", "ab"), ("a", "ab"), ("c", "")]:
        evaluation.add(
            truth, SimpleNamespace(labels=list(given), scores=scores, status="ok" if given else "unsure")
        )
    metrics = evaluation.report(multi_label=True)["metrics"]
    assert (metrics["precision_when_sure"], metrics["coverage"], metrics["accuracy"]) == (3 / 4, 2 / 3, 0)
    at_5 = [metrics[f"{name}_at_5"] for name in ("precision", "recall", "f1", "ndcg")]
    assert at_5 == pytest.approx(
        [3 / 15, (2 / 3 + 1) / 3, (4 / 8 + 2 / 6) / 3, (1.6309 / 2.1309 + 1) / 3], abs=1e-4
    )


def test_with_several_labels_an_unsure_answer_gives_none_as_on_the_card():
    evaluation = Evaluation()
    for given in (["A > x"], [], []):
        evaluation.add(["A > x"], SimpleNamespace(labels=given, scores=[{"label": "A > x", "score": 0.4}]))
    report = evaluation.report(multi_label=True)
    on_card = label_metrics(csr_array([[True], [False], [False]]), csr_array([[True]] * 3), multi_label=True)
    assert on_card["micro_f1"] == 1 / 2
    assert on_card.items() <= report["metrics"].items() and report["levels"][0]["metrics"] == on_card


def test_a_hierarchy_is_measured_level_by_level_and_a_parent_is_a_right_answer():
    evaluation = Evaluation()
    for best, given in [("A > x", ["A > x"]), ("A > y", ["A"]), ("B > z", ["A"]), ("B > z", [])]:
        evaluation.add(["a > x"], SimpleNamespace(labels=given, scores=[{"label": best, "score": 0.4}]))
    report = evaluation.report(multi_label=False)
    metrics, [top] = report["metrics"], report["levels"]
    assert (metrics["accuracy"], metrics["coverage"], metrics["precision_when_sure"]) == (1 / 4, 3 / 4, 1)
    assert (top["level"], top["metrics"]["accuracy"]) == (1, 3 / 4)
    assert [category["label"] for category in top["categories"]] == ["A", "B"]
