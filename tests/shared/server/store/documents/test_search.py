import json

import msgspec
import pytest
import sqlalchemy

from classmark.messages.documents import DocumentFilter
from classmark.server.store import projects
from classmark.server.store.database import snapshot
from classmark.server.store.documents import batches, collection, listing
from tests.shared.collected import collected


@pytest.fixture
def project(database):
    with database.begin() as db:
        return projects.put(db, "p", {})[0].id


def add(database, project, *given):
    with database.begin() as db:
        batches.add(
            db, project, *batches.parse_documents([json.dumps(document).encode() for document in given])
        )


def pages(database, project, **filters):
    found, after = [], None
    while after or not found:
        with database.connect() as db:
            page = listing.page(db, project, DocumentFilter(after=after, **filters))
        found, after = [*found, [document.id for document in page.documents]], page.next
    return found


@pytest.mark.parametrize("limit", [1, 100])
def test_a_search_in_stretches_finds_each_match_once(database, project, monkeypatch, limit):
    for name, value in {"SCANNED_DOCUMENTS": 1, "SCAN_SECONDS": 0, "CHECKED_AT_ONCE": 2}.items():
        monkeypatch.setattr(listing, name, value)
    texts = ["needle" if n % 4 < 2 else "hay" for n in range(10)]
    add(database, project, *({"id": f"a{n}", "text": text} for n, text in enumerate(texts)))
    in_three_jobs = [collected(project, f"b{n}", text, time=1 + n // 4) for n, text in enumerate(texts)]
    collection.store_collected(database, in_three_jobs)
    found = pages(database, project, search=["needle"], limit=limit)
    assert len(found) > 4
    assert [name for page in found for name in page] == [f"{t}{n}" for t in "ab" for n in (9, 8, 5, 4, 1, 0)]


def test_a_search_ignores_case_beyond_ascii(database, project):
    add(database, project, {"id": "a", "text": "Москва и Économie"}, {"id": "b", "text": "other"})
    assert (
        pages(database, project, search=["москва"])
        == pages(database, project, search=["économie"])
        == [["a"]]
    )


def test_a_label_matches_whole_and_in_any_case(database, project):
    labels = {"a": ["art", "Été"], "b": ['"pop"art'], "c": [","], "d": ["art, old"]}
    add(database, project, *({"id": name, "text": name, "labels": given} for name, given in labels.items()))
    found = [pages(database, project, label=label) for label in ("art", "été", ",", "pop")]
    assert found == [[["a"]], [["a"]], [["c"]], [[]]]


def test_a_document_labelled_during_a_listing_is_listed(database, project):
    collection.store_collected(database, [collected(project, "a", "t")])
    with snapshot(database) as db:
        labellings = [{"id": "a", "labels": ["x"]}]

        @sqlalchemy.event.listens_for(db, "before_cursor_execute")
        def label_between_the_two_queries(_, __, statement, *___):
            if "FROM collected" in statement and labellings:
                add(database, project, labellings.pop())

        assert [document.id for document in listing.page(db, project, DocumentFilter()).documents] == ["a"]
    assert not labellings


def test_the_stored_hash_of_an_id_does_not_change():
    assert collection.id_hash("0123456789ab", "é1") == -3086359310326160758


def test_a_batch_keeps_the_newest_copy_of_each_id_whole(database, project):
    first = [collected(project, f"a{n}", "first", time=2, metadata=b"1") for n in range(70)]
    collection.store_collected(database, [*first, msgspec.structs.replace(first[0], time=1, text="older")])
    collection.store_collected(
        database, [msgspec.structs.replace(first[1], time=3, text="newer", metadata=None)]
    )
    with database.connect() as db:
        found = listing.page(db, project, DocumentFilter(limit=100)).documents
    kept = {document.id: (document.text, bool(document.metadata)) for document in found}
    assert kept == {row.id: ("first", True) for row in first} | {"a1": ("newer", False)}
