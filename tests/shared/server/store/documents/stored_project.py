"""A project on a real database, with shortcuts for the tests of its documents."""

import json
import time

from classmark.messages.documents import DocumentFilter
from classmark.server.store import projects
from classmark.server.store.documents import (
    batches,
    collection,
    corpus,
    id_clashes,
    listing,
    rename_log,
)
from tests.shared.collected import collected


class StoredProject:
    def __init__(self, engine, name="news"):
        self.engine = engine
        with engine.begin() as db:
            self.id = projects.put(db, name, {})[0].id

    def run(self, function, *arguments, **options):
        with self.engine.begin() as db:
            return function(db, self.id, *arguments, **options)

    def add(self, *given, on_id_clash="replace", **options):
        entries, errors = batches.parse_documents([json.dumps(document).encode() for document in given])
        self.notes = self.run(id_clashes.resolve, [entry.document for entry in entries], on_id_clash)
        return self.run(batches.add, entries, errors, **options)

    def collect(self, name, text, when=None, label="guess", page_hash=None):
        row = collected(self.id, name, text, time=when or time.time(), label=label, hash=page_hash)
        collection.store_collected(self.engine, [row])

    def listed(self, **filters):
        return self.run(listing.page, DocumentFilter(**filters)).documents

    def labelled(self, without=()):
        with self.engine.connect() as db:
            rows = corpus.added(db, self.id, labelled=True, without=without)
            return {row.id: (row.text, rename_log.unpack(row.labels)) for row in rows}


def doc(name, text, *labels):
    return {"id": name, "text": text, "labels": list(labels)}
