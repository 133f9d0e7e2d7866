"""The queue of analyses, and their results."""

import secrets
import struct
import time
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, Select, delete, func, insert, select, update

from classmark.errors import Conflict, Full, NotFound
from classmark.messages.analyses import Analysis, Compare, Options, Status
from classmark.messages.base import utc_datetime
from classmark.messages.trainings import UNFINISHED
from classmark.server.store import projects
from classmark.server.store.documents.collection import id_hash
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import analyses
from classmark.server.store.training import leases
from classmark.server.store.training.leases import Attempt

FORMAT = 1  # increase it when the figures can no longer be drawn from older results
MAX_UNFINISHED = 10
KEPT = 30
KEPT_BYTES = 128 << 20
_HASH = struct.Struct("<q")
_SUMMARY = select(*(column for column in analyses.c if column.name not in ("files", "result", "read")))


def request(db: Connection, project_id: str, options: Options) -> Analysis:
    """Check an analysis's options, and queue it."""
    options.check()
    project = projects.lock(db, project_id)
    if isinstance(options, Compare) and not project.capabilities.uses_labels:
        kind = project.settings.kind
        raise Conflict("wrong_kind", f"A comparison needs labels, and {project.name!r} is a {kind} project.")
    unfinished = (analyses.c.project_id == project_id) & analyses.c.status.in_(UNFINISHED)
    if db.execute(select(func.count()).where(unfinished)).scalar_one() >= MAX_UNFINISHED:
        raise Full(
            "too_many_analyses", f"{MAX_UNFINISHED} analyses are waiting already. Wait, or delete one."
        )
    given, analysis_id = msgspec.to_builtins(options), secrets.token_hex(8)
    files = msgspec.json.encode(given.pop("files")) if "files" in given else None
    new = insert(analyses).values(id=analysis_id, project_id=project_id, status="queued", created=time.time())
    db.execute(new.values(type=given.pop("type"), options=given, files=files))
    return find(db, project, analysis_id)


def claim(db: Connection) -> Attempt | None:
    return leases.claim(db, analyses)


def record_documents(db: Connection, attempt: Attempt, ids: Sequence[str]) -> None:
    """Record which documents an analysis has read, so that deleting any other does not discard its result."""
    read = b"".join(_HASH.pack(id_hash(attempt.project.id, document_id)) for document_id in ids)
    leases.record(db, attempt, documents=len(ids), read=read, reason=None)


def finish(db: Connection, attempt: Attempt, status: Status, reason: str | None, result: Any = None) -> bool:
    """Record an analysis's outcome, and delete the oldest past the limits. False if the lease was lost."""
    encoded = None if result is None else msgspec.json.encode(result)
    finished = leases.finish(db, attempt, status, reason, result=encoded, format=FORMAT, files=None)
    ended = select(analyses.c.id, func.length(analyses.c.result)).order_by(analyses.c.finished.desc())
    rows = db.execute(ended.where(analyses.c.project_id == attempt.project.id, analyses.c.finished > 0)).all()
    newer_bytes = 0
    for newer, (analysis_id, size) in enumerate(rows):
        if newer >= KEPT or newer_bytes > KEPT_BYTES:
            db.execute(delete(analyses).where(analyses.c.id == analysis_id))
        newer_bytes += size or 0
    return finished


def find(db: Connection, project: ProjectRecord, analysis_id: str) -> Analysis:
    """An analysis with its result."""
    query = _newest_first(project.id).add_columns(analyses.c.result).where(analyses.c.id == analysis_id)
    row = db.execute(query).first()
    if row is None:
        raise _unknown(project, analysis_id)
    return _describe(project, row, row.result)


def listing(db: Connection, project: ProjectRecord) -> list[Analysis]:
    """The project's analyses, newest first, without their results."""
    return [_describe(project, row) for row in db.execute(_newest_first(project.id))]


def remove(db: Connection, project: ProjectRecord, analysis_id: str) -> None:
    """Delete an analysis. A trainer that is running it loses its lease, and stops."""
    which = (analyses.c.project_id == project.id) & (analyses.c.id == analysis_id)
    if not db.execute(delete(analyses).where(which)).rowcount:
        raise _unknown(project, analysis_id)


def discard_results(db: Connection, project_id: str, deleted: Iterable[str]) -> None:
    """Discard the results that may quote one of the `deleted` documents, and restart running analyses."""
    if not (hashes := {(id_hash(project_id, document_id),) for document_id in deleted}):
        return
    mine = analyses.c.project_id == project_id
    running = update(analyses).where(mine, analyses.c.status == "running")
    db.execute(running.values(status="queued", excused=analyses.c.excused + 1))
    done = db.execute(select(*analyses.c["id", "read"]).where(mine, analyses.c.status == "done"))
    quoting = [
        row.id for row in done if row.read is None or not hashes.isdisjoint(_HASH.iter_unpack(row.read))
    ]
    reason = "A document that it read has been deleted, and the result with it. Run the analysis again."
    discarded = update(analyses).where(analyses.c.id.in_(quoting))
    db.execute(discarded.values(status="failed", reason=reason, result=None, read=None))


def expire(db: Connection, project: ProjectRecord) -> None:
    """Delete the analyses that ended longer ago than `keep_results`."""
    old = analyses.c.finished < time.time() - project.settings.keep_results
    # Looked up first, since even a deletion of nothing takes SQLite's one lock for writing.
    if ids := db.scalars(select(analyses.c.id).where(analyses.c.project_id == project.id, old)).all():
        db.execute(delete(analyses).where(analyses.c.id.in_(ids)))


def _newest_first(project_id: str) -> Select[*tuple[Any, ...]]:
    return _SUMMARY.where(analyses.c.project_id == project_id).order_by(analyses.c.created.desc())


def _unknown(project: ProjectRecord, analysis_id: str) -> NotFound:
    return NotFound("unknown_analysis", f"{project.name!r} has no analysis {analysis_id!r}.")


def _describe(project: ProjectRecord, row: Row[*tuple[Any, ...]], result: bytes | None = None) -> Analysis:
    other_format = row.status == "done" and row.format != FORMAT
    return Analysis(
        id=row.id,
        project=project.name,
        type=row.type,
        options=row.options,
        status="failed" if other_format else row.status,
        created=utc_datetime(row.created),
        seconds=round(row.finished - row.started, 2) if row.finished else None,
        documents=row.documents,
        reason="Another version of classmark made it. Run the analysis again."
        if other_format
        else row.reason,
        result=msgspec.json.decode(result) if result and not other_format else None,
    )
