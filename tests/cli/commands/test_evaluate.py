import json

import pytest

from classmark_cli.inputs.descriptions import SAMPLE
from tests.servers import sample


def test_a_project_of_another_kind_is_refused_before_any_job(service):
    name = service.project(kind="clusters")  # it has no model, so a job would get another error
    done = service.cli("evaluate", name, SAMPLE / "labelled.csv", check=False)
    assert done.returncode == 1 and "only categories can be evaluated" in done.stderr


@pytest.mark.parametrize(("multi_label", "accuracy"), [(False, 1), (True, 0)])
def test_one_of_two_labels_is_right_only_for_a_model_that_gives_one(service, multi_label, accuracy):
    name = service.project(sample(), retrain_every=None, multi_label=multi_label)
    text = next(document["text"] for document in sample() if document["labels"] == ["sport"])
    line = json.dumps({"text": text, "labels": ["sport", "travel"]})
    report = json.loads(service.cli("evaluate", name, "-", "--json", input=line).stdout)
    assert report["metrics"]["accuracy"] == accuracy


def test_labels_from_before_a_merge_still_count_and_unknown_ones_are_named(service):
    name = service.project(sample(), retrain_every=None)
    service.cli("rename", name, "sport", "travel")
    documents = [document for document in sample() if document["labels"] == ["sport"]][:3]
    lines = "\n".join(map(json.dumps, [*documents, {"text": "Rain all week", "labels": ["forecasts"]}]))
    done = service.cli("evaluate", name, "-", input=lines)
    assert "3 right" in done.stdout and "lacks 1 of these categories, such as 'forecasts'" in done.stderr


def test_a_handful_of_documents_gives_a_count_and_no_percentage(service, news):
    lines = "\n".join(json.dumps(document) for document in sample()[:3])
    printed = service.cli("evaluate", news, "-", input=lines).stdout
    assert "3 right" in printed and "%" not in printed
