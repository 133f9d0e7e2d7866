"""The clean-up, stepped by hand on storage with no workers."""

import concurrent.futures

import pytest
from cachetools import TTLCache
from sqlalchemy import update

from classmark.environment import Environment
from classmark.messages.jobs import JobOptions
from classmark.messages.operations import KeyRequest
from classmark.server import cleanup
from classmark.server.ledger import consumers, jobs, retention
from classmark.server.ledger.job_spec import JobSpec
from classmark.server.services import Services
from classmark.server.store import keys, projects, tables
from classmark.server.store.documents import collection, listing
from tests.shared.collected import collected
from tests.shared.server.store.test_training_records import add_version


@pytest.fixture
def services(database, redis_url, tmp_path):
    url = database.url.render_as_string(hide_password=False)
    services = Services(Environment(home=tmp_path, redis_url=redis_url, database_url=url))
    with database.begin() as db:
        project, _ = projects.put(db, "news", {})
    yield services
    retention.purge(services.ledger, project.id, project.name)  # other tests share this Redis
    services.database.dispose()


def test_a_consumer_whose_key_is_being_made_is_not_removed(services, database):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        with database.begin() as db:
            key = keys.create(db, KeyRequest("consume", "news"))
            consumers.synchronize(services.ledger, keys.consumers(db))
            clean_up = pool.submit(cleanup.run, services)
            concurrent.futures.wait([clean_up], 0.5)  # time to do harm, if nothing holds it back
        clean_up.result()
    assert key.id in services.ledger.redis.acl_users()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_model_store_that_is_away_stops_no_other_work(services, database, monkeypatch):
    def refuse(*_):
        raise OSError("The model store does not answer.")

    monkeypatch.setattr(services.registry, "remove", refuse)
    with database.begin() as db:
        add_version(db, projects.find(db, "news").id, serve=False)
        db.execute(update(tables.versions).values(state="retired", retired=1))
        key = keys.create(db, KeyRequest("consume", "news"))
    cleanup.run(services)
    assert key.id in services.ledger.redis.acl_users()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_busy_project_is_evicted_less_often_but_still_is(services, database, monkeypatch):
    project, now = projects.find(database, "news"), [0]
    monkeypatch.setattr(
        cleanup, "_evicted_lately", TTLCache(9, cleanup.BUSY_EVICTION_SECONDS, lambda: now[0])
    )
    jobs.accept(
        services.ledger, JobSpec(project.id, "news", 1, ""), project.settings, JobOptions(), [b"1"], None
    )

    def left_at(second):
        now[0] = second
        collection.store_collected(database, [collected(project.id, f"long expired {second}", time=1)])
        cleanup.run(services)
        with database.connect() as db:
            return listing.counts(db, project.id).unlabelled

    assert [left_at(second) for second in (0, 2, 4, 11)] == [0, 1, 2, 0]
