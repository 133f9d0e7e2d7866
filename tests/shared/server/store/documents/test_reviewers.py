"""Several people labelling one project: their shares of the queue, disagreements and confirmations."""

import time

from classmark.messages.documents import AssignmentRequest, Overruled, Sought
from classmark.messages.llm import LLM
from classmark.server.store import projects
from classmark.server.store.documents import copies, removal, renaming
from classmark.server.store.training import reviews
from tests.shared.server.store.documents.stored_project import doc


def build_queue(store, queue, names, labels=()):
    with store.engine.begin() as db:
        reviews.request_if_stale(db, projects.by_id(db, store.id))
    entries = [{"id": name, "labels": list(labels), "scores": []} for name in names]
    store.run(reviews.save, "None 0 0", {queue: entries})


def assigned(store, reviewer, **options):
    assignment = store.run(reviews.assign, AssignmentRequest(reviewer, **{"limit": 2} | options))
    return "".join(item.document.id for item in assignment.items)


def label(store, name, labels, by, **options):
    return store.add({"id": name, "labels": labels}, labelled_by=by, **options)


def test_reviewers_get_different_documents_and_keep_them(store, monkeypatch):
    store.add(*(doc(name, name) for name in "abcde"))
    build_queue(store, "to_label", "abcde")
    assert [assigned(store, reviewer) for reviewer in "1234"] == ["ab", "cd", "e", ""]
    assert assigned(store, "1", limit=0) == ""
    label(store, "c", "x", "2")
    assert assigned(store, "2") == "da"
    assert assigned(store, "2", skip=["d"]) == "ab"
    assert assigned(store, "4") == "d"
    later = time.time() + 2 * reviews.SECONDS_A_DOCUMENT + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert assigned(store, "5") == "ab"


def test_a_confirmation_is_undone_with_its_batch(store):
    store.add(doc("a", "text", "x"))
    store.add(doc("a", "text", "x"))  # sending a file again confirms nothing
    build_queue(store, "to_check", "a", labels=["x"])
    first, second = (label(store, "a", "x", by).batch for by in ("Ann", "Bo"))
    store.run(removal.take_out, second)
    assert assigned(store, "1", queue="to_check") == ""
    store.run(removal.take_out, first)
    assert assigned(store, "1", queue="to_check") == "a"


def test_a_label_that_was_not_seen_is_not_replaced(store):
    seen = [store.add(doc("a", "text")).batch]
    label(store, "a", "guess", LLM)
    assert not label(store, "a", "x", "Ann", seen_batches=seen).errors
    assert not label(store, "a", "X", "Bo", seen_batches=seen).errors
    [refusal] = label(store, "a", "y", "Bo", seen_batches=seen).errors
    assert (refusal.code, refusal.message) == ("disagreement", "It has been labelled 'x' since you read it.")
    [stored] = store.listed()
    assert (stored.labels, stored.labelled_by, stored.overruled) == (["x"], "Ann", None)
    assert not label(store, "a", "y", "Bo", seen_batches=[stored.batch]).errors


def test_a_disagreement_shows_until_it_is_settled(store):
    def disputes():
        listed = {one.id: one.overruled for one in store.listed() if one.overruled}
        assert [one.id for one in store.listed(disputed=True)] == list(listed)
        return listed

    store.add(doc("a", "text", "x"), doc("b", "other", "x"), labelled_by="Ann")
    assert label(store, "b", "y", "Ann").notes == []
    assert "someone else had labelled" in label(store, "a", "y", "Bo").notes[0]
    assert disputes() == {"a": Overruled(["x"], "Ann", "Bo")}
    merge = store.run(renaming.rename, {"x": "y"})
    assert disputes() == {}
    store.run(removal.take_out, merge.batch)
    confirmation = label(store, "a", "y", "Ann")
    assert disputes() == {}
    store.run(removal.take_out, confirmation.batch)
    assert disputes() == {"a": Overruled(["x"], "Ann", "Bo")}


def test_removing_another_keys_label_is_a_disagreement(store):
    store.add(doc("a", "text", "x"), doc("b", "other", "x"), doc("c", "third", "x"), labelled_by="Ann")
    label(store, "a", [], "Bo")
    label(store, "b", [], "Ann")
    store.add(doc("c", "rewritten"), doc("a", "text"), labelled_by="Bo")
    [disputed] = store.listed(disputed=True)
    assert (disputed.id, disputed.labels, disputed.overruled) == ("a", None, Overruled(["x"], "Ann", "Bo"))
    label(store, "a", [], "Ann")
    assert store.listed(disputed=True) == []


def test_a_text_is_found_however_it_is_spaced(store):
    page = {"id": "page", "title": "Rates", "text": "Up by\r\n100%", "url": "https://example.org/a"}
    store.add(page, doc("longer", "Up by 100% again"), {"id": "unread", "url": "https://example.org/b"})
    store.collect("job", "Up  by 100%")
    assert store.run(copies.find, Sought("Up by 100%")) == ["page", "job"]
    assert store.run(copies.find, Sought("Rates\nUp by 100%")) == ["page"]
    assert store.run(copies.find, Sought(urls=["", page["url"], "https://example.org/b"])) == ["page"]
