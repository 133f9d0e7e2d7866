import contextlib
from types import SimpleNamespace as Stub
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from classmark_cli.commands import review
from classmark_cli.main import app
from tests.servers import sample


@pytest.mark.parametrize(
    ("categories", "typed", "saved"),
    [
        ("5 4 3 2 1", "1", ["1"]),
        ("5 4 3 2 1", "a;c", ["5", "3"]),
        ("b 1 a", "a", ["a"]),
        ("b 1 a", "aa", ["b"]),
        ("+ -", "-", ["-"]),
        ("x;y z", "x;y", ["x;y"]),
        ("tea café", "2", ["café"]),
        ("tea café", "Cafe\u0301", ["Cafe\u0301"]),
    ],
)
def test_a_label_is_never_taken_for_a_choice_or_a_command(monkeypatch, categories, typed, saved):
    client, labels = Mock(), categories.split()
    document = Stub(id="d", title="", url="", text="awful", labels=[], batch=None)
    scores = [{"label": label, "score": 0.3} for label in labels[:3]]
    client.reserve_review.return_value = Stub(items=[Stub(document=document, scores=scores)])
    client.categories.return_value = [Stub(label=label) for label in labels]
    client.add.return_value = [Stub(errors=[], batch="b")]
    monkeypatch.setattr(review, "connected", lambda: contextlib.nullcontext(client))
    CliRunner().invoke(app, ["review", "p"], input=f"{typed}\n")
    client.add.assert_called_once_with(
        "p", [{"id": "d", "labels": saved}], prefer_added=True, seen_batch="none"
    )


@pytest.mark.parametrize(("answer", "stays"), [("n", "sport"), ("y", "health")])
def test_a_label_that_was_given_meanwhile_is_replaced_only_if_wanted(monkeypatch, service, answer, stays):
    name = service.project(sample(), retrain_every=None)
    service.client.assign(name, [{"id": "a", "text": "coach"}])

    def ask(*_):
        assert service.client.reserve_review(name, "another").with_others == 1
        service.client.add(name, {"id": "a", "labels": ["sport"]})
        return "health"

    monkeypatch.setattr(review, "connected", lambda: contextlib.nullcontext(service.client))
    monkeypatch.setattr(review, "_ask", ask)
    done = CliRunner().invoke(app, ["review", name], input=f"{answer}\n", catch_exceptions=False)
    assert "It has been labelled 'sport' since you read it" in done.output
    assert next(service.client.documents(name, id="a")).labels == [stays]
