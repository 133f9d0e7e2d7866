"""Listing and counting documents."""

from classmark.messages.documents import DocumentFilter
from classmark.server.store.documents import (
    listing,
)
from tests.shared.server.store.documents.stored_project import doc


def test_the_last_possible_date_can_be_listed(store):
    store.add({"text": "one", "date": "9999-12-31T23:59:59.9999999"})
    assert store.listed()[0].date == "9999-12-31T23:59:59+00:00"


def test_paging_gives_every_document_once(store):
    store.add(*(doc(f"a{n}", f"text {n}", "x") for n in range(5)))
    for name in ("a0", "b0", "b1", "b2"):
        store.collect(name, "collected", when=5)
    seen, after = [], None
    for _ in range(3):
        page = store.run(listing.page, DocumentFilter(limit=3, after=after))
        seen, after = seen + [document.id for document in page.documents], page.next
    assert (seen, after) == (["a4", "a3", "a2", "a1", "a0", "b2", "b1", "b0"], None)


def test_a_search_is_text_and_not_a_pattern(store):
    store.add(doc("a", "50% off", "x"), doc("b", "500 of them", "x"))
    assert [document.id for document in store.listed(search=["0% O"])] == ["a"]


def test_counts_tell_pending_pages_apart(store):
    store.add(
        doc("a", "one", "x"),
        {"text": "two"},
        {"html": "<p>three", "labels": "x"},
        {"url": "http://example.org/"},
    )
    store.collect("a", "one")
    store.collect("b", "four")
    counts = store.run(listing.counts)
    assert (counts.labelled, counts.unlabelled, counts.pending) == (1, 2, 2)
