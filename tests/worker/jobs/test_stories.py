"""A stories project's state through merges, erasures and the loss of Redis, and its alerts."""

import time

import msgspec
import pytest
from sqlalchemy import select

from classmark.server import erasure
from classmark.server.ledger import activity, story_log
from classmark.server.ledger.connection import key
from classmark.server.store import projects, stories, story_listing, tables
from classmark.server.store.documents import collection
from classmark_engine.stories import articles, record
from tests.engine.stories.test_stories import splinters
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
    return create(services, "news", kind="stories", webhook="https://example.org/hook", story_alert=3)


def stored(services, project):
    return b"".join(entry.record for entry in story_log.read(services.ledger, project.id))


def listed(services, project, since=None):
    with services.database.connect() as db:
        return story_listing.list_stories(db, project, since)


def listed_names(services, project):
    return [story.name for story in listed(services, project)]


def events(services):
    with services.database.connect() as db:
        bodies = db.scalars(select(tables.events.c.body).order_by(tables.events.c.seq))
        return list(map(msgspec.json.decode, bodies))


def merge(services, project, ids):
    with services.database.begin() as db:
        return stories.merge(db, projects.lock(db, project.id), ids)


def as_version_1(services, project):
    """Write the log again as the first release wrote it."""
    entries = list(story_log.read(services.ledger, project.id))
    services.ledger.redis.delete(key("stories", project.id))
    for entry in entries:
        _, made, free_id, (changed, originals, _) = msgspec.msgpack.decode(entry.record)
        old = msgspec.msgpack.encode([[1, 2], made, free_id, [[story[:6] for story in changed], originals]])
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

    name = articles.headline(SECOND["text"])
    assert sorted(listed_names(services, project)) == sorted([name, other["cluster"]["name"]])
    later = assign(services, "news", [THIRD, COPY])
    assert [(r["cluster"]["id"], r["cluster"]["name"], r.get("duplicate_of")) for r in later] == [
        (1, name, None)
    ] * 2
    _, free_id, _ = record.decode(next(story_log.read(services.ledger, project.id)).record)
    assert (free_id, erasure._RECORD_VERSION) == (3, record._VERSION)
    assert erasure._Story.__struct_fields__ == record.Story.__struct_fields__  # or a rewrite would lose some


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


def test_an_erased_article_leaves_the_alert_that_waits_for_delivery(services, project):
    assign(services, "news", [SECRET, SECOND, THIRD])
    assert events(services)[0]["story"]["name"] == "Secret name"
    erasure.erase_from_stories(services, project, "secret-id")
    [alert] = events(services)
    assert "secret" not in str(alert).lower() and [alert["story"]["name"]] == listed_names(services, project)
    for document in SECOND, THIRD:
        erasure.erase_from_stories(services, project, document["id"])
    assert events(services) == []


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


def test_story_ids_go_on_after_redis_is_lost(services, project):
    first, second = ([{"text": text}] for text in unrelated(2, length=30))
    assign(services, "news", first, collect=False)
    services.ledger.redis.flushall()
    assert assign(services, "news", second)[0]["cluster"]["id"] == 2
    assert len(listed(services, project)) == 2


@only_sqlite
def test_answers_that_were_dropped_leave_no_story_behind(services, project, monkeypatch):
    assign(services, "news", [SECRET])
    job = submit(services, "news", [{"text": unrelated(1, length=30)[0]}])
    with monkeypatch.context() as patch:
        patch.setattr(
            collection,
            "store_collected",
            lambda *_: erasure.erase_from_stories(services, project, "secret-id"),
        )
        work(services)
    work(services)
    assert [story.id for story in listed(services, project)] == [results(services, job)[0]["cluster"]["id"]]


@only_sqlite
def test_a_dropped_story_is_neither_listed_nor_announced_when_another_job_comes_first(
    services, project, monkeypatch
):
    assign(services, "news", [SECRET])
    text, other = unrelated(2, length=30)
    job = submit(services, "news", [{"id": name, "text": text} for name in "xyz"])

    def erase_and_submit(*_):
        erasure.erase_from_stories(services, project, "secret-id")
        submit(services, "news", [{"text": other}], collect=False)

    with monkeypatch.context() as patch:
        patch.setattr(collection, "store_collected", erase_and_submit)
        work(services)
    while not results(services, job):
        work(services)
    story_id = results(services, job)[0]["cluster"]["id"]
    assert [story.id for story in listed(services, project) if story.size == 3] == [story_id]
    assert [event["story"]["id"] for event in events(services)] == [story_id]


@only_sqlite
def test_a_trial_sees_a_merge_at_once(services, project):
    [first, _] = assign(services, "news", [{"text": unrelated(1, length=30)[0]}, SECRET])
    merge(services, project, [1, 2])
    [tried] = assign(services, "news", [COPY], collect=False, publish=False)
    assert tried["cluster"] == first["cluster"] | {"merged": [2]}


@only_sqlite
def test_a_merge_by_request_can_bring_the_alert(services, project):
    assign(services, "news", [{"text": unrelated(1, length=30)[0]}, SECRET, SECOND])
    with services.database.begin() as db:
        assert story_listing.merge_and_describe(db, project, [1, 2]).size == 3
    assert [event["type"] for event in events(services)] == ["merge", "story"]


def test_stories_are_listed_in_their_articles_time(services, project):
    page = f'<meta property="article:published_time" content="2019-05-02T08:00+02:00"><p>{SPACE[1]}'
    dated = [
        {"text": SPACE[0], "date": "2019-05-03"},
        {"html": page},
        {"text": SPACE[2], "date": "2999-01-01"},
    ]
    assert [result["cluster"]["id"] for result in assign(services, "news", dated)] == [1, 1, 2]
    current, old = listed(services, project, since=0)
    assert (f"{old.first:%F %H}", f"{old.last:%F}", old.size, old.today) == (
        "2019-05-02 06",
        "2019-05-03",
        2,
        0,
    )
    assert (current.recent, current.today) == (1, 1)
    assert current.last.timestamp() <= time.time()
    assert listed(services, project, since=old.last.timestamp() + 1) == [current]


def test_a_story_is_announced_once_and_its_merge_too(services, project):
    first, later = ([{"text": text} for text in texts] for texts in splinters())
    for documents in first, later[:5], later[5:]:
        [*_, result] = assign(services, "news", documents)
    merged, announced = events(services)
    assert (merged["type"], merged["ids"], merged["into"], result["cluster"]["merged"]) == (
        "merge",
        [2],
        1,
        [2],
    )
    assert (announced["type"], announced["story"]["id"], announced["story"]["size"]) == ("story", 1, 7)
    assert [(story.id, story.size, story.today, story.merged) for story in listed(services, project)] == [
        (1, 8, 8, [2])
    ]


def test_a_person_names_and_merges_stories_and_then_erases_an_article(services, project):
    others = [{"text": text} for text in unrelated(2, length=30)]
    assign(services, "news", [*others, SECRET, SECOND])
    with services.database.begin() as db:
        stories.give_name(db, project, 3, "Launch")
    assert (merge(services, project, [3, 2]), merge(services, project, [1, 3])) == (2, 1)
    assert [(story.id, story.name, story.size) for story in listed(services, project)] == [(1, "Launch", 4)]
    [result] = assign(services, "news", [COPY])
    assert (result["cluster"]["id"], result["cluster"]["name"]) == (1, "Launch")
    assert sorted(result["cluster"]["merged"]) == [2, 3]
    assert [event["type"] for event in events(services)] == ["merge", "merge", "story"]

    assert erasure.erase_from_stories(services, project, "secret-id")
    assert b"secret" not in stored(services, project).lower()
    assign(services, "news", [SECOND])
    with services.database.begin() as db:
        assert "secret" not in str(db.execute(select(tables.stories)).all()).lower()
        assert (story_listing.describe(db, project, 3).size, stories.pending_merges(db, project.id)) == (
            4,
            [],
        )
        stories.expire(db, project.id, before=time.time())
        assert not db.execute(select(tables.stories)).all()
