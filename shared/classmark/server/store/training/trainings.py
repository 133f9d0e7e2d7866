"""The queue and the record of trainings."""

import secrets
import time
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, Select, exists, func, insert, select, update

from classmark.errors import Conflict, NotFound
from classmark.messages.base import utc_datetime
from classmark.messages.trainings import UNFINISHED, Status, Suspects, Training, Trigger
from classmark.server.store import projects
from classmark.server.store.documents import categories, collection
from classmark.server.store.llm import endpoints
from classmark.server.store.outbound import webhook_events
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import trainings, versions
from classmark.server.store.training import leases
from classmark.server.store.training.leases import Attempt

IMPORTED = "imported:"
"""Begins the fingerprint of a version that came from a file. The file's checksum follows."""


def request(db: Connection, project_id: str, trigger: Trigger) -> Training:
    """Queue a training and return it, or return one already queued, since that will read the same data.

    A repair, which rebuilds a damaged version, is queued separately, since it does not wait for URLs to be
    fetched and may read fewer documents.
    """
    project = projects.lock(db, project_id)
    if not project.capabilities.trains:
        raise Conflict(
            "no_training_needed", f"A {project.settings.kind} project needs no training: submit jobs to it."
        )
    queued = (trainings.c.project_id == project_id) & (trainings.c.status == "queued")
    queued &= trainings.c.trigger.in_(["repair"] if trigger == "repair" else ["request", "schedule"])
    training_id = db.scalar(select(trainings.c.id).where(queued))
    if training_id is None:
        training_id = secrets.token_hex(8)
        new = insert(trainings).values(
            id=training_id, project_id=project_id, status="queued", created=time.time()
        )
        db.execute(new.values(trigger=trigger))
    if trigger == "request":
        db.execute(update(trainings).where(queued).values(trigger=trigger))
        projects.set_columns(db, project_id, held=False)
    return find(db, project, training_id)


def is_due(db: Connection, project: ProjectRecord) -> bool:
    """Whether the schedule should train the project now: its interval has passed, and something changed."""
    settings = project.settings
    if settings.retrain_every is None or project.held:
        return False
    last = db.execute(_newest_first(project.id).limit(1)).first()
    if last is None or last.status in UNFINISHED or time.time() < last.finished + settings.retrain_every:
        return False
    if serves_imported(db, project):  # the gate could not let the new version serve
        return False
    if project.revision != last.revision or (project.serving and not project.checksum):
        return True
    if settings.llm and endpoints.may_ask(db, project.id, settings.llm, last.started):
        return True
    learns_from_unlabelled = not project.capabilities.uses_labels or categories.any_declared(db, project.id)
    return learns_from_unlabelled and collection.newest_time(db, project.id) > last.started


def serves_imported(db: Connection, project: ProjectRecord) -> bool:
    """Whether the project's serving version came from a file."""
    serving = (versions.c.project_id == project.id) & (versions.c.version == project.serving)
    return bool(db.scalar(select(exists().where(serving, versions.c.fingerprint.startswith(IMPORTED)))))


def claim(db: Connection) -> Attempt | None:
    """Lease the next training, and note which revision of the project it will learn from."""
    if attempt := leases.claim(db, trainings):
        project = attempt.project
        # These do not learn from the latest changes, so a scheduled training must still follow.
        behind = project.held or attempt.row.trigger == "repair"
        leases.record(db, attempt, revision=None if behind else project.revision)
    return attempt


def finish(db: Connection, attempt: Attempt, status: Status, reason: str, **outcome: Any) -> None:
    """Record a training's outcome and announce it to the webhook. The caller holds the lock and the lease."""
    leases.finish(db, attempt, status, reason, **outcome)
    webhook_events.enqueue(
        db, attempt.project, {"type": "training", "training": find(db, attempt.project, attempt.id)}
    )


def find(db: Connection, project: ProjectRecord, training_id: str) -> Training:
    row = db.execute(_newest_first(project.id).where(trainings.c.id == training_id)).first()
    if row is None:
        raise NotFound("unknown_training", f"{project.name!r} has no training {training_id!r}.")
    return _describe(project, row)


def listing(db: Connection, project: ProjectRecord, limit: int = 1000) -> list[Training]:
    """The project's latest trainings, newest first."""
    return [_describe(project, row) for row in db.execute(_newest_first(project.id).limit(limit))]


def any_unfinished(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(trainings.c.status.in_(UNFINISHED)))))


def count_outcomes(db: Connection) -> list[Row[*tuple[Any, ...]]]:
    """How many trainings have ended, by project and status."""
    kinds = trainings.c["project_id", "status"]
    return list(
        db.execute(select(*kinds, func.count()).where(trainings.c.status.not_in(UNFINISHED)).group_by(*kinds))
    )


def _newest_first(project_id: str) -> Select[*tuple[Any, ...]]:
    return select(trainings).where(trainings.c.project_id == project_id).order_by(trainings.c.created.desc())


def _describe(project: ProjectRecord, row: Row[*tuple[Any, ...]]) -> Training:
    return Training(
        id=row.id,
        project=project.name,
        status=row.status,
        trigger=row.trigger,
        created=utc_datetime(row.created),
        seconds=round(row.finished - row.started, 2) if row.finished else None,
        model=row.model,
        reason=row.reason,
        documents=row.documents,
        metrics=row.metrics,
        suspects=msgspec.convert(row.suspects, Suspects | None),
    )
