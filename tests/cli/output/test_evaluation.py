"""The figures of `classmark evaluate`."""

from types import SimpleNamespace

from classmark_cli.output.evaluation import Evaluation


def test_precision_counts_each_label_of_the_sure_answers():
    evaluation, scores = Evaluation(), [{"label": "a", "score": 0.4}]
    for truth, given in [("abc", "ab"), ("a", "ab"), ("c", "")]:
        evaluation.add(
            truth, SimpleNamespace(labels=list(given), scores=scores, status="ok" if given else "unsure")
        )
    metrics = evaluation.report(multi_label=True)["metrics"]
    assert (metrics["precision_when_sure"], metrics["coverage"], metrics["accuracy"]) == (3 / 4, 2 / 3, 0)
