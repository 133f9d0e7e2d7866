"""The outbox of webhook events. Each is written in the transaction that causes it, so none is lost."""

import secrets
import time
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from classmark.messages.base import utc_datetime
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import events

MOST_WAITING = 1000


class Event(NamedTuple):
    """An event that waits to be sent. `body` is JSON."""

    id: str
    body: str


def enqueue(db: Connection, project: ProjectRecord, event: dict[str, Any]) -> None:
    """Queue an event if the project has a webhook. Only the newest `MOST_WAITING` are kept."""
    if not project.settings.webhook:
        return
    body = msgspec.json.encode(event | {"project": project.name, "time": utc_datetime(time.time())}).decode()
    db.execute(insert(events).values(project_id=project.id, id=secrets.token_hex(16), body=body))
    newest_first = select(events.c.seq).where(events.c.project_id == project.id).order_by(events.c.seq.desc())
    db.execute(delete(events).where(events.c.seq.in_(newest_first.offset(MOST_WAITING))))


def waiting_projects(db: Connection) -> set[str]:
    """Return the ids of the projects that have events to send."""
    return set(db.scalars(select(events.c.project_id).distinct()))


def oldest(db: Connection, project_id: str) -> Event | None:
    """Return the project's next event to send, if any."""
    query = select(events.c.id, events.c.body).where(events.c.project_id == project_id)
    row = db.execute(query.order_by(events.c.seq).limit(1)).first()
    return Event(*row) if row else None


def waiting(db: Connection, project_id: str) -> list[Event]:
    """Return all of a project's events that have not been delivered."""
    query = select(events.c.id, events.c.body).where(events.c.project_id == project_id)
    return [Event(*row) for row in db.execute(query)]


def replace(db: Connection, project_id: str, event: Event) -> None:
    """Store a new body for the waiting event with this id."""
    this = (events.c.project_id == project_id) & (events.c.id == event.id)
    db.execute(update(events).where(this).values(body=event.body))


def remove(db: Connection, project_id: str, event: Event) -> None:
    """Delete an event that has been delivered, or must not be."""
    db.execute(delete(events).where(events.c.project_id == project_id, events.c.id == event.id))
