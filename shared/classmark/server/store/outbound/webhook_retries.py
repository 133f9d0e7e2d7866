"""Retries of failed webhook calls, with exponential backoff."""

import time
from collections.abc import Sequence
from typing import Any, Literal, get_args

from sqlalchemy import Connection, Row, delete, insert, select

from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import failed_deliveries

LONGEST_PAUSE_SECONDS = 300
FAILURES_BEFORE_WARNING = 3  # failures in a row

# Each backs off by itself, so an endpoint that refuses one of them still gets the other.
Subject = Literal["events", "results"]
_SUBJECTS = get_args(Subject)


def ready_subjects(db: Connection, projects: Sequence[ProjectRecord]) -> list[list[Subject]]:
    """List, for each project, which of "events" and "results" are not backing off and may be sent now."""
    query = select(*failed_deliveries.c["project_id", "url", "subject"])
    backing_off = set(map(tuple, db.execute(query.where(failed_deliveries.c.retry_at > time.time()))))
    return [
        [each for each in _SUBJECTS if (project.id, project.settings.webhook, each) not in backing_off]
        for project in projects
    ]


def warnings(db: Connection, project: ProjectRecord) -> list[str]:
    """Describe each subject whose calls have failed several times in a row."""
    return [
        f"The webhook has failed to take {subject} {row.failures} times in a row: {row.error}"
        for subject, row in _failing(db, project).items()
        if row.failures >= FAILURES_BEFORE_WARNING
    ]


def record_failure(
    db: Connection, project: ProjectRecord, subject: Subject, error: str, retry_after: float
) -> None:
    """Record a failed call. The pause before its retry doubles, and is at least `retry_after`."""
    earlier = _failing(db, project).get(subject)
    failures = earlier.failures if earlier else 0
    pause = max(retry_after, min(2**failures, LONGEST_PAUSE_SECONDS))
    _clear(db, project, subject)
    db.execute(
        insert(failed_deliveries).values(
            project_id=project.id,
            subject=subject,
            url=project.settings.webhook,
            failures=failures + 1,
            retry_at=time.time() + pause,
            error=error,
        )
    )


def record_success(db: Connection, project: ProjectRecord, subject: Subject) -> None:
    """Record a successful call, which ends the backoff."""
    if subject in _failing(db, project):  # most calls succeed, and should cost no write
        _clear(db, project, subject)


def _failing(db: Connection, project: ProjectRecord) -> dict[Subject, Row[*tuple[Any, ...]]]:
    """Return the failure record of each subject. Those of an earlier URL do not count."""
    query = select(failed_deliveries).filter_by(project_id=project.id, url=project.settings.webhook)
    return {row.subject: row for row in db.execute(query)}


def _clear(db: Connection, project: ProjectRecord, subject: Subject) -> None:
    db.execute(delete(failed_deliveries).filter_by(project_id=project.id, subject=subject))
