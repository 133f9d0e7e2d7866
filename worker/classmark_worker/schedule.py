"""What the scheduler's beat sets going. Each step is safe with any number of schedulers."""

import contextlib

from classmark import drift
from classmark.errors import NotFound
from classmark.ledger.link import key
from classmark.services import Services
from classmark.store import events, projects, trainings
from classmark.store.projects import ProjectRecord

DRIFT_SECONDS = 60
DRIFT_HOURS = 7 * 24


def run(services: Services) -> None:
    with services.database.connect() as db:
        everyone = projects.every(db)
        due = [project for project in everyone if trainings.due(db, project)]
    for project in due:
        with contextlib.suppress(NotFound), services.database.begin() as db:
            if trainings.due(db, projects.lock(db, project.id)):  # still, now that no rival can come between
                trainings.request(db, project.id, "schedule")
    if due:
        services.wake("train")
    if any(project.settings.feeds for project in everyone):
        services.wake("poll")
    if any(project.settings.webhook for project in everyone):
        services.wake("deliver")
    if services.ledger.redis.set(key("drift-checked"), 1, nx=True, ex=DRIFT_SECONDS):
        for project in everyone:
            with contextlib.suppress(NotFound):
                check_drift(services, project)


def check_drift(services: Services, project: ProjectRecord) -> None:
    """Keep the standing warnings up to date, and announce each new one once."""
    found = drift.warnings(list(drift.hourly(services, project.id, DRIFT_HOURS).values()))
    with services.database.begin() as db:
        if found != projects.drift(db, project.id):
            projects.lock(db, project.id)
            for what in found.keys() - projects.drift(db, project.id).keys():
                events.announce(db, project, {"type": "drift", "what": what, "warning": found[what]})
            projects.change(db, project.id, drift=found)
