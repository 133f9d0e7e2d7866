"""A stories project's state through erasures and the loss of Redis."""

import msgspec
import pytest
from sqlalchemy import update

from classmark.server import erasure
from classmark.server.ledger import activity, story_log
from classmark.server.ledger.connection import key
from classmark.server.store import tables
from classmark.server.store.documents import collection
from classmark_engine.stories import record, tracker
from tests.engine.themes import texts_on, unrelated
from tests.worker.jobs.steps import assign, create, results, submit, work

SPACE = texts_on("space", 4)
SECRET = {"id": "secret-id", "text": f"Secret name\n{SPACE[0]}"}
SECOND, THIRD = (
    {"id": name, "text": f"{name} {'long ' * 20}\n{text}"}
    for name, text in zip("bc", SPACE[1:3], strict=True)
)
COPY = {"id": "copy", "text": f"A woman\n{SPACE[0]}"}
only_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def project(services):
    return create(services, "news", kind="stories")


def stored(services, project):
    return b"".join(entry.record for entry in story_log.read(services.ledger, project.id))


def listed_names(services, project):
    with services.database.connect() as db:
        return [story.name for story in collection.running_stories(db, project.id, 3600)]


def as_version_1(services, project):
    """Write the log again as the first release wrote it."""
    entries = list(story_log.read(services.ledger, project.id))
    services.ledger.redis.delete(key("stories", project.id))
    for entry in entries:
        _, time, free_id, (stories, originals) = msgspec.msgpack.decode(entry.record)
        old = msgspec.msgpack.encode([[1, 2], time, free_id, [[story[:6] for story in stories], originals]])
        services.ledger.redis.xadd(key("stories", project.id), {"record": old})


@pytest.mark.parametrize("version", [1, 2])
def test_an_erased_article_leaves_its_story_to_the_next(services, project, version):
    assign(services, "news", [SECRET])
    [second] = assign(services, "news", [SECOND])
    [other] = assign(services, "news", [{"text": unrelated(1, length=30)[0]}])
    if version == 1:
        as_version_1(services, project)
    assert second["cluster"]["name"] == "Secret name"
    assert erasure.erase_from_stories(services, project, "secret-id")
    assert b"secret" not in stored(services, project).lower()

    name = tracker._headline(SECOND["text"])
    assert sorted(listed_names(services, project)) == sorted([name, other["cluster"]["name"]])
    later = assign(services, "news", [THIRD, COPY])
    assert [(r["cluster"]["id"], r["cluster"]["name"], r.get("duplicate_of")) for r in later] == [
        (1, name, None)
    ] * 2
    _, free_id, _ = record.decode(next(story_log.read(services.ledger, project.id)).record)
    assert (free_id, erasure._RECORD_VERSION) == (3, record._VERSION)


@only_sqlite
def test_an_article_that_was_not_collected_is_erased_even_after_its_own_record_has_expired(services, project):
    assign(services, "news", [SECRET], collect=False)
    assign(services, "news", [SECOND], collect=False)
    services.ledger.redis.xtrim(key("stories", project.id), 1, approximate=False)
    held = activity.backlog(services.ledger, project.id).bytes - len(stored(services, project))
    assert erasure.erase_from_stories(services, project, "secret-id")
    assert not erasure.erase_from_stories(services, project, "secret-id")
    assert activity.backlog(services.ledger, project.id).bytes - len(stored(services, project)) == held
    [third] = assign(services, "news", [THIRD])
    assert (third["cluster"]["id"], third["cluster"]["name"][:6]) == (1, "c long")


@only_sqlite
def test_erasing_a_later_article_keeps_the_name(services, project):
    assign(services, "news", [SECRET, SECOND])
    assert erasure.erase_from_stories(services, project, "b")
    assert assign(services, "news", [COPY])[0]["duplicate_of"] == "secret-id"
    assert listed_names(services, project) == ["Secret name"]


@only_sqlite
def test_an_erasure_overtakes_the_answers_that_a_worker_is_making(services, project, monkeypatch):
    assign(services, "news", [SECRET])
    job, keep = submit(services, "news", [COPY]), collection.store_collected

    def erase_and_keep(*arguments):
        erasure.erase_from_stories(services, project, "secret-id")
        keep(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(collection, "store_collected", erase_and_keep)
        work(services)
    assert results(services, job) == []
    work(services)
    [result] = results(services, job)
    assert (result["cluster"]["name"], result.get("duplicate_of")) == ("A woman", None)
    assert listed_names(services, project) == ["A woman"]


@pytest.mark.parametrize("counted", [True, False])
def test_story_ids_go_on_after_redis_is_lost(services, project, counted):
    first, second = ([{"text": text}] for text in unrelated(2, length=30))
    assign(services, "news", first, collect=not counted)
    if not counted:  # as the first release left it
        with services.database.begin() as db:
            db.execute(update(tables.projects).values(free_cluster_id=1))
    services.ledger.redis.flushall()
    assert assign(services, "news", second)[0]["cluster"]["id"] == 2
