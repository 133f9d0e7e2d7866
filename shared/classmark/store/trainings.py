"""The queue and the record of trainings. A lease keeps one project to one trainer at a time."""

import secrets
import time
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, Select, exists, func, insert, select, update

from classmark.errors import Conflict, NotFound
from classmark.messages.base import moment
from classmark.messages.trainings import UNFINISHED, Status, Suspects, Training, Trigger
from classmark.store import collection, events, pending, projects
from classmark.store.projects import ProjectRecord
from classmark.store.tables import trainings

LEASE_SECONDS = 15


class Attempt(NamedTuple):
    """A trainer's hold on a training. `number` fences out a trainer whose lease has passed on."""

    id: str
    trigger: Trigger
    number: int
    deaths: int  # earlier attempts whose trainer died
    project: ProjectRecord


def request(db: Connection, project_id: str, trigger: Trigger) -> Training:
    """Queue a training. One that is already queued will see the same data, so it serves instead."""
    project = projects.lock(db, project_id)
    if project.settings.kind == "stories":
        raise Conflict("no_training_needed", "A stories project needs no training: submit jobs to it.")
    queued = (trainings.c.project_id == project_id) & (trainings.c.status == "queued")
    training_id = db.scalar(select(trainings.c.id).where(queued))
    if training_id is None:
        training_id = secrets.token_hex(8)
        new = insert(trainings).values(
            id=training_id, project_id=project_id, status="queued", created=time.time()
        )
        db.execute(new.values(trigger=trigger))
    elif trigger != "schedule":
        db.execute(update(trainings).where(queued, trainings.c.trigger != "request").values(trigger=trigger))
    if trigger == "request":
        projects.change(db, project_id, held=False)
    return find(db, project, training_id)


def due(db: Connection, project: ProjectRecord) -> bool:
    settings = project.settings
    if settings.retrain_every is None or project.held:
        return False
    last = db.execute(_newest_first(project.id).limit(1)).first()
    if last is None or last.status in UNFINISHED or time.time() < last.finished + settings.retrain_every:
        return False
    if project.revision != last.revision or (project.serving and not project.checksum):
        return True
    learns_from_unlabelled = settings.kind == "clusters" or bool(settings.categories)
    return learns_from_unlabelled and collection.newest_time(db, project.id) > last.started


def claimable(db: Connection) -> list[Row[*tuple[Any, ...]]]:
    now, other = time.time(), trainings.alias()
    busy = exists().where(other.c.status == "running", other.c.project_id == trainings.c.project_id)
    fresh = (trainings.c.status == "queued") & ~busy
    abandoned = (trainings.c.status == "running") & (trainings.c.leased_until < now)
    query = select(*trainings.c["id", "project_id"]).where(
        fresh | abandoned, ~pending.of_project(trainings.c.project_id)
    )
    return list(db.execute(query.order_by(trainings.c.created)))


def claim(db: Connection) -> Attempt | None:
    for candidate in claimable(db)[:1]:
        project = projects.lock(db, candidate.project_id)
        if candidate in claimable(db):  # still, now that no rival can come between
            now = time.time()
            start = update(trainings).where(trainings.c.id == candidate.id)
            start = start.values(status="running", started=now, leased_until=now + LEASE_SECONDS)
            start = start.values(attempts=trainings.c.attempts + 1, revision=project.revision)
            trigger, number, excused = db.execute(
                start.returning(*trainings.c["trigger", "attempts", "excused"])
            ).one()
            return Attempt(candidate.id, trigger, number, number - 1 - excused, project)
    return None


def renew(db: Connection, attempt: Attempt, seconds: float = LEASE_SECONDS) -> bool:
    """False once the training has passed to another trainer, or is gone."""
    held = (
        (trainings.c.id == attempt.id)
        & (trainings.c.attempts == attempt.number)
        & (trainings.c.status == "running")
    )
    return bool(db.execute(update(trainings).where(held).values(leased_until=time.time() + seconds)).rowcount)


def count(db: Connection, attempt: Attempt, documents: dict[str, int]) -> None:
    db.execute(update(trainings).where(trainings.c.id == attempt.id).values(documents=documents))


def ended(db: Connection, attempt: Attempt) -> bool:
    return db.scalar(select(trainings.c.finished).where(trainings.c.id == attempt.id)) is not None


def hand_back(db: Connection, attempt: Attempt, reason: str) -> None:
    """An outage or a shutdown is not the training's fault, so it does not count against it."""
    if renew(db, attempt, 0):
        db.execute(
            update(trainings)
            .where(trainings.c.id == attempt.id)
            .values(excused=attempt.number - attempt.deaths, reason=reason)
        )


def finish(db: Connection, attempt: Attempt, status: Status, reason: str, **outcome: Any) -> None:
    """The caller holds the project's lock, and has checked its lease."""
    ending = update(trainings).where(trainings.c.id == attempt.id)
    db.execute(ending.values(status=status, reason=reason, finished=time.time(), **outcome))
    events.announce(
        db, attempt.project, {"type": "training", "training": find(db, attempt.project, attempt.id)}
    )


def find(db: Connection, project: ProjectRecord, training_id: str) -> Training:
    row = db.execute(_newest_first(project.id).where(trainings.c.id == training_id)).first()
    if row is None:
        raise NotFound("unknown_training", f"{project.name!r} has no training {training_id!r}.")
    return _describe(project, row)


def listing(db: Connection, project: ProjectRecord, most: int = 1000) -> list[Training]:
    return [_describe(project, row) for row in db.execute(_newest_first(project.id).limit(most))]


def any_unfinished(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(trainings.c.status.in_(UNFINISHED)))))


def outcomes(db: Connection) -> list[Row[*tuple[Any, ...]]]:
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
        created=moment(row.created),
        seconds=round(row.finished - row.started, 2) if row.finished else None,
        model=row.model,
        reason=row.reason,
        documents=row.documents,
        metrics=row.metrics,
        suspects=msgspec.convert(row.suspects, Suspects | None),
    )
