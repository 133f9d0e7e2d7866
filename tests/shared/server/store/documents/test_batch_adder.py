import json

import pytest

from classmark.errors import Conflict
from classmark.messages.documents import DocumentFilter, Tally
from classmark.server.store import projects
from classmark.server.store.documents import batch_adder, batches, categories, listing, removal, renaming


@pytest.fixture
def project_id(database, monkeypatch):
    monkeypatch.setattr("classmark.limits.REQUEST_DOCUMENTS", 2)
    with database.begin() as db:
        return projects.put(db, "steps", {})[0].id


def add(database, project_id, rows, *, dry_run=False, file="t.csv"):
    raws = [json.dumps({"id": id_, "text": text, "labels": labels}).encode() for id_, text, labels in rows]
    adder = batch_adder.BatchAdder(project_id, *batches.parse_documents(raws), False, "ann", (), file)
    return adder.add_in_steps(database, dry_run=dry_run)


def test_a_batch_in_several_steps_is_foretold_counted_and_taken_out_as_one(database, project_id):
    add(database, project_id, [(id_, "old", "x") for id_ in "abcd"])
    rows = [("a", "old", "x"), ("b", "new", None), ("c", "old", "y"), ("e", "new", "z"), ("d", "new", None)]
    rows += [("e", "new", "z"), ("a", "old", "x"), ("f", "", None)]
    foretold = add(database, project_id, rows, dry_run=True)
    with database.begin() as db:
        assert len(batches.list_batches(db, project_id)) == 1
        assert list(categories.spellings(db, project_id)) == ["x"]

    added = add(database, project_id, rows)
    assert added.tally == foretold.tally == Tally(new=1, replaced=2, updated=1, unchanged=1, repeats=2)
    assert [refusal.index for refusal in added.errors] == [7]
    assert [note.partition(": ")[2][:1] for note in added.notes] == ["2"]
    with database.begin() as db:
        newest, _ = batches.list_batches(db, project_id)
        assert (newest.file, newest.kind, newest.documents, newest.repeated) == ("t.csv", "documents", 4, 1)
    assert removal.take_out_in_steps(database, project_id, added.batch) == 4
    with database.begin() as db:
        restored = listing.page(db, project_id, DocumentFilter()).documents
        assert sorted((one.id, one.text, one.labels) for one in restored) == [
            (i, "old", ["x"]) for i in "abcd"
        ]
        assert list(categories.spellings(db, project_id)) == ["x"]


def test_a_batch_that_is_taken_out_between_two_steps_leaves_nothing(database, project_id, monkeypatch):
    def take_out(engine):
        with engine.begin() as db:
            removal.take_out(db, project_id, batches.list_batches(db, project_id)[0].id)

    monkeypatch.setattr(batch_adder, "let_others_write", take_out)
    with pytest.raises(Conflict, match="taken out"):
        add(database, project_id, [(id_, id_, "x") for id_ in "abc"])
    with database.begin() as db:
        assert listing.counts(db, project_id).labelled == 0


def test_corrections_do_not_crowd_uploads_and_suspects_out_of_the_list(database, project_id, monkeypatch):
    monkeypatch.setattr(batches, "LISTED", 2)
    add(database, project_id, [("a", "a", "x")])
    corrections = [add(database, project_id, [("a", None, label)], file=None).batch for label in "pqrs"]
    with database.begin() as db:
        batches.mark_suspect(db, project_id, corrections[:1], True)
        renaming.rename(db, project_id, {"s": "t"}, "bo")
        listed = [(one.kind, one.suspect, one.renamed) for one in batches.list_batches(db, project_id)]
    assert listed == [
        ("rename", False, {"s": "t"}),
        ("labels", False, {}),
        ("labels", True, {}),
        ("documents", False, {}),
    ]
