"""Pages that wait for extraction."""

from classmark.server.store import short_writes
from classmark.server.store.documents import (
    listing,
    pending,
)


def test_only_pages_of_another_extractor_are_read_again(store, monkeypatch):
    monkeypatch.setattr(short_writes, "ROWS_A_STEP", 2)
    store.add({"text": "plain"}, *({"html": f"<p>{n}"} for n in range(4)))
    with store.engine.begin() as db:
        for page, extractor in zip(pending.claim(db, "unread", 4, 60), (1, 1, 1, 2), strict=True):
            pending.store_extracted(db, page, extractor, text="read", fields=None)
    assert [pending.requeue_outdated(store.engine, store.id, 2) for _ in range(2)] == [True, False]
    assert store.run(listing.counts).pending == 3
