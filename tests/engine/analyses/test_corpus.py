import json

import pytest

from classmark_engine import lookup
from classmark_engine.analyses import corpus
from tests.engine.corpora import grouped

LONG = grouped(space=["rocket orbit " * 3 + "epilogue"] * 2, cooking=["garlic butter " * 3 + "afterword"] * 2)


@pytest.mark.parametrize("name", ["terms", "words", "topics"])
def test_past_a_total_length_only_openings_are_counted(name, monkeypatch):
    run = lookup.find("analyses.types", name).run
    assert "afterword" in json.dumps(run(LONG))
    monkeypatch.setattr(corpus, "_MAX_CHARACTERS", 4 * 28)
    result = run(LONG)
    assert result["notes"] == ["Words were counted in the first 28 characters of each document."]
    result.pop("titles", None)
    assert "garlic" in json.dumps(result) and "afterword" not in json.dumps(result)


def test_measures_are_of_whole_documents_and_rates_of_what_was_counted(monkeypatch):
    monkeypatch.setattr(corpus, "_MAX_CHARACTERS", 4 * 28)
    result = lookup.find("analyses.types", "words").run(LONG)
    assert result["measures"]["cooking"]["words"] == 7
    assert {"word": "garlic", "rates": [5000, 0]} in result["contrast"]["words"]
