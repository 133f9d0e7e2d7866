"""The terms that a model's card shows for each category."""

import pytest

from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig


def test_a_categorys_terms_are_spelled_as_its_own_documents_spell_them():
    openings = ["help", "again", "today", "please", "about", "question"]
    endings = {"C++": openings, "C": ["today"] * 6}
    rows = [(f"{a} in {name} {b}", [name]) for name in endings for a in openings for b in endings[name]]
    report = train_categories(*map(list, zip(*rows, strict=True))).report
    terms = {category["label"]: category["terms"] for category in report["categories"]}
    assert "c today" in terms["C"] and not any("+" in term for term in terms["C"])


@pytest.mark.parametrize("method", [None, "logistic"])
def test_thai_terms_are_whole_words(method):
    subjects = {"sport": ["ฟุตบอล", "สนาม"], "money": ["ธนาคาร", "ดอกเบี้ย"], "weather": ["rain", "storm"]}
    rows = [(f"{word} {day}", [name]) for name in subjects for word in subjects[name] for day in range(6)]
    report = train_categories(*map(list, zip(*rows, strict=True)), TrainingConfig(method=method)).report
    for category in report["categories"]:
        assert set(category["terms"][:2]) == set(subjects[category["label"]])
