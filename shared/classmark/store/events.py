"""Events for a project's webhook, written in the transaction that causes them so that none is lost."""

import time
from typing import Any

import msgspec
from sqlalchemy import Connection, insert

from classmark.store.projects import ProjectRecord
from classmark.store.tables import events


def announce(db: Connection, project: ProjectRecord, event: dict[str, Any]) -> None:
    if project.settings.webhook:
        body = msgspec.json.encode(event | {"project": project.name}).decode()
        db.execute(insert(events).values(project_id=project.id, time=time.time(), body=body))
