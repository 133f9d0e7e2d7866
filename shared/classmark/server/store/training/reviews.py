"""Stores each project's review queue, and shares it out among reviewers.

A trainer builds the queue, since ranking documents takes the model.
"""

import time
from typing import Any

from sqlalchemy import Connection, select, update

from classmark.messages.documents import Assignment, AssignmentRequest, DocumentFilter, Review, ReviewItem
from classmark.schemes import Relabelling
from classmark.server.store import tables
from classmark.server.store.database import upsert
from classmark.server.store.documents import collection, listing
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.documents.filters import AnyRow
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import reviews
from classmark.server.store.training.renamed import relabelling_of

REBUILD_SECONDS = 10  # between builds, since jobs change the basis all the time
SECONDS_A_DOCUMENT = 30  # a reservation lasts this long for each document asked for


def basis(db: Connection, project: ProjectRecord) -> str:
    """Return a string that changes when the serving version or the documents do, to detect a stale queue."""
    return f"{project.serving} {project.revision} {collection.newest_time(db, project.id)}"


def request_if_stale(db: Connection, project: ProjectRecord) -> bool:
    """Ask for a new build if the queue is out of date; say whether one is due."""
    row = db.execute(
        select(*reviews.c["wanted", "basis", "built"]).where(reviews.c.project_id == project.id)
    ).first()
    if row:
        same_model = row.basis.startswith(f"{project.serving} ")
        if (
            row.wanted
            or row.basis == basis(db, project)
            or (same_model and time.time() < row.built + REBUILD_SECONDS)
        ):
            return bool(row.wanted)
    new = upsert(db, reviews).values(project_id=project.id, wanted=True, basis="", built=0, items={})
    db.execute(new.on_conflict_do_update(index_elements=["project_id"], set_={"wanted": True}))
    return True


def requested_project_ids(db: Connection) -> list[str]:
    """The ids of the projects whose queue is waiting to be built."""
    return list(db.scalars(select(reviews.c.project_id).where(reviews.c.wanted)))


def save(db: Connection, project_id: str, built_from: str, items: dict[str, Any]) -> None:
    """Store a built queue with the `basis` that it was built from."""
    done = update(reviews).where(reviews.c.project_id == project_id)
    db.execute(done.values(wanted=False, basis=built_from, built=time.time(), items=items))


def read(db: Connection, project_id: str, limit: int) -> Review:
    """The stored queues, less the documents that people have labelled or confirmed since they were built."""
    row = _row(db, project_id)
    to_label, to_check = (_still_open(db, row, queue)[:limit] for queue in ("to_label", "to_check"))
    return Review(to_label, to_check, refreshing=row.wanted)


def is_outdated(db: Connection, project: ProjectRecord) -> bool:
    """Whether the queue has yet to be built with the serving version."""
    built_from = db.scalar(select(reviews.c.basis).where(reviews.c.project_id == project.id)) or ""
    return not built_from.startswith(f"{project.serving} ")


def assign(db: Connection, project_id: str, wanted: AssignmentRequest) -> Assignment:
    """Reserve documents that no other reviewer has for this reviewer, replacing their earlier reservation.

    Documents that they already had come first, so that none is taken away while it is being read.
    """
    mine = reviews.c.project_id == project_id
    db.execute(update(reviews).where(mine).values(wanted=reviews.c.wanted))  # locks the row
    row, now, skipped = _row(db, project_id), time.time(), set(wanted.skip)
    reserved = {
        name: (reviewer, until) for name, (reviewer, until) in (row.reserved or {}).items() if until > now
    }
    others = {name: held for name, held in reserved.items() if held[0] != wanted.reviewer}
    queue = [item for item in _still_open(db, row, wanted.queue) if item.document.id not in skipped]
    free = [item for item in queue if item.document.id not in others]
    items = sorted(free, key=lambda item: item.document.id not in reserved)[: wanted.limit]
    own = wanted.reviewer, now + SECONDS_A_DOCUMENT * wanted.limit
    db.execute(
        update(reviews).where(mine).values(reserved=others | {item.document.id: own for item in items})
    )
    return Assignment(
        items, remaining=len(free) - len(items), with_others=len(queue) - len(free), refreshing=row.wanted
    )


def _row(db: Connection, project_id: str) -> AnyRow:
    return db.execute(select(reviews).where(reviews.c.project_id == project_id)).one()


def _still_open(db: Connection, row: AnyRow, queue: str) -> list[ReviewItem]:
    """The items of a queue whose documents are as they were when it was built."""
    entries, documents = row._mapping["items"].get(queue, []), tables.documents
    listed = with_ids(documents, row.project_id, [entry["id"] for entry in entries])
    checked = set(db.scalars(select(documents.c.id).where(listed, documents.c.current, documents.c.checked)))
    entries = [entry for entry in entries if entry["id"] not in checked]
    if not entries:
        return []
    version = row.basis.partition(" ")[0]
    renamed = relabelling_of(db, row.project_id, int(version)) if version.isdigit() else Relabelling()
    query = DocumentFilter(id=[entry["id"] for entry in entries], excerpt=True, limit=len(entries))
    stored = {document.id: document for document in listing.page(db, row.project_id, query).documents}
    return [
        ReviewItem(document, renamed.scores(entry["scores"]))
        for entry in entries
        if (document := stored.get(entry["id"]))
        and set(document.labels or ()) == set(renamed.labels(entry["labels"]))
    ]
