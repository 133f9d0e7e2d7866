"""Where the gate, changed settings and rollbacks meet."""

import random

import pytest
from sqlalchemy import update

from classmark.messages.projects import SETTING_RULES
from classmark.server.store import projects, tables
from classmark.server.store.documents import batches
from classmark.server.store.training import versions
from classmark_engine.contract import TrainingConfig
from tests.worker.training.conftest import on_sqlite
from tests.worker.training.test_retraining import made_up, next_topic

TELLING_WORDS = [f"{topic}{number}" for topic in ("alpha", "beta", "gamma", "delta") for number in range(100)]


def test_the_engine_takes_every_training_setting():
    declared = {name for name, rules in SETTING_RULES.items() if rules.training}
    assert set(TrainingConfig.__struct_fields__) == declared | {"precision"}


@on_sqlite
def test_a_changed_setting_neither_passes_a_bad_batch_nor_clears_it(trainer):
    trainer.put()
    trainer.train(made_up(0, 120))
    bad = trainer.add(made_up(120, 240, next_topic))
    for stop_words in ([], ["any1"]):
        trainer.put(stop_words=stop_words)
        training = trainer.train()
        assert (training.status, training.suspects.settings) == ("rejected", [])
        assert trainer.run(batches.suspects) == [bad]


@on_sqlite
def test_a_harmful_setting_is_rejected_left_out_by_the_schedule_and_can_be_promoted(trainer):
    trainer.put()
    trainer.train(made_up(0, 120))
    trainer.put(stop_words=TELLING_WORDS)
    rejected = trainer.train()
    assert (rejected.status, rejected.suspects.settings) == ("rejected", ["stop_words"])
    assert "accuracy fell from" in rejected.reason
    assert trainer.train().status == "rejected"

    for start in (120, 160):
        scheduled = trainer.train(made_up(start, 40), "schedule")
        assert (scheduled.status, "stop_words" in scheduled.reason) == ("promoted", True)
    trainer.run(versions.promote, rejected.model)
    assert (trainer.project.serving, trainer.project.settings.stop_words) == (rejected.model, TELLING_WORDS)


@pytest.mark.parametrize("as_released", [False, True])
def test_a_rollback_takes_back_the_training_settings_and_no_others(trainer, as_released):
    trainer.put(stop_words=["any1"])
    trainer.train(made_up(0, 40))
    if as_released:
        stored = (
            '{"categories":null,"clusters":null,"features":[],"method":null,'
            '"multi_label":null,"profile":"fast","stop_words":["any1"]}'
        )
        with trainer.database.begin() as db:
            db.execute(update(tables.versions).values(recipe=stored))
    others = {"categories": {"alpha": "first"}, "multi_label": False, "precision": 0.7, "keep_models": 4}
    trainer.put(method="svm", features="words", stop_words=[], **others)
    trainer.run(versions.promote, trainer.train().model)

    trainer.run(versions.promote, 1)
    settings = trainer.project.settings
    assert (settings.method, settings.features, settings.stop_words) == (None, None, ["any1"])
    assert {name: getattr(settings, name) for name in others} == others
    trainer.run(versions.promote, 2)
    assert (trainer.project.settings.method, trainer.project.settings.stop_words) == ("svm", [])


@on_sqlite
@pytest.mark.parametrize("kind", ["categories", "clusters"])
def test_a_training_after_a_rollback_serves_the_newer_documents_again(trainer, kind):
    trainer.put(kind=kind)
    for start in (0, 60):
        trainer.train(made_up(start, 60))
    trainer.run(versions.promote, 1)
    assert (trainer.train().status, trainer.project.serving, trainer.project.held) == ("promoted", 3, False)
    assert trainer.train().status == "skipped"


@on_sqlite
def test_a_chosen_number_of_clusters_passes_the_gate(trainer):
    trainer.put(kind="clusters", clusters=4)
    trainer.train(made_up(0, 120))
    for count in (2, 12):
        trainer.put(clusters=count)
        assert trainer.train().status == "promoted"


@on_sqlite
def test_the_order_of_adding_does_not_reach_the_engine(trainer):
    trainer.put()
    documents = made_up(0, 40)
    trainer.add(random.Random(0).sample(documents, len(documents)))
    shuffled = trainer.read().dataset.ids
    trainer.run(projects.remove)
    trainer.put()
    trainer.add(documents)
    assert trainer.read().dataset.ids == shuffled
