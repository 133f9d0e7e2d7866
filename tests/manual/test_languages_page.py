"""The guide to languages, followed to the letter."""

import json
import shutil

import pytest

from tests.manual.pages import ROOT, Reader


@pytest.mark.encoder
def test_english_labels_sort_german_and_chinese(service, tmp_path):
    shutil.copy(ROOT / "cli/classmark_cli/sample/labelled.csv", tmp_path)
    with Reader("docs/guide/languages.md", service, tmp_path) as reader:
        printed = reader.follow("Label in one language, and sort in many")
    results = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert [(one["language"], one["labels"]) for one in results] == [("de", ["sport"]), ("zh", ["business"])]
