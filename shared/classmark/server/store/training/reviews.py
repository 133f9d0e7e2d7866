"""Stores each project's review queue. A trainer builds it, since ranking documents takes the model."""

import time
from typing import Any

from sqlalchemy import Connection, select, update

from classmark.messages.documents import DocumentFilter, Review, ReviewItem
from classmark.schemes import Relabelling
from classmark.server.store import tables
from classmark.server.store.database import upsert
from classmark.server.store.documents import collection, listing
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import reviews
from classmark.server.store.training.renamed import relabelling_of

REBUILD_SECONDS = 10  # between builds, since jobs change the basis all the time


def basis(db: Connection, project: ProjectRecord) -> str:
    """A string that changes whenever the serving version or the documents do, and the queue goes stale."""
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
    """The stored queue, less the documents that people have labelled or confirmed since it was built."""
    refreshing, built_from, items = db.execute(
        select(*reviews.c["wanted", "basis", "items"]).where(reviews.c.project_id == project_id)
    ).one()
    version = built_from.partition(" ")[0]
    renamed = relabelling_of(db, project_id, int(version)) if version.isdigit() else Relabelling()

    def still_open(entries: list[dict[str, Any]]) -> list[ReviewItem]:
        listed = tables.documents.c.id.in_([entry["id"] for entry in entries])
        confirmed = select(tables.documents.c.id).where(tables.documents.c.project_id == project_id, listed)
        checked = set(db.scalars(confirmed.where(tables.documents.c.current, tables.documents.c.checked)))
        entries = [entry for entry in entries if entry["id"] not in checked]
        if not entries:
            return []
        query = DocumentFilter(id=[entry["id"] for entry in entries], excerpt=True, limit=len(entries))
        stored = {document.id: document for document in listing.page(db, project_id, query).documents}
        return [
            ReviewItem(document, renamed.scores(entry["scores"]))
            for entry in entries
            if (document := stored.get(entry["id"]))
            and set(document.labels or ()) == set(renamed.labels(entry["labels"]))
        ][:limit]

    return Review(still_open(items.get("to_label", [])), still_open(items.get("to_check", [])), refreshing)
