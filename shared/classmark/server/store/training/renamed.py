"""Finds what has become of a model version's labels since it was trained."""

from sqlalchemy import Connection, select

from classmark.schemes import Relabelling
from classmark.server.store.documents import categories
from classmark.server.store.documents.corpus import Extent
from classmark.server.store.tables import versions


def relabelling_of(db: Connection, project_id: str, version: int) -> Relabelling:
    """Return the renames and merges that a version's answers need."""
    extent = db.scalar(select(versions.c.extent).filter_by(project_id=project_id, version=version))
    return categories.relabelling(db, project_id, Extent(*extent or ()).last_rename)
