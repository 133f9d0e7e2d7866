"""Leases on trainings and analyses. In each of the two queues, a project has one trainer at a time."""

import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, exists, func, select, update

from classmark.server.store import projects, tables
from classmark.server.store.documents import pending
from classmark.server.store.llm import endpoints
from classmark.server.store.projects import ProjectRecord

LEASE_SECONDS = 15


class Postponed(Exception):
    """The work has to wait, so its lease is to be handed back. The message says what it waits for."""


class Attempt(NamedTuple):
    """One trainer's lease on a training or an analysis.

    `number` is a fencing token: a trainer whose lease has passed to another can write nothing more.
    """

    queue: Table
    id: str
    number: int
    deaths: int  # earlier attempts whose trainer died
    project: ProjectRecord
    row: Row[*tuple[Any, ...]]


def any_claimable(db: Connection) -> bool:
    return any(claimable(db, queue) for queue in (tables.trainings, tables.analyses))


def claimable(db: Connection, queue: Table) -> list[Row[*tuple[Any, ...]]]:
    """Return the ids and project ids of the work that a trainer may take, the longest waiting first.

    That is queued work of projects with none running, and running work whose lease has expired. Both wait
    until the project's pages are extracted. Queued work other than a repair also waits until its URLs are
    fetched.
    """
    now, other = time.time(), queue.alias()
    busy = exists().where(other.c.status == "running", other.c.project_id == queue.c.project_id)
    fetched = ~pending.of_project(queue.c.project_id, ["unfetched"])
    if queue is tables.trainings:  # jobs are refused until a repair ends, and a site can take hours
        fetched |= queue.c.trigger == "repair"
    fresh = (queue.c.status == "queued") & ~busy & fetched
    abandoned = (queue.c.status == "running") & (queue.c.leased_until < now)
    if queue is tables.trainings:  # a round of the LLM can take hours too, so it makes way for a repair
        repair = exists().where(other.c.project_id == queue.c.project_id)
        repair = repair.where(other.c.status == "queued", other.c.trigger == "repair")
        abandoned &= ~endpoints.round_is_open(queue.c.project_id) | repair
    query = select(*queue.c["id", "project_id"]).where(
        fresh | abandoned, ~pending.of_project(queue.c.project_id, ["unread"])
    )
    # Order by the last start, or work that is handed back each time would block the rest.
    return list(db.execute(query.order_by(func.coalesce(queue.c.started, queue.c.created))))


def claim(db: Connection, queue: Table) -> Attempt | None:
    """Lease the first claimable row of a queue. None if there is none."""
    for candidate in claimable(db, queue)[:1]:
        project = projects.lock(db, candidate.project_id)
        if candidate in claimable(db, queue):  # check again under the lock
            now = time.time()
            start = update(queue).where(queue.c.id == candidate.id).values(attempts=queue.c.attempts + 1)
            start = start.values(status="running", started=now, leased_until=now + LEASE_SECONDS)
            row = db.execute(start.returning(queue)).one()
            return Attempt(
                queue=queue,
                id=row.id,
                number=row.attempts,
                deaths=row.attempts - 1 - row.excused,
                project=project,
                row=row,
            )
    return None


def record(db: Connection, attempt: Attempt, **values: Any) -> bool:
    """Change the row. False, and nothing changes, once the work has passed to another trainer or is gone."""
    queue = attempt.queue
    held = (queue.c.id == attempt.id) & (queue.c.attempts == attempt.number) & (queue.c.status == "running")
    return bool(db.execute(update(queue).where(held).values(values)).rowcount)


def renew(db: Connection, attempt: Attempt) -> bool:
    """Extend the lease. False if it has been lost."""
    return record(db, attempt, leased_until=time.time() + LEASE_SECONDS)


def release(db: Connection, attempt: Attempt, reason: str) -> None:
    """Give up the lease for an outage, a shutdown or a wait, without counting it as a trainer's death."""
    record(db, attempt, leased_until=0, excused=attempt.number - attempt.deaths, reason=reason)


def finish(db: Connection, attempt: Attempt, status: str, reason: str | None, **outcome: Any) -> bool:
    """Record how the work ended. False if the lease has been lost."""
    return record(db, attempt, status=status, reason=reason, finished=time.time(), **outcome)


def ended(db: Connection, attempt: Attempt) -> bool:
    """Whether the work has been recorded as finished."""
    queue = attempt.queue
    return db.scalar(select(queue.c.finished).where(queue.c.id == attempt.id)) is not None
