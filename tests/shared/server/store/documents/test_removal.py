"""Taking out batches, erasing documents and deleting projects."""

import itertools

import pytest
from sqlalchemy import func, select

from classmark.errors import NotFound
from classmark.server.store import projects, short_writes, tables
from classmark.server.store.documents import (
    batches,
    categories,
    history,
    removal,
)
from tests.shared.server.store.documents.stored_project import StoredProject, doc


def test_taking_out_a_batch_restores_what_it_changed(store):
    store.add(doc("a", "one", "x"), doc("b", "two", "x"))
    before = store.labelled()
    bad = store.add(doc("a", "spoilt", "y"), doc("b", "two", "x"), doc("c", "three", "y"), None)
    assert (bad.created, bad.updated, bad.unchanged, [error.index for error in bad.errors]) == (1, 1, 1, [3])
    assert store.labelled(without=[bad.batch]) == before
    assert store.run(removal.take_out, bad.batch) == 2
    assert store.labelled() == before
    assert store.run(categories.spellings) == {"x": "x"}
    with pytest.raises(NotFound):
        store.run(removal.take_out, bad.batch)


def test_taking_out_a_batch_takes_its_labels_off_what_was_sent_again_without_any(store):
    store.add(doc("a", "one", "good"))
    bad = store.add({"id": "a", "labels": ["bad"]}, doc("b", "two", "bad"))
    store.add({"id": "a", "text": "one", "metadata": 1}, {"id": "b", "text": "two", "metadata": 2})
    assert store.labelled(without=[bad.batch]) == {"a": ("one", ["good"])}
    store.run(removal.take_out, bad.batch)
    assert [(d.labels, bytes(d.metadata)) for d in store.listed()] == [(None, b"2"), (["good"], b"1")]


def test_erasing_removes_every_copy_but_not_a_twins_content(store):
    store.add(doc("a", "secret", "x"), doc("twin", "shared", "x"))
    store.add(doc("a", "shared", "x"))
    store.collect("a", "secret")
    store.run(removal.erase, "a")
    with store.engine.connect() as db:
        assert list(db.scalars(select(tables.contents.c.text))) == ["shared"]
    assert [document.id for document in store.listed()] == ["twin"]


def test_deleting_a_project_empties_every_table(store):
    store.add(doc("a", "one", "x"))
    store.collect("b", "two")
    store.run(projects.remove)
    store.collect("c", "from a job that was still running")
    with store.engine.connect() as db:
        assert not any(
            db.scalar(select(func.count()).select_from(table)) for table in tables.metadata.tables.values()
        )


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_emptying_a_project_goes_in_steps_and_spares_the_others(store, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    other = StoredProject(store.engine, "other")
    for each in (store, other):
        each.add(*(doc(n, f"text {n}", "x") for n in range(5)))
        each.collect("job", "collected")
    removal.empty_project(store.engine, store.id)
    assert (len(store.listed()), len(other.listed())) == (0, 6)
    with store.engine.connect() as db:
        assert set(db.scalars(select(tables.contents.c.project_id))) == {other.id}


def test_taking_out_batches_in_any_order_leaves_what_the_others_gave(database):
    given = [
        [doc("a", "one", "x"), doc("b", "two", "x"), doc("c", "three", "x")],
        [doc("a", "one", "x"), {"id": "b", "text": "two"}, doc("c", "three", "y"), doc("d", "four", "y")],
        [doc("a", "one", "x"), doc("b", "two", "x"), {"id": "c", "text": "three"}, doc("d", "other", "y")],
    ]

    def state(store):
        return {document.id: (document.text, document.labels) for document in store.listed()}

    for number, order in enumerate(itertools.permutations(range(3), 2)):
        store = StoredProject(database, f"undone-{number}")
        ids = [store.add(*batch).batch for batch in given]
        for step in (1, 2):
            store.run(removal.take_out, ids[order[step - 1]])
            fresh = StoredProject(database, f"fresh-{number}-{step}")
            for left in sorted({0, 1, 2} - set(order[:step])):
                fresh.add(*given[left])
            assert state(store) == state(fresh), order[:step]


def test_a_repeat_makes_no_training_due_and_only_a_few_are_kept(store):
    first = store.add(doc("a", "one", "x"))
    revision = store.run(projects.by_id).revision
    for _ in range(history.REPEATS_KEPT + 2):
        store.add(doc("a", "one", "x"))
    assert store.run(projects.by_id).revision == revision
    assert store.labelled(without=[first.batch]) == {}
    assert sum(batch.repeated for batch in store.run(batches.list_batches)) == history.REPEATS_KEPT
    assert store.run(removal.take_out, first.batch) == 0
    assert store.labelled() == {"a": ("one", ["x"])}
