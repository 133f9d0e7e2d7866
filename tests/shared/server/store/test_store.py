"""Documents, batches and collection, on SQLite and on PostgreSQL."""

import itertools
import json
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from classmark import limits
from classmark.errors import Conflict, Invalid, NotFound
from classmark.messages.documents import DocumentFilter
from classmark.messages.validation import Clean
from classmark.server.store import driver, projects, short_writes, tables
from classmark.server.store.database import OUTAGES
from classmark.server.store.documents import (
    batches,
    categories,
    collection,
    corpus,
    eviction,
    history,
    id_clashes,
    listing,
    pending,
    removal,
)
from tests.servers import sample
from tests.shared.collected import collected


class Shelf:
    def __init__(self, engine, name="news"):
        self.engine = engine
        with engine.begin() as db:
            self.id = projects.put(db, name, {})[0].id

    def run(self, function, *arguments, **options):
        with self.engine.begin() as db:
            return function(db, self.id, *arguments, **options)

    def add(self, *given, on_id_clash="replace", **options):
        entries, errors = batches.read([json.dumps(document).encode() for document in given])
        self.notes = self.run(id_clashes.resolve, [entry.document for entry in entries], on_id_clash)
        return self.run(batches.add, entries, errors, **options)

    def collect(self, name, text, when=None, label="guess", page_hash=None):
        row = collected(self.id, name, text, time=when or time.time(), label=label, hash=page_hash)
        collection.keep(self.engine, [row])

    def listed(self, **filters):
        return self.run(listing.page, DocumentFilter(**filters)).documents

    def taught(self, without=()):
        with self.engine.connect() as db:
            rows = corpus.added(db, self.id, labelled=True, without=without)
            return {row.id: (row.text, categories.unpack(row.labels)) for row in rows}


@pytest.fixture
def shelf(database):
    return Shelf(database)


def doc(name, text, *labels):
    return {"id": name, "text": text, "labels": list(labels)}


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    with database.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_settings_left_out_keep_their_value_and_the_kind_is_fixed(database):
    with database.begin() as db:
        assert projects.put(db, "p", {"precision": 0.9})[1]
        project, created = projects.put(db, "p", {"collect": False})
        assert (created, project.settings.precision, project.settings.collect) == (False, 0.9, False)
        with pytest.raises(Conflict):
            projects.put(db, "p", {"kind": "clusters", "precision": None})
        with pytest.raises(Invalid, match="clusters"):
            projects.put(db, "p", {"clusters": 5})


def test_taking_out_a_batch_restores_what_it_changed(shelf):
    shelf.add(doc("a", "one", "x"), doc("b", "two", "x"))
    before = shelf.taught()
    bad = shelf.add(doc("a", "spoilt", "y"), doc("b", "two", "x"), doc("c", "three", "y"), None)
    assert (bad.created, bad.updated, bad.unchanged, [error.index for error in bad.errors]) == (1, 1, 1, [3])
    assert shelf.taught(without=[bad.batch]) == before
    assert shelf.run(removal.take_out, bad.batch) == 2
    assert shelf.taught() == before
    assert shelf.run(categories.spellings) == {"x": "x"}
    with pytest.raises(NotFound):
        shelf.run(removal.take_out, bad.batch)


def test_labelling_what_a_job_brought_is_an_update(shelf):
    shelf.collect("a", "one")
    shelf.collect("b", "two")
    added = shelf.add({"id": "a", "labels": ["x"]}, doc("b", "two", "x"), doc("c", "three", "x"))
    assert (added.created, added.updated) == (1, 2)


def test_labels_that_differ_in_case_or_space_are_one_category(shelf):
    shelf.add(doc("a", "one", "Fußball"), doc("b", "two", " FUSSBALL "))
    shelf.add(doc("c", "three", "fußball"))
    assert shelf.run(categories.sizes) == {"Fußball": 3}


def test_a_rename_merges_respells_and_can_be_undone(shelf):
    shelf.add(doc("a", "one", "cat"), doc("b", "two", "dog", "cat"), doc("c", "three", "fish"))
    before = shelf.taught()
    renamed = shelf.run(batches.rename, {"cat": "Pet", "dog": "pet", "fish": "Fish"})
    assert shelf.run(categories.sizes) == {"Pet": 2, "Fish": 1}
    shelf.run(removal.take_out, renamed.batch)
    assert shelf.taught() == before
    assert shelf.run(categories.spellings)["fish"] == "fish"


def test_taking_out_a_batch_also_takes_out_what_a_rename_made_of_it(shelf):
    shelf.add(doc("a", "one", "x"))
    bad = shelf.add(doc("b", "two", "x"))
    shelf.run(batches.rename, {"x": "y"})
    assert shelf.taught(without=[bad.batch]) == {"a": ("one", ["y"])}
    shelf.run(removal.take_out, bad.batch)
    assert shelf.taught() == {"a": ("one", ["y"])}


def test_a_rename_does_not_make_old_content_the_last_seen(shelf):
    shelf.add(doc("a", "old", "x"))
    shelf.collect("a", "new")
    shelf.run(batches.rename, {"x": "y"})
    shelf.add({"id": "a", "labels": ["z"]})
    assert shelf.taught() == {"a": ("new", ["z"])}


def test_a_correction_and_a_confirmation_outlast_a_rename_and_a_new_date(shelf):
    shelf.collect("a", "one", label="x")
    for _ in range(2):
        shelf.add({"id": "a", "labels": ["x"]})
    [correction] = shelf.run(listing.corrections, 0)
    shelf.run(batches.rename, {"x": "y"})
    shelf.add({"id": "a", "text": "one", "date": "2027-01-01"})
    assert shelf.run(listing.corrections, 0) == [correction]
    with shelf.engine.connect() as db:
        assert db.scalar(select(tables.documents.c.checked).where(tables.documents.c.current))


def test_taking_out_a_batch_takes_its_labels_off_what_was_sent_again_without_any(shelf):
    shelf.add(doc("a", "one", "good"))
    bad = shelf.add({"id": "a", "labels": ["bad"]}, doc("b", "two", "bad"))
    shelf.add({"id": "a", "text": "one", "metadata": 1}, {"id": "b", "text": "two", "metadata": 2})
    assert shelf.taught(without=[bad.batch]) == {"a": ("one", ["good"])}
    shelf.run(removal.take_out, bad.batch)
    assert [(d.labels, bytes(d.metadata)) for d in shelf.listed()] == [(None, b"2"), (["good"], b"1")]


@pytest.mark.parametrize("rename_first", [True, False])
def test_a_rename_and_a_new_date_are_undone_apart(shelf, rename_first):
    steps = [
        lambda: shelf.run(batches.rename, {"x": "y"}),
        lambda: shelf.add({"id": "a", "text": "one", "date": "2027-01-01"}),
    ]
    shelf.add(doc("a", "one", "x"))
    first, _ = (step() for step in (steps if rename_first else steps[::-1]))
    shelf.run(removal.take_out, first.batch)
    [left] = shelf.listed()
    assert (left.labels, bool(left.date)) == ((["x"], True) if rename_first else (["y"], False))


def test_an_undone_respelling_leaves_one_category(shelf):
    shelf.add(doc("a", "one", "x"), doc("b", "two", "x"))
    renamed = shelf.run(batches.rename, {"x": "X"})
    shelf.add(doc("c", "three", "x"))
    shelf.run(removal.take_out, renamed.batch)
    assert shelf.run(categories.sizes) == {"x": 3}


def test_a_corrected_page_keeps_its_label_when_it_is_added_again(shelf):
    shelf.collect("a", "one", page_hash=Clean("a", html="<p>one").content_hash())
    shelf.add({"id": "a", "labels": "x"})
    assert shelf.add({"id": "a", "html": "<p>one"}).unchanged == 1
    assert shelf.taught() == {"a": ("one", ["x"])}


def test_the_last_possible_date_can_be_listed(shelf):
    shelf.add({"text": "one", "date": "9999-12-31T23:59:59.9999999"})
    assert shelf.listed()[0].date == "9999-12-31T23:59:59+00:00"


def test_old_labels_never_pass_to_new_content(shelf):
    shelf.add(doc("a", "one", "x"), doc("b", "two", "x"))
    [note] = shelf.add({"id": "a", "text": "one"}, {"id": "b", "text": "other"}).notes
    assert "lost their labels: 1, such as 'b'" in note
    assert shelf.taught() == {"a": ("one", ["x"])}


def test_a_label_by_id_goes_to_the_content_last_seen(shelf):
    shelf.collect("old", "stale")
    shelf.add(doc("a", "one", "x"), doc("old", "fresh", "x"))
    shelf.collect("a", "reused id")
    shelf.collect("b", "brought", label="y")
    assert shelf.taught() == {"a": ("one", ["x"]), "old": ("fresh", ["x"])}
    added = shelf.add(*({"id": name, "labels": "y"} for name in ("a", "b", "old", "nobody")))
    assert [error.code for error in added.errors] == ["unknown_document"]
    assert shelf.taught() == {"a": ("reused id", ["y"]), "b": ("brought", ["y"]), "old": ("fresh", ["y"])}
    assert sorted(agreed for _, agreed in shelf.run(listing.corrections, 0)) == [False, True]
    shelf.add({"id": "b", "labels": []})
    assert "b" not in shelf.taught()


def test_a_replayed_older_job_does_not_replace_newer_content(shelf):
    shelf.collect("a", "newer", when=200)
    shelf.collect("a", "older", when=100)
    assert [document.text for document in shelf.listed()] == ["newer"]


def test_eviction_is_by_age_count_and_bytes_and_spares_what_people_added(shelf, monkeypatch):
    now = time.time()
    for age in range(10):
        shelf.collect(f"d{age}", "x" * 100, when=now - 100 * age)
    shelf.add({"id": "d9", "labels": ["kept"]}, {"id": "uploaded", "text": "no label"})

    def left(seconds):
        eviction.evict(shelf.engine, shelf.id, seconds)
        return {document.id for document in shelf.listed()} - {"d9", "uploaded"}

    assert left(650) == {f"d{age}" for age in range(7)}
    monkeypatch.setattr(limits, "COLLECTED_DOCUMENTS", 5)
    assert left(650) == {f"d{age}" for age in range(5)}
    monkeypatch.setattr(limits, "COLLECTED_BYTES", 250)
    assert left(650) == {"d0", "d1"}
    assert len(shelf.listed()) == 4


def test_large_batches_make_way_for_themselves_but_never_drop_the_newest(shelf, monkeypatch):
    monkeypatch.setattr(limits, "COLLECTED_DOCUMENTS", 500)
    with shelf.engine.begin() as db:
        other = projects.put(db, "other", {})[0].id
    collection.keep(shelf.engine, [collected(other, "oldest of all", time=0.5)])

    def held_after(*numbers):
        eviction.horizon.cache_clear()
        collection.keep(shelf.engine, [collected(shelf.id, str(n), time=1 + n) for n in numbers])
        return {int(document.id) for document in shelf.listed(limit=2000)}

    for end in range(300, 1501, 300):
        held = held_after(*range(end - 300, end))
        assert held >= set(range(max(0, end - 500), end))
    assert len(held) == (800 if shelf.engine.dialect.name == "sqlite" else 1500)
    for _ in range(3):  # ids that come again take no room
        assert held_after(*range(1200, 1500)) >= set(range(1000, 1500))
    with shelf.engine.connect() as db:
        assert listing.counts(db, other).unlabelled == 1


def test_a_deleted_projects_batch_is_dropped_and_holds_up_no_other(shelf):
    collection.keep(shelf.engine, [collected("deleted", str(n)) for n in range(40)])
    shelf.add(doc("a", "added", "x"))
    shelf.collect("b", "brought")
    with shelf.engine.connect() as db:
        assert db.scalars(select(tables.collected.c.id)).all() == ["b"]


def test_ids_with_one_hash_never_mix_their_contents(shelf):
    first = collected(shelf.id, "a", "text of a", time=1)
    collection.keep(shelf.engine, [first])
    collection.keep(shelf.engine, [first._replace(id="b", text="text of b", time=2)])
    assert [(document.id, document.text) for document in shelf.listed()] == [("b", "text of b")]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_collecting_locks_the_project_first_as_its_deletion_does(shelf, monkeypatch):
    statement, free = collection._statement, []

    def looking(*arguments):
        with shelf.engine.begin() as db:
            free.append(db.scalars(select(tables.projects.c.id).with_for_update(skip_locked=True)).all())
        return statement(*arguments)

    monkeypatch.setattr(collection, "_statement", looking)
    shelf.collect("a", "text")
    assert free == [[]]


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_lost_connection_is_an_outage_that_names_its_cause(shelf, caplog):
    with pytest.raises(OUTAGES, match="administrator command"), driver.transaction(shelf.engine) as cursor:
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    assert projects.find(shelf.engine, "news").id == shelf.id


def test_paging_gives_every_document_once(shelf):
    shelf.add(*(doc(f"a{n}", f"text {n}", "x") for n in range(5)))
    for name in ("a0", "b0", "b1", "b2"):
        shelf.collect(name, "brought", when=5)
    seen, after = [], None
    for _ in range(3):
        page = shelf.run(listing.page, DocumentFilter(limit=3, after=after))
        seen, after = seen + [document.id for document in page.documents], page.next
    assert (seen, after) == (["a4", "a3", "a2", "a1", "a0", "b2", "b1", "b0"], None)


def test_a_search_is_text_and_not_a_pattern(shelf):
    shelf.add(doc("a", "50% off", "x"), doc("b", "500 of them", "x"))
    assert [document.id for document in shelf.listed(search="0% O")] == ["a"]


def test_counts_tell_pending_pages_apart(shelf):
    shelf.add(
        doc("a", "one", "x"),
        {"text": "two"},
        {"html": "<p>three", "labels": "x"},
        {"url": "http://example.org/"},
    )
    shelf.collect("a", "one")
    shelf.collect("b", "four")
    counts = shelf.run(listing.counts)
    assert (counts.labelled, counts.unlabelled, counts.pending) == (1, 2, 2)


def test_erasing_removes_every_copy_but_not_a_twins_content(shelf):
    shelf.add(doc("a", "secret", "x"), doc("twin", "shared", "x"))
    shelf.add(doc("a", "shared", "x"))
    shelf.collect("a", "secret")
    shelf.run(removal.erase, "a")
    with shelf.engine.connect() as db:
        assert list(db.scalars(select(tables.contents.c.text))) == ["shared"]
    assert [document.id for document in shelf.listed()] == ["twin"]


def test_deleting_a_project_empties_every_table(shelf):
    shelf.add(doc("a", "one", "x"))
    shelf.collect("b", "two")
    shelf.run(projects.remove)
    shelf.collect("c", "from a job that was still running")
    with shelf.engine.connect() as db:
        assert not any(
            db.scalar(select(func.count()).select_from(table)) for table in tables.metadata.tables.values()
        )


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_emptying_a_project_goes_in_steps_and_spares_the_others(shelf, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    other = Shelf(shelf.engine, "other")
    for each in (shelf, other):
        each.add(*(doc(n, f"text {n}", "x") for n in range(5)))
        each.collect("job", "collected")
    removal.empty_project(shelf.engine, shelf.id)
    assert (len(shelf.listed()), len(other.listed())) == (0, 6)
    with shelf.engine.connect() as db:
        assert set(db.scalars(select(tables.contents.c.project_id))) == {other.id}


def test_copies_are_written_in_steps_as_one_batch(shelf, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    shelf.add(*({"id": n, "text": f"text {n}"} for n in range(4)))
    stored = shelf.run(lambda db, project_id: list(corpus.added(db, project_id)))
    target = Shelf(shelf.engine, "target")
    added = batches.add_copies(shelf.engine, target.id, zip(stored, "xXyy", strict=True))
    assert (added.created, target.run(categories.sizes)) == (4, {"x": 2, "y": 2})
    assert target.run(removal.take_out, added.batch) == 4


def test_only_pages_of_another_extractor_are_read_again(shelf, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    shelf.add({"text": "plain"}, *({"html": f"<p>{n}"} for n in range(4)))
    with shelf.engine.begin() as db:
        for page, extractor in zip(pending.claim(db, "unread", 4, 60), (1, 1, 1, 2), strict=True):
            pending.finish(db, page, extractor, text="read", fields=None)
    assert [pending.requeue_outdated(shelf.engine, shelf.id, 2) for _ in range(2)] == [True, False]
    assert shelf.run(listing.counts).pending == 3


def test_taking_out_batches_in_any_order_leaves_what_the_others_gave(database):
    given = [
        [doc("a", "one", "x"), doc("b", "two", "x"), doc("c", "three", "x")],
        [doc("a", "one", "x"), {"id": "b", "text": "two"}, doc("c", "three", "y"), doc("d", "four", "y")],
        [doc("a", "one", "x"), doc("b", "two", "x"), {"id": "c", "text": "three"}, doc("d", "other", "y")],
    ]

    def state(shelf):
        return {document.id: (document.text, document.labels) for document in shelf.listed()}

    for number, order in enumerate(itertools.permutations(range(3), 2)):
        shelf = Shelf(database, f"undone-{number}")
        ids = [shelf.add(*batch).batch for batch in given]
        for step in (1, 2):
            shelf.run(removal.take_out, ids[order[step - 1]])
            fresh = Shelf(database, f"fresh-{number}-{step}")
            for left in sorted({0, 1, 2} - set(order[:step])):
                fresh.add(*given[left])
            assert state(shelf) == state(fresh), order[:step]


def test_a_repeat_makes_no_training_due_and_only_a_few_are_kept(shelf):
    first = shelf.add(doc("a", "one", "x"))
    revision = shelf.run(projects.by_id).revision
    for _ in range(history.REPEATS_KEPT + 2):
        shelf.add(doc("a", "one", "x"))
    assert shelf.run(projects.by_id).revision == revision
    assert shelf.taught(without=[first.batch]) == {}
    assert sum(batch.repeated for batch in shelf.run(batches.listing)) == history.REPEATS_KEPT
    assert shelf.run(removal.take_out, first.batch) == 0
    assert shelf.taught() == {"a": ("one", ["x"])}


def test_a_rename_writes_no_document_and_applies_only_to_earlier_labels(shelf):
    shelf.add(doc("a", "one", "x"), doc("b", "two", "y"), doc("c", "three", "z"))
    extent = shelf.run(corpus.extent, [])
    swap = shelf.run(batches.rename, {"x": "y", "y": "x"})
    shelf.add(doc("d", "four", "x"))
    merge = shelf.run(batches.rename, {"x": "z"})
    shelf.add(doc("e", "five", "x"))

    def ids(**filters):
        return "".join(sorted(document.id for document in shelf.listed(**filters)))

    assert [ids(label=label) for label in "xyz"] == ["e", "a", "bcd"]
    assert shelf.run(categories.sizes) == {"x": 1, "y": 1, "z": 3}
    assert (ids(batch=swap.batch), ids(batch=merge.batch), merge.updated) == ("ab", "bd", 2)
    assert [batch.documents for batch in shelf.run(batches.listing)] == [1, 2, 1, 2, 3]
    assert shelf.add(doc("b", "two", "z")).unchanged == 1
    with shelf.engine.connect() as db:
        assert db.scalar(select(func.count()).where(~tables.documents.c.repeat)) == 5
        then = corpus.added(db, shelf.id, until=extent.last_added, last_rename=extent.last_rename)
        assert [row.labels for row in then] == ['["z"]', '["y"]', '["x"]']


def test_a_label_that_is_restored_after_a_rename_has_the_new_name(shelf):
    shelf.add(doc("a", "one", "x"), doc("b", "two", "x"))
    bad = shelf.add({"id": "a", "labels": ["bad"]})
    shelf.run(batches.rename, {"x": "y"})
    shelf.run(removal.take_out, bad.batch)
    assert shelf.run(categories.sizes) == {"y": 2}


@pytest.mark.parametrize("by_cleanup", [True, False])
def test_a_correction_for_an_evicted_text_never_relabels_another(shelf, monkeypatch, by_cleanup):
    shelf.add(*(doc(name, name, "x") for name in ("reused", "same", "resent", "shown")))
    for name in ("reused", "same", "resent", "shown"):
        shelf.collect(name, name if name == "same" else "another text")
    if by_cleanup or shelf.engine.dialect.name != "sqlite":
        eviction.evict(shelf.engine, shelf.id, 0)
    else:
        monkeypatch.setattr(limits, "COLLECTED_DOCUMENTS", 1)
        shelf.collect("newest", "text")
        collection.keep(shelf.engine, [collected(shelf.id, str(n), time=time.time()) for n in range(200)])
    shelf.add(doc("resent", "resent", "x"))
    shelf.add({"id": "shown", "labels": "y"}, prefer_added=True)
    added = shelf.add(*({"id": name, "labels": "z"} for name in ("reused", "same", "resent", "shown")))
    assert [error.index for error in added.errors] == [0, 3]
    labels = {"reused": "x", "same": "z", "resent": "z", "shown": "y"}
    assert shelf.taught() == {name: (name, [label]) for name, label in labels.items()}


def test_a_label_for_the_listed_document_does_not_go_to_a_jobs_text(shelf):
    shelf.add(doc("a", "added", "x"))
    shelf.collect("a", "from a job")
    shelf.collect("b", "only from a job")
    shelf.add({"id": "a", "labels": "y"}, {"id": "b", "labels": "y"}, prefer_added=True)
    assert shelf.taught() == {"a": ("added", ["y"]), "b": ("only from a job", ["y"])}


def numbered(texts):
    return [doc(number, text, "x") for number, text in enumerate(texts, 1)]


SIGNATURE = " Kind regards from all of us at the help desk, which is open from nine to five on weekdays."
UNRELATED = {
    "articles": [document["text"] for document in sample()[:40]],
    "signed": [f"Ticket {number} is about part {number}{SIGNATURE}" for number in range(40)],
    "chinese": ["".join(chr(0x4E00 + 20 * number + at) for at in range(20)) for number in range(40)],
}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_texts_under_known_ids_are_refused_but_edits_are_not(shelf, kind):
    first, second = UNRELATED[kind][:20], UNRELATED[kind][20:]
    with pytest.raises(Conflict, match="20 of these ids"):
        shelf.add(*numbered(first), *numbered(second), on_id_clash="refuse")
    shelf.add(*numbered(first), on_id_clash="refuse")
    with pytest.raises(Conflict, match="20 of these ids"):
        shelf.add(*numbered(second), on_id_clash="refuse")
    edited = numbered(f"Update: {text.upper()} Solved." for text in first)
    assert shelf.add(*edited, on_id_clash="refuse").updated == 20


def test_clashing_ids_can_keep_both_documents_or_replace_with_a_note(shelf):
    first, second = numbered(UNRELATED["articles"][:5]), numbered(UNRELATED["articles"][5:10])
    shelf.add(*first)
    assert shelf.add(*second, on_id_clash="keep").created == 5
    assert shelf.add(*first, *second, on_id_clash="keep").unchanged == 10
    assert shelf.add(*second).updated == 5
    assert "were replaced" in shelf.notes[0]
