"""Collecting the documents of jobs, and evicting them."""

import time

import msgspec
import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from classmark import limits
from classmark.messages.projects import Settings
from classmark.server.store import driver, projects, tables
from classmark.server.store.database import OUTAGES
from classmark.server.store.documents import (
    collection,
    eviction,
    listing,
)
from tests.shared.collected import collected
from tests.shared.server.store.documents.stored_project import doc


def test_a_replayed_older_job_does_not_replace_newer_content(store):
    store.collect("a", "newer", when=200)
    store.collect("a", "older", when=100)
    assert [document.text for document in store.listed()] == ["newer"]


def test_eviction_is_by_age_count_and_bytes_and_spares_what_people_added(store, monkeypatch):
    now = time.time()
    for age in range(10):
        store.collect(f"d{age}", "x" * 100, when=now - 100 * age)
    store.add({"id": "d9", "labels": ["kept"]}, {"id": "uploaded", "text": "no label"})

    def left(seconds, **settings):
        eviction.evict(store.engine, store.id, Settings(keep_documents=seconds, **settings))
        return {document.id for document in store.listed()} - {"d9", "uploaded"}

    assert left(650) == {f"d{age}" for age in range(7)}
    assert left(650, max_collected=5) == {f"d{age}" for age in range(5)}
    monkeypatch.setattr(limits, "COLLECTED_BYTES", 250)
    assert len(left(650, max_collected=2 * limits.COLLECTED_DOCUMENTS)) == 5  # the bytes grow with the count
    assert left(650) == {"d0", "d1"}
    assert len(store.listed()) == 4


def test_large_batches_make_way_for_themselves_but_never_drop_the_newest(store):
    with store.engine.begin() as db:
        projects.put(db, "news", {"max_collected": 500})
        other = projects.put(db, "other", {})[0].id
    collection.store_collected(store.engine, [collected(other, "oldest of all", time=0.5)])

    def held_after(*numbers):
        eviction.cutoff.cache_clear()
        collection.store_collected(store.engine, [collected(store.id, str(n), time=1 + n) for n in numbers])
        return {int(document.id) for document in store.listed(limit=2000)}

    for end in range(300, 1501, 300):
        held = held_after(*range(end - 300, end))
        assert held >= set(range(max(0, end - 500), end))
    assert len(held) == (800 if store.engine.dialect.name == "sqlite" else 1500)
    for _ in range(3):  # ids that come again take no room
        assert held_after(*range(1200, 1500)) >= set(range(1000, 1500))
    with store.engine.connect() as db:
        assert listing.counts(db, other).unlabelled == 1


def test_a_deleted_projects_batch_is_dropped_and_holds_up_no_other(store):
    collection.store_collected(store.engine, [collected("deleted", str(n)) for n in range(40)])
    store.add(doc("a", "added", "x"))
    store.collect("b", "collected")
    with store.engine.connect() as db:
        assert db.scalars(select(tables.collected.c.id)).all() == ["b"]


@pytest.mark.parametrize("stored_meanwhile", [False, True])
def test_a_large_batch_stores_every_column_and_replaces_only_older_rows(store, monkeypatch, stored_meanwhile):
    full = {"story": "7", "hash": "h", "date": 1.5, "metadata": b"{}", "fields": "{}", "labels": '["y"]'}
    batch = [
        msgspec.structs.replace(
            collected(store.id, str(n), "\\N\té\n" * n * 50, time=2), label_bits=1 << 62, **full
        )
        for n in range(40)
    ]
    older, newer = collected(store.id, "0", "older", time=1), collected(store.id, "1", "newer", time=3)
    collection.store_collected(store.engine, [older, newer])
    if stored_meanwhile:
        monkeypatch.setattr(collection, "_KNOWN_HASHES", f"{collection._KNOWN_HASHES} AND false")
    collection.store_collected(store.engine, batch)
    with store.engine.connect() as db:
        rows = db.execute(select(*tables.collected.c[collection.CollectedDocument.__struct_fields__])).all()
    assert set(map(tuple, rows)) == set(map(msgspec.structs.astuple, [batch[0], newer, *batch[2:]]))


def test_ids_with_one_hash_never_mix_their_contents(store, monkeypatch):
    first = collected(store.id, "a", "text of a", time=1)
    monkeypatch.setattr(collection, "id_hash", lambda *_: first.id_hash)
    collection.store_collected(store.engine, [first])
    collection.store_collected(
        store.engine, [msgspec.structs.replace(first, id="b", text="text of b", time=2)]
    )
    assert [(document.id, document.text) for document in store.listed()] == [("b", "text of b")]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_collecting_locks_the_project_first_as_its_deletion_does(store, monkeypatch):
    statement, free = collection._statement, []

    def looking(*arguments):
        with store.engine.begin() as db:
            free.append(db.scalars(select(tables.projects.c.id).with_for_update(skip_locked=True)).all())
        return statement(*arguments)

    monkeypatch.setattr(collection, "_statement", looking)
    store.collect("a", "text")
    assert free == [[]]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_lost_connection_is_an_outage_that_names_its_cause(store, caplog):
    with pytest.raises(OUTAGES, match="administrator command"), driver.transaction(store.engine) as cursor:
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    assert projects.find(store.engine, "news").id == store.id


def test_a_lookup_leaves_the_next_transaction_able_to_roll_back(store):
    with pytest.raises(DBAPIError):
        driver.first_row(store.engine, select(text("no_such_column")))
    projects.find(store.engine, "news")
    with store.engine.connect() as db:
        projects.put(db, "undone", {})
    with store.engine.connect() as db:
        assert [project.name for project in projects.list_all(db)] == ["news"]


@pytest.mark.parametrize("by_cleanup", [True, False])
def test_a_correction_for_an_evicted_text_never_relabels_another(store, by_cleanup):
    store.add(*(doc(name, name, "x") for name in ("reused", "same", "resent", "shown")))
    for name in ("reused", "same", "resent", "shown"):
        store.collect(name, name if name == "same" else "another text")
    if by_cleanup or store.engine.dialect.name != "sqlite":
        eviction.evict(store.engine, store.id, Settings(keep_documents=0))
    else:
        with store.engine.begin() as db:
            projects.put(db, "news", {"max_collected": 1})
        store.collect("newest", "text")
        collection.store_collected(
            store.engine, [collected(store.id, str(n), time=time.time()) for n in range(200)]
        )
    store.add(doc("resent", "resent", "x"))
    store.add({"id": "shown", "labels": "y"}, prefer_added=True)
    added = store.add(*({"id": name, "labels": "z"} for name in ("reused", "same", "resent", "shown")))
    assert [error.index for error in added.errors] == [0, 3]
    labels = {"reused": "x", "same": "z", "resent": "z", "shown": "y"}
    assert store.labelled() == {name: (name, [label]) for name, label in labels.items()}
