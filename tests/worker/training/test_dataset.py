"""What a training reads of a project's scheme, rules and metadata."""

import pytest

from classmark.messages.categories import SchemeCategory
from classmark.server.store import projects
from classmark.server.store.documents import corpus, scheme_import
from classmark_engine.contract import EngineError
from classmark_worker.training import dataset
from tests.worker.training.conftest import on_sqlite

DOCUMENTS = [
    {"id": "1", "text": "a set", "labels": ["Sport > Tennis"], "metadata": {"desk": "a"}},
    {"id": "2", "text": "a putt", "labels": ["Sport > Golf"]},
]


def rule(then):
    return {"if": {"phrase": "ace"}, "then": then}


@on_sqlite
def test_a_rule_names_its_category_as_a_document_may(trainer):
    trainer.put(rules=list(map(rule, ["tennis", "sport", "9"])))
    before = trainer.read().fingerprint
    trainer.run(
        lambda db, project: scheme_import.import_scheme(
            db, project, [SchemeCategory("Adverts", id="9")], closed=False
        )
    )
    assert trainer.read().fingerprint != before
    trainer.add(DOCUMENTS)
    data = trainer.read()
    assert [one.then for one in data.config.rules] == ["Sport > Tennis", "Sport", "Adverts"]
    assert data.dataset.category_ids == {"Adverts": "9"}

    trainer.put(rules=[rule("Sport"), rule("Tenis")])
    with pytest.raises(EngineError, match=r"Rule 1 .* The nearest: 'Sport > Tennis'"):
        _ = trainer.read().config


@on_sqlite
@pytest.mark.parametrize("keys", [[], ["desk"]])
def test_changed_metadata_is_new_only_to_a_model_that_reads_it(trainer, keys):
    trainer.put(metadata_features=keys)
    trainer.add(DOCUMENTS)
    before = trainer.read().fingerprint
    trainer.add([DOCUMENTS[0] | {"metadata": {"desk": "b"}}])
    assert (trainer.read().fingerprint != before) == bool(keys)


@on_sqlite
def test_an_earlier_versions_settings_bring_back_its_descriptions(trainer):
    trainer.put(categories={"a": "first", "b": "second"})
    earlier = projects.encode_config(trainer.project.settings)
    trainer.put(categories={"a": "changed", "c": "new"})
    with trainer.database.begin() as db:
        project = projects.with_config(trainer.project, earlier)
        data = dataset.read(db, project, corpus.extent(db, project.id, []))
    assert data.config.categories == {"a": "first", "b": "second"}
    assert trainer.read().config.categories == {"a": "changed", "c": "new"}
