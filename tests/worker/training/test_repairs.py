"""Trainings after a fault in the model store, stepped by hand on storage with no workers."""

import time

import pytest
from sqlalchemy import delete, update

from classmark.server import cleanup
from classmark.server.registry import StoreUnavailable
from classmark.server.store import projects, tables
from classmark.server.store.documents import collection
from classmark.server.store.training import clusters, versions
from classmark_worker import artifacts
from tests.shared.collected import collected
from tests.worker.training.conftest import on_sqlite
from tests.worker.training.test_retraining import made_up, next_topic


def test_repaired_clusters_keep_their_ids_and_names(trainer):
    trainer.put(kind="clusters", clusters=4)
    trainer.train(made_up(0, 120))
    [alpha] = [int(cluster) for cluster, ids in trainer.version(1).members.items() if "0" in ids]
    trainer.run(projects.name_cluster, alpha, "Mine")
    trainer.add(made_up(120, 160)[1::4])  # which changes the order of size
    assert trainer.repair().model == 2

    project = trainer.project
    with trainer.database.begin() as db:
        listing = clusters.listing(db, project)
    assert {cluster.id for cluster in listing.clusters} == {1, 2, 3, 4}
    assert [cluster.id for cluster in listing.clusters if cluster.name == "Mine"] == [alpha]
    scorer = artifacts.load_scorer(trainer.services.registry, "clusters", "news", 2, project.checksum)
    assert scorer.assign([made_up(0, 1)[0]["text"]])[0].cluster["id"] == alpha
    assert (project.free_cluster_id, trainer.train(made_up(400, 20)).status) == (5, "promoted")
    assert "0" in trainer.version(3).members[str(alpha)]


@pytest.mark.parametrize("kind", ["categories", "clusters"])
def test_a_repair_after_a_rollback_rebuilds_what_was_serving(trainer, kind):
    def collect(name):
        row = collected(trainer.project.id, name, f"{name} alpha1", time=time.time())
        collection.store_collected(trainer.database, [row])

    trainer.put(kind=kind)
    collect("before")
    trainer.train(made_up(0, 40))
    collect("since")
    trainer.put(stop_words=["any1"])
    assert trainer.train([*made_up(40, 20), {"id": "0", "text": "changed", "labels": "beta"}]).model == 2
    trainer.run(versions.promote, 1)
    for number in (3, 4):
        assert (trainer.repair().status, trainer.project.serving) == ("promoted", number)
        assert trainer.version(number).fingerprint == trainer.version(1).fingerprint
        assert trainer.version(number).recipe == trainer.version(1).recipe
    assert (trainer.project.held, trainer.project.settings.stop_words) == (True, [])


@on_sqlite
def test_a_repair_is_skipped_once_a_sound_version_is_chosen(trainer):
    trainer.put()
    for start in (0, 40):
        trainer.train(made_up(start, 40))
    trainer.run(versions.mark_damaged, 2)
    trainer.run(versions.promote, 1)
    assert (trainer.step().status, trainer.project.serving) == ("skipped", 1)


@on_sqlite
def test_an_unreadable_model_counts_as_damaged(trainer):
    trainer.put()
    trainer.train(made_up(0, 40))
    (trainer.folder / "1" / "model.joblib").unlink()
    (trainer.folder / "1" / "model.joblib").mkdir()
    assert (trainer.train().status, trainer.version(1).state) == ("promoted", "damaged")


@on_sqlite
def test_a_lasting_error_fails_a_training_and_a_store_that_is_away_does_not(trainer, monkeypatch):
    def away(*_):
        raise StoreUnavailable("The model store does not answer.")

    trainer.put()
    trainer.folder.write_text("in the way")
    failed = trainer.train(made_up(0, 40))
    assert (failed.status, str(trainer.folder) in failed.reason) == ("failed", True)
    monkeypatch.setattr(trainer.services.registry, "publish", away)
    assert trainer.train().status == "running"


def test_the_files_of_a_version_that_was_never_recorded_are_removed(trainer, monkeypatch):
    def tidied():
        cleanup.run(trainer.services)
        return sorted(path.name for path in trainer.folder.iterdir())

    def save_and_die(*arguments):
        save(*arguments)
        assert tidied() == ["1"]  # while it may still be recorded
        raise SystemExit

    save = artifacts.save
    monkeypatch.setattr(cleanup, "RETIREMENT_SECONDS", 0)
    monkeypatch.setattr(artifacts, "save", save_and_die)
    trainer.put()
    with pytest.raises(SystemExit):
        trainer.train(made_up(0, 40))
    monkeypatch.setattr(artifacts, "save", save)
    with trainer.database.begin() as db:
        db.execute(update(tables.trainings).values(leased_until=0))
    assert (trainer.step().model, tidied()) == (2, ["2"])


@on_sqlite
def test_a_repair_lets_in_nothing_that_the_gate_has_not_seen(trainer):
    trainer.put()
    trainer.train(made_up(0, 120))
    trainer.add(made_up(120, 240, next_topic))
    trainer.put(method="importance")
    assert trainer.repair().status == "promoted"
    assert trainer.version(2).fingerprint == trainer.version(1).fingerprint
    assert trainer.train().status == "rejected"


@on_sqlite
def test_a_training_is_gated_though_the_serving_files_are_lost(trainer):
    trainer.put()
    trainer.train(made_up(0, 120))
    (trainer.folder / "1" / "model.joblib").unlink()
    assert trainer.train(made_up(120, 240, next_topic)).status == "rejected"
    assert (trainer.step().trigger, trainer.project.serving) == ("repair", 3)
    assert trainer.version(3).fingerprint == trainer.version(1).fingerprint


@on_sqlite
def test_a_repair_whose_documents_are_gone_learns_from_the_latest(trainer):
    trainer.put()
    first = trainer.add(made_up(0, 40))
    trainer.train()
    trainer.add(made_up(40, 40))
    with trainer.database.begin() as db:
        db.execute(delete(tables.documents).where(tables.documents.c.batch_id == first))
    repair = trainer.repair()
    assert (repair.status, repair.documents["labelled"]) == ("promoted", 40)


@on_sqlite
def test_a_version_newer_than_the_process_that_cannot_load_it_is_not_rebuilt(trainer):
    trainer.put()
    started = time.time()
    trainer.train(made_up(0, 40))
    with trainer.database.begin() as db:
        versions.mark_damaged(db, trainer.project.id, 1, created_before=started)
    assert trainer.version(1).state == "sound"
