from types import SimpleNamespace

import pytest

from classmark_cli.output.training_report import print_report


@pytest.mark.parametrize(("count", "ending"), [(10, "c7 and 2 more."), (6000, "c7 and 5,992 more.")])
def test_the_scarce_categories_include_those_that_the_card_leaves_out(capsys, count, ending):
    figures = {"support": 2, "precision": 0.5, "recall": 0.5, "f1": 0.5, "terms": []}
    report = {"categories": [{"label": f"c{number}"} | figures for number in range(10)]}
    report |= {"category_count": count, "recipe": {}, "confusion": [], "coverage": []}
    card = SimpleNamespace(metrics={"accuracy": 0.5, "macro_f1": 0.5}, report=report)
    training = SimpleNamespace(project="subjects", model=1, status="promoted", seconds=1, reason=None)
    print_report(SimpleNamespace(model=lambda *_: card), training)
    assert ending in " ".join(capsys.readouterr().out.split())
