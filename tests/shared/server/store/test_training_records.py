"""The queue of trainings and the list of versions, on SQLite and on PostgreSQL."""

import concurrent.futures
import json

import pytest
from sqlalchemy import update

from classmark.errors import NotFound, Unavailable
from classmark.server.store import projects, tables
from classmark.server.store.documents import batches
from classmark.server.store.training import leases, trainings, versions


@pytest.fixture
def project_id(database):
    with database.begin() as db:
        return projects.put(db, "news", {"retrain_every": 1, "keep_models": 2})[0].id


@pytest.fixture
def db(database, project_id):
    with database.begin() as connection:
        yield connection


def add_version(db, project_id, serve):
    number = versions.reserve(db, project_id)
    versions.record(
        db,
        project_id,
        number,
        checksum="c",
        profile="fast",
        recipe="{}",
        fingerprint="",
        metrics={},
        report={},
    )
    if serve:
        versions.serve(db, project_id, number, baseline=False)


def add_document(db, project_id, **document):
    batches.add(db, project_id, *batches.parse_documents([json.dumps(document).encode()]))


def test_rivals_claim_a_training_once(database, project_id):
    def in_transaction(step):
        with database.begin() as db:
            return step(db)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        queued = pool.map(in_transaction, [lambda db: trainings.request(db, project_id, "schedule").id] * 4)
        assert len(set(queued)) == 1
        assert sum(map(bool, pool.map(in_transaction, [trainings.claim] * 4))) == 1


def test_a_lapsed_training_resumes_under_its_id_and_fences_out_its_first_trainer(db, project_id):
    trainings.request(db, project_id, "request")
    first = trainings.claim(db)
    trainings.request(db, project_id, "request")
    assert trainings.claim(db) is None
    leases.record(db, first, leased_until=0)
    second = trainings.claim(db)
    assert (second.id, second.deaths, leases.renew(db, first)) == (first.id, 1, False)
    leases.release(db, second, "An outage.")
    assert trainings.claim(db).deaths == 1


def test_a_training_waits_for_pending_pages(db, project_id):
    add_document(db, project_id, html="<p>unread")
    trainings.request(db, project_id, "request")
    assert trainings.claim(db) is None


def test_a_repair_does_not_wait_for_urls_nor_for_a_training_that_does(db, project_id):
    add_document(db, project_id, url="http://example.org/")
    for trigger in ("request", "repair", "schedule", "repair"):
        trainings.request(db, project_id, trigger)
    repair = trainings.claim(db)
    trainings.finish(db, repair, "promoted", "")
    assert (repair.row.trigger, trainings.claim(db)) == ("repair", None)
    assert [t.status for t in trainings.listing(db, repair.project)] == ["promoted", "queued"]


def test_a_training_that_is_handed_back_lets_others_have_their_turn(db, project_id):
    other = projects.put(db, "other", {})[0].id
    for one in (project_id, other):
        trainings.request(db, one, "request")
    leases.release(db, trainings.claim(db), "An outage.")
    assert [trainings.claim(db).project.id for _ in range(2)] == [other, project_id]


def test_a_project_is_due_only_after_a_first_training_its_interval_and_a_change(db, project_id):
    def due():
        return trainings.is_due(db, projects.by_id(db, project_id))

    add_document(db, project_id, text="one", labels="x")
    assert not due()
    trainings.request(db, project_id, "request")
    trainings.finish(db, trainings.claim(db), "promoted", "")
    db.execute(update(tables.trainings).values(finished=1))
    assert not due()
    add_document(db, project_id, text="two", labels="x")
    assert due()
    projects.put(db, "news", {"retrain_every": 1e10})
    assert not due()


def test_changes_that_a_repair_left_out_are_due_when_the_hold_ends(db, project_id):
    for _ in range(2):
        add_version(db, project_id, serve=True)
    versions.promote(db, project_id, 1)
    versions.mark_damaged(db, project_id, 1)
    trainings.finish(db, trainings.claim(db), "promoted", "")
    db.execute(update(tables.trainings).values(finished=1))
    versions.promote(db, project_id, 2)
    assert trainings.is_due(db, projects.by_id(db, project_id))


def test_a_rollback_holds_until_a_person_acts(db, project_id):
    for _ in range(2):
        add_version(db, project_id, serve=True)
    for act in (
        lambda: versions.promote(db, project_id, 2),
        lambda: trainings.request(db, project_id, "request"),
    ):
        versions.promote(db, project_id, 1)
        versions.promote(db, project_id, 1)  # a client's retry must not end the hold
        assert projects.by_id(db, project_id).held
        act()
        assert not projects.by_id(db, project_id).held


def test_pruning_keeps_the_newest_and_the_last_three_promoted(db, project_id):
    for serve in (True, True, True, True, False, False, False):
        add_version(db, project_id, serve)
    versions.promote(db, project_id, 1)
    project = projects.by_id(db, project_id)
    versions.retire_old(db, project)
    assert [version.version for version in versions.retained(db, project_id)] == [7, 6, 4, 3, 1]
    db.commit()
    with pytest.raises(NotFound):
        versions.for_job(db.engine, project, 5)


def test_a_damaged_serving_version_refuses_jobs_and_queues_its_repair(db, project_id):
    add_version(db, project_id, serve=True)
    versions.mark_damaged(db, project_id, 1)
    with pytest.raises(Unavailable):
        versions.for_job(db.engine, projects.by_id(db, project_id), None)
    assert trainings.claim(db).row.trigger == "repair"
