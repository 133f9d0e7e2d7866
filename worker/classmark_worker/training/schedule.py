"""The schedule: retraining when it is due, waking feeds and webhooks, and checking for drift.

The scheduler runs it once a second. Each step is safe with any number of schedulers.
"""

import contextlib
import math
from collections.abc import Hashable

from cachetools import TLRUCache, TTLCache
from sqlalchemy import Connection

from classmark.errors import NotFound
from classmark.server import drift
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.llm import endpoints
from classmark.server.store.outbound import webhook_events
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import trainings, versions

LONGEST_REST_SECONDS = 30
DRIFT_SECONDS = 60
DRIFT_HOURS = 7 * 24

# The states of projects recently found not due. Each value is the seconds until its entry expires.
_resting = TLRUCache[Hashable, float](math.inf, lambda _, seconds, now: now + seconds)
_drift_checked = TTLCache[tuple[str, int | None], bool](math.inf, DRIFT_SECONDS)  # by project and version


def run(services: Services) -> None:
    """Queue the trainings that are due, wake the roles that have periodic work, and check for drift."""
    with services.database.connect() as db:
        everyone, has_open_round = projects.list_all(db), bool(endpoints.open_rounds(db))
        due = [project for project in everyone if _is_due(db, project)]
    for project in due:
        with contextlib.suppress(NotFound), services.database.begin() as db:
            # Check again under the lock, since another scheduler may have queued it.
            if trainings.is_due(db, projects.lock(db, project.id)):
                trainings.request(db, project.id, "schedule")
    if has_open_round:
        services.wake("label")
    if due:
        services.wake("train")
    if any(project.settings.feeds for project in everyone):
        services.wake("poll")
    if any(project.settings.webhook for project in everyone):
        services.wake("deliver")
    for project in everyone:
        if (project.id, project.serving) not in _drift_checked:
            _drift_checked[project.id, project.serving] = True
            with contextlib.suppress(NotFound):
                check_drift(services, project)


def _is_due(db: Connection, project: ProjectRecord) -> bool:
    """Return whether a scheduled training is due.

    To spare the database, a "no" is cached until the project changes, for at most a sixtieth of
    `retrain_every` or `LONGEST_REST_SECONDS`, whichever is shorter.
    """
    every = project.settings.retrain_every
    state = project.id, project.revision, project.checksum, project.held, every
    if every is None or state in _resting:
        return False
    if not (is_due := trainings.is_due(db, project)):
        _resting[state] = min(every / 60, LONGEST_REST_SECONDS)
    return is_due


def check_drift(services: Services, project: ProjectRecord) -> None:
    """Recompute the project's drift warnings, and queue a webhook event for each new one."""
    by_start = drift.hourly_counts(services, project.id, DRIFT_HOURS)
    hours = list(by_start.values())
    if project.capabilities.has_clusters:
        hours = drift.by_cluster_name(services, project, hours)
    with services.database.begin() as db:
        chosen = versions.last_chosen(db, project.id)
        found = drift.warnings(hours, settled=sum(start <= chosen for start in by_start))
        if found != projects.drift_warnings(db, project.id):
            projects.lock(db, project.id)
            for what in found.keys() - projects.drift_warnings(db, project.id).keys():
                webhook_events.enqueue(db, project, {"type": "drift", "what": what, "warning": found[what]})
            projects.set_columns(db, project.id, drift=found)
