"""The contents of added documents, each stored once under its hash."""

import zlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, delete, exists

from classmark.messages.validation import ValidDocument
from classmark.server.store.database import in_clause_slices, upsert
from classmark.server.store.documents.corpus import CorpusDocument
from classmark.server.store.tables import contents, documents


def of_document(document: ValidDocument) -> dict[str, Any]:
    """Build the `contents` row for a submitted document. A page or URL has yet to be read."""
    return {
        "hash": document.content_hash(),
        "state": "unread" if document.html else "unfetched" if document.needs_fetch else "ready",
        "title": document.title,
        "url": document.url,
        "text": document.text,
        "fields": None,
        "html": zlib.compress(document.html, 1) if document.html else None,
    }


def of_extracted(row: CorpusDocument | Row[*tuple[Any, ...]]) -> dict[str, Any]:
    """Build the `contents` row for a stored or collected document, whose text is already extracted."""
    content = of_document(ValidDocument(row.id, row.text, b"", row.title, row.url))
    if row.fields:
        page = ValidDocument(row.id, row.text, row.fields.encode(), row.title, row.url)
        content["hash"] = page.content_hash()
    return content | {"state": "ready", "fields": row.fields}


def store(db: Connection, project_id: str, found: Iterable[dict[str, Any] | None]) -> None:
    """Insert the contents that are new, and queue those that had failed for another try."""
    rows = {content["hash"]: content | {"project_id": project_id} for content in found if content}
    if rows:
        new = upsert(db, contents)
        another_try = new.on_conflict_do_update(
            index_elements=["project_id", "hash"],
            set_={"state": new.excluded.state, "attempts": 0, "leased_until": 0, "error": None},
            where=contents.c.state == "failed",
        )
        db.execute(another_try, list(rows.values()))


def drop_unused(db: Connection, project_id: str, hashes: Iterable[str]) -> None:
    """Delete those of these contents that no document refers to any more."""
    unused = ~exists().where(documents.c.project_id == project_id, documents.c.hash == contents.c.hash)
    for part in in_clause_slices(hashes):
        db.execute(
            delete(contents).where(contents.c.project_id == project_id, contents.c.hash.in_(part), unused)
        )
