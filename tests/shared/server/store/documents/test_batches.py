"""Adding documents and labels."""

from classmark.messages.validation import ValidDocument
from classmark.server.store import short_writes
from classmark.server.store.documents import (
    batches,
    category_listing,
    corpus,
    listing,
    removal,
)
from tests.shared.server.store.documents.stored_project import StoredProject, doc


def test_labelling_what_a_job_sent_is_an_update(store):
    store.collect("a", "one")
    store.collect("b", "two")
    added = store.add({"id": "a", "labels": ["x"]}, doc("b", "two", "x"), doc("c", "three", "x"))
    assert (added.created, added.updated) == (1, 2)


def test_a_corrected_page_keeps_its_label_when_it_is_added_again(store):
    store.collect("a", "one", page_hash=ValidDocument("a", html=b"<p>one").content_hash())
    store.add({"id": "a", "labels": "x"})
    assert store.add({"id": "a", "html": "<p>one"}).unchanged == 1
    assert store.labelled() == {"a": ("one", ["x"])}


def test_old_labels_never_pass_to_new_content(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "x"))
    [note] = store.add({"id": "a", "text": "one"}, {"id": "b", "text": "other"}).notes
    assert "lost their labels: 1, such as 'b'" in note
    assert store.labelled() == {"a": ("one", ["x"])}


def test_a_label_by_id_goes_to_the_content_last_seen(store):
    store.collect("old", "stale")
    store.add(doc("a", "one", "x"), doc("old", "fresh", "x"))
    store.collect("a", "reused id")
    store.collect("b", "collected", label="y")
    assert store.labelled() == {"a": ("one", ["x"]), "old": ("fresh", ["x"])}
    added = store.add(*({"id": name, "labels": "y"} for name in ("a", "b", "old", "nobody")))
    assert [error.code for error in added.errors] == ["unknown_document"]
    assert store.labelled() == {"a": ("reused id", ["y"]), "b": ("collected", ["y"]), "old": ("fresh", ["y"])}
    assert sorted(agreed for _, agreed in store.run(listing.corrections, 0)) == [False, True]
    store.add({"id": "b", "labels": []})
    assert "b" not in store.labelled()


def test_copies_are_written_in_steps_as_one_batch(store, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    store.add(*({"id": n, "text": f"text {n}"} for n in range(4)))
    stored = store.run(lambda db, project_id: list(corpus.added(db, project_id)))
    target = StoredProject(store.engine, "target")
    added = batches.add_copies(store.engine, target.id, zip(stored, "xXyy", strict=True))
    assert (added.created, target.run(category_listing.sizes)) == (4, {"x": 2, "y": 2})
    assert target.run(removal.take_out, added.batch) == 4


def test_a_label_for_the_listed_document_does_not_go_to_a_jobs_text(store):
    store.add(doc("a", "added", "x"))
    store.collect("a", "from a job")
    store.collect("b", "only from a job")
    store.add({"id": "a", "labels": "y"}, {"id": "b", "labels": "y"}, prefer_added=True)
    assert store.labelled() == {"a": ("added", ["y"]), "b": ("only from a job", ["y"])}
