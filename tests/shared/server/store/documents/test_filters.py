"""Finding answered documents by their answer, status, date, words and metadata."""

import json
import time

import msgspec
import pytest

from classmark.errors import Invalid
from classmark.messages.documents import DocumentFilter
from classmark.server.store import projects
from classmark.server.store.documents import collection, listing, removal, renaming
from tests.shared.collected import collected
from tests.shared.server.store.documents.stored_project import doc


def answer(store, name, best, *given, text="text", **columns):
    labels, bits = collection.stored_labels(best, *given)
    row = collected(store.id, name, text, label=best, sure=bool(given), labels=labels, label_bits=bits)
    row = msgspec.structs.replace(row, **{"time": time.time()} | columns)
    collection.store_collected(store.engine, [row])


def found(store, **filters):
    return "".join(sorted(document.id for document in store.listed(**filters)))


def test_an_answer_is_any_given_label_or_else_the_guess_with_all_below_it(store):
    answer(store, "a", "Sports > Tennis", "Sports > Tennis")
    answer(store, "b", "Sports > Tennis", "Sports")
    answer(store, "c", "Money", "Money", "Sports > Golf")
    answer(store, "d", "Sports > Golf")
    answer(store, "e", "Sportswear", "Sportswear")
    assert found(store, answer="sports") == "abcd"
    assert found(store, answer="Sports > Tennis") == "a"
    assert found(store, answer="Sports > Golf", status="ok") == "c"
    assert found(store, status="unsure") == "d"
    assert found(store, cluster=["Money", "Sportswear"]) == "ce"
    given = {document.id: document.prediction.labels for document in store.listed(id=["a", "c", "d"])}
    assert given == {"a": ["Sports > Tennis"], "c": ["Money", "Sports > Golf"], "d": []}


@pytest.mark.parametrize("bits", [None, -1], ids=["stored by the first release", "a false positive"])
def test_the_labels_decide_where_the_bits_do_not(store, bits):
    answer(store, "a", "x", "x", label_bits=bits)
    answer(store, "b", "y", "y", label_bits=bits)
    assert found(store, answer="x") == "a"


def test_the_stored_bits_of_a_label_do_not_change():
    assert collection.stored_labels("Été > x") == (None, 5800636629290844225)


def test_answers_follow_renames_and_their_undoing(store):
    store.add(doc("1", "one", "tennis"), doc("2", "two", "golf"))
    answer(store, "a", "tennis", "tennis")
    answer(store, "b", "golf", "golf")
    moved = store.run(renaming.rename, {"tennis": "Sports > Tennis"})
    answer(store, "c", "Sports > Tennis", "Sports > Tennis")
    assert found(store, answer="Sports") == found(store, answer="tennis") == "ac"
    assert {one.prediction.label for one in store.listed(answer="Sports")} == {"Sports > Tennis"}
    store.run(removal.take_out, moved.batch)
    assert (found(store, answer="tennis"), found(store, answer="Sports")) == ("ac", "")
    store.run(renaming.rename, {"tennis": "golf", "golf": "tennis"})
    answer(store, "d", "golf", "golf")
    assert (found(store, answer="golf"), found(store, answer="tennis")) == ("acd", "b")


def test_a_corrected_document_is_still_found_by_its_answer(store):
    answer(store, "a", "x", "x")
    answer(store, "b", "x", "x")
    store.add({"id": "a", "labels": ["y"]}, doc("c", "never answered", "y"))
    assert [(one.id, one.labels) for one in store.listed(answer="x")] == [("b", None), ("a", ["y"])]
    assert found(store, answer="x", label="y") == "a"
    assert found(store, answer="x", labelled=False) == "b"


def test_an_answer_is_never_shown_with_another_text_of_its_id(store):
    store.add(doc("1", "a training example", "y"))
    answer(store, "1", "x", "x", text="what the job sent")
    assert [(one.text, one.labels) for one in store.listed(answer="x")] == [("what the job sent", None)]


def test_the_date_counts_or_else_the_arrival_and_until_is_exclusive(store):
    day = 86_400
    answer(store, "a", "x", date=1 * day)
    answer(store, "b", "x", time=1.5 * day)
    answer(store, "c", "x", date=2 * day, time=1.5 * day)
    store.add({"id": "d", "text": "dated", "date": "1970-01-02T23:00"}, {"id": "e", "text": "arrived now"})
    assert found(store, since="1970-01-02", until="1970-01-03") == "abd"
    assert found(store, since="1970-01-03T01:00+01:00") == "ce"
    with pytest.raises(Invalid, match="`until` is ISO 8601"):
        found(store, until="last week")


def test_metadata_matches_by_value_whatever_its_json_type(store):
    kinds = [{"n": 3, "by": "Éva"}, {"n": "3", "by": ["x", "Y"]}, {"n": 30, "by": {}, "paid": True}, [3], 3]
    for name, metadata in zip("abcde", kinds, strict=True):
        answer(store, name, "x", metadata=json.dumps(metadata).encode())
    store.add({"id": "f", "text": "added", "metadata": {"n": 3}}, {"id": "g", "text": "none"})
    assert found(store, metadata={"n": ["3"]}) == "abf"
    assert found(store, metadata={"n": ["3", "30"], "by": ["éva", "y"]}) == "ab"
    assert found(store, metadata={"paid": ["true"]}) == "c"


def test_all_the_words_must_occur_in_any_order(store):
    answer(store, "a", "x", text="Oil prices fall")
    answer(store, "b", "x", text="The prices of bread", title="Oil")
    answer(store, "c", "x", text="Oil spill")
    assert (found(store, search=["prices", "oil"]), found(store, search=["oil prices"])) == ("ab", "a")


def test_an_indexed_filter_reaches_the_oldest_document_on_the_first_page(store, monkeypatch):
    for name, value in {"SCANNED_DOCUMENTS": 1, "SCAN_SECONDS": 0, "CHECKED_AT_ONCE": 2}.items():
        monkeypatch.setattr(listing, name, value)
    answer(store, "old", "rare", date=0)
    for number in range(8):
        answer(store, str(number), "common", "common")
    for wanted in ({"answer": "rare"}, {"status": "unsure"}, {"until": "2000-01-01"}):
        page = store.run(listing.page, DocumentFilter(**wanted))
        assert ([document.id for document in page.documents], page.next) == (["old"], None)


def test_a_number_is_a_story_where_a_project_has_both_stories_and_categories(store):
    with store.engine.begin() as db:
        projects.put(db, "news", {"stories": True})
    answer(store, "a", "7", "7", story="1")
    answer(store, "b", "1", "1", story="7")
    assert [(one.id, one.prediction.story) for one in store.listed(cluster=["7"])] == [("b", 7)]
