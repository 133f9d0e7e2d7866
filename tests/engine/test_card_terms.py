"""The terms that a model's card shows for each category."""

from classmark_engine.categories.training import train_categories


def test_a_categorys_terms_are_spelled_as_its_own_documents_spell_them():
    openings = ["help", "again", "today", "please", "about", "question"]
    endings = {"C++": openings, "C": ["today"] * 6}
    rows = [(f"{a} in {name} {b}", [name]) for name in endings for a in openings for b in endings[name]]
    report = train_categories(*map(list, zip(*rows, strict=True))).report
    terms = {category["label"]: category["terms"] for category in report["categories"]}
    assert "c today" in terms["C"] and not any("+" in term for term in terms["C"])
