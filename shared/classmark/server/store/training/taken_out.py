"""Counts, for each model version, the documents that it learnt from and that were later taken out."""

import collections
import math
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select, update

from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents.corpus import Extent
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import batches, versions
from classmark.server.store.training.trainings import IMPORTED


def record(db: Connection, project_id: str, batch: str, spans: Sequence[tuple[int, int | None]]) -> None:
    """After a batch is undone, add to each version's `taken_out` how many of the undone rows it had read.

    Each span holds the `seq` of a row that was undone, and that of the row which had replaced it, or None. A
    version read the row if its `last_added` is at least the first and below the second.
    """
    trained_here = (versions.c.project_id == project_id) & ~versions.c.fingerprint.startswith(IMPORTED)
    query = select(versions.c.version, versions.c.extent).where(trained_here, versions.c.state != "retired")
    for version, stored in db.execute(query).all():
        extent = Extent(*stored)
        last = extent.last_added or 0
        if batch not in extent.without and (read := sum(a <= last < (b or math.inf) for a, b in spans)):
            _set(db, project_id, version, versions.c.taken_out + read)


def count_missing(db: Connection, project_id: str, origins: Iterable[str | None]) -> int:
    """Count a training's documents whose batch was undone while it ran. `origins` has each one's batch."""
    sizes = collections.Counter(filter(None, origins))
    for part in in_clause_slices(list(sizes)):
        for batch in db.scalars(
            select(batches.c.id).filter_by(project_id=project_id).where(batches.c.id.in_(part))
        ):
            del sizes[batch]
    return sizes.total()


def clear(db: Connection, project_id: str, version: int) -> None:
    """Reset a version's `taken_out` to 0, as the project's data is again what the version was trained on."""
    _set(db, project_id, version, 0)


def warnings(db: Connection, project: ProjectRecord) -> list[str]:
    """Warn if the serving version learnt from documents that were taken out."""
    count = db.scalar(select(versions.c.taken_out).filter_by(project_id=project.id, version=project.serving))
    if not count:
        return []
    documents = "a document that has" if count == 1 else f"{count:,} documents that have"
    return [f"Version {project.serving} learnt from {documents} been taken out. Train again, or roll back."]


def _set(db: Connection, project_id: str, version: int, count: object) -> None:
    db.execute(update(versions).filter_by(project_id=project_id, version=version).values(taken_out=count))
