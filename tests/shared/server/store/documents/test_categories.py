"""Spellings, renames and merges of categories."""

import pytest
from sqlalchemy import func, select

from classmark.messages.categories import CategoryEdit
from classmark.server.store import tables
from classmark.server.store.documents import (
    batches,
    categories,
    category_edits,
    category_listing,
    corpus,
    listing,
    removal,
    renaming,
)
from tests.shared.server.store.documents.stored_project import doc


def test_labels_that_differ_in_case_or_space_are_one_category(store):
    store.add(doc("a", "one", "Fußball"), doc("b", "two", " FUSSBALL "))
    store.add(doc("c", "three", "fußball"))
    assert store.run(category_listing.sizes) == {"Fußball": 3}


def test_a_rename_merges_respells_and_can_be_undone(store):
    store.add(doc("a", "one", "cat"), doc("b", "two", "dog", "cat"), doc("c", "three", "fish"))
    before = store.labelled()
    renamed = store.run(renaming.rename, {"cat": "Pet", "dog": "pet", "fish": "Fish"})
    assert store.run(category_listing.sizes) == {"Pet": 2, "Fish": 1}
    store.run(removal.take_out, renamed.batch)
    assert store.labelled() == before
    assert store.run(categories.spellings)["fish"] == "fish"


def test_taking_out_a_batch_also_takes_out_what_a_rename_made_of_it(store):
    store.add(doc("a", "one", "x"))
    bad = store.add(doc("b", "two", "x"))
    store.run(renaming.rename, {"x": "y"})
    assert store.labelled(without=[bad.batch]) == {"a": ("one", ["y"])}
    store.run(removal.take_out, bad.batch)
    assert store.labelled() == {"a": ("one", ["y"])}


def test_a_rename_does_not_make_old_content_the_last_seen(store):
    store.add(doc("a", "old", "x"))
    store.collect("a", "new")
    store.run(renaming.rename, {"x": "y"})
    store.add({"id": "a", "labels": ["z"]})
    assert store.labelled() == {"a": ("new", ["z"])}


def test_a_correction_and_a_confirmation_outlast_a_rename_and_a_new_date(store):
    store.collect("a", "one", label="x")
    for _ in range(2):
        store.add({"id": "a", "labels": ["x"]})
    [correction] = store.run(listing.corrections, 0)
    store.run(renaming.rename, {"x": "y"})
    store.add({"id": "a", "text": "one", "date": "2027-01-01"})
    assert store.run(listing.corrections, 0) == [correction]
    with store.engine.connect() as db:
        assert db.scalar(select(tables.documents.c.checked).where(tables.documents.c.current))


@pytest.mark.parametrize("rename_first", [True, False])
def test_a_rename_and_a_new_date_are_undone_apart(store, rename_first):
    steps = [
        lambda: store.run(renaming.rename, {"x": "y"}),
        lambda: store.add({"id": "a", "text": "one", "date": "2027-01-01"}),
    ]
    store.add(doc("a", "one", "x"))
    first, _ = (step() for step in (steps if rename_first else steps[::-1]))
    store.run(removal.take_out, first.batch)
    [left] = store.listed()
    assert (left.labels, bool(left.date)) == ((["x"], True) if rename_first else (["y"], False))


def test_an_undone_respelling_leaves_one_category(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "x"))
    renamed = store.run(renaming.rename, {"x": "X"})
    store.add(doc("c", "three", "x"))
    store.run(removal.take_out, renamed.batch)
    assert store.run(category_listing.sizes) == {"x": 3}


def test_a_rename_writes_no_document_and_applies_only_to_earlier_labels(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "y"), doc("c", "three", "z"))
    extent = store.run(corpus.extent, [])
    swap = store.run(renaming.rename, {"x": "y", "y": "x"})
    store.add(doc("d", "four", "x"))
    merge = store.run(renaming.rename, {"x": "z"})
    store.run(category_edits.add, CategoryEdit("x"))
    store.add(doc("e", "five", "x"))

    def ids(**filters):
        return "".join(sorted(document.id for document in store.listed(**filters)))

    assert [ids(label=label) for label in "xyz"] == ["e", "a", "bcd"]
    assert store.run(category_listing.sizes) == {"x": 1, "y": 1, "z": 3}
    assert (ids(batch=swap.batch), ids(batch=merge.batch), merge.updated) == ("ab", "bd", 2)
    assert [batch.documents for batch in store.run(batches.list_batches)] == [1, 2, 1, 2, 3]
    assert store.add(doc("b", "two", "z")).unchanged == 1
    with store.engine.connect() as db:
        assert db.scalar(select(func.count()).where(~tables.documents.c.repeat)) == 5
        then = corpus.added(db, store.id, until=extent.last_added, last_rename=extent.last_rename)
        assert [row.labels for row in then] == ['["z"]', '["y"]', '["x"]']


def test_a_label_that_is_restored_after_a_rename_has_the_new_name(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "x"))
    bad = store.add({"id": "a", "labels": ["bad"]})
    store.run(renaming.rename, {"x": "y"})
    store.run(removal.take_out, bad.batch)
    assert store.run(category_listing.sizes) == {"y": 2}
