"""Health checks: whether the service is ready, and what is wrong with it, in sentences."""

from collections.abc import Iterator

from sqlalchemy import Connection

from classmark.errors import Unavailable
from classmark.messages.operations import Health
from classmark.messages.trainings import Training
from classmark.server.ledger import activity, presence, retention, stream
from classmark.server.services import Services, is_outage
from classmark.server.store import projects
from classmark.server.store.documents import batches
from classmark.server.store.outbound import feeds, webhook_retries
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import trainings, versions

WITHOUT = {
    "worker": "No worker is running, so jobs wait.",
    "trainer": "No trainer is running, so trainings and added pages wait.",
    "fetcher": "No fetcher is running, so URLs, feeds and webhooks wait.",
    "scheduler": "No scheduler is running, so nothing is retrained, polled, sent to webhooks or cleaned up.",
}


def require_ready(services: Services) -> None:
    """Raise unless the database and Redis answer and a worker is running."""
    with services.database.connect() as db:
        projects.list_all(db)
    if not presence.alive(services.ledger)["worker"]:
        raise Unavailable("no_worker", WITHOUT["worker"])


def check_health(services: Services, only: str | None) -> Health:
    """Report which roles are running and what is wrong, for all projects or `only` the named one."""
    part = "Redis"
    try:
        roles = presence.alive(services.ledger)
        problems = [sentence for role, sentence in WITHOUT.items() if not roles[role]]
        problems += _redis_problems(services)
        part = "The database"
        with services.database.connect() as db:
            watched = [project for project in projects.list_all(db) if only in (None, project.name)]
    except Exception as error:
        if not is_outage(error):
            raise
        problem = f"{part} does not answer, so jobs are refused. Accepted ones wait for it."
        return Health(ready=False, roles={}, problems=[problem])
    problems += [
        f"{project.name}: {problem}"
        for project in watched
        for problem in _project_problems(services, project)
    ]
    return Health(ready=bool(roles["worker"]), roles=dict(roles), problems=problems)


def _redis_problems(services: Services) -> Iterator[str]:
    state = services.ledger.redis.info()
    if not state["aof_enabled"]:
        yield "Redis runs without `appendonly yes`, so a crash loses accepted jobs."
    if state["aof_last_write_status"] != "ok":
        yield "Redis cannot write to its disk."
    if state["maxmemory_policy"] != "noeviction":
        yield "Redis's `maxmemory-policy` is not `noeviction`, so it may drop jobs."
    if retention.redis_is_full(services.ledger):
        yield "Redis is near its `maxmemory`, so jobs are refused."


def _project_problems(services: Services, project: ProjectRecord) -> Iterator[str]:
    backlog = activity.backlog(services.ledger, project.id)
    if backlog.oldest_seconds > 60:
        yield f"{backlog.documents:,} documents wait, the oldest for {backlog.oldest_seconds:.0f} s."
    if backlog.bytes > 0.9 * services.ledger.project_memory:
        yield f"It holds {backlog.bytes / services.ledger.project_memory:.0%} of its memory in Redis."
    if retention.fetching_is_paused(services.ledger, project.id):
        yield "Fetching is paused until its results are read, or its jobs are cancelled."
    for group in stream.groups(services.ledger, project.name):
        if group.lag > 10_000:
            yield f"The consumer group {group.name!r} is {group.lag:,} results behind."
    if project.serving and not project.checksum:
        yield f"Model {project.serving} is damaged."
    with services.database.connect() as db:
        setbacks = [last for last in trainings.listing(db, project, 1) if _needs_attention(db, project, last)]
        failing = sum(
            feed.failures >= feeds.FAILURES_BEFORE_WARNING for feed in feeds.of_project(db, project)
        )
        undelivered = webhook_retries.warnings(db, project)
    yield from undelivered
    if failing:
        yield f"Polls keep failing for {failing} of its feeds; the project's warnings say why."
    for last in setbacks:
        yield f"Its last training {'failed' if last.status == 'failed' else 'was rejected'}. {last.reason}"


def _needs_attention(db: Connection, project: ProjectRecord, training: Training) -> bool:
    """Return whether the health report should mention this training.

    It should if the training failed. It should also if the gate rejected its version, unless that version now
    serves, or the batches and settings blamed for the rejection have all been undone or cleared.
    """
    if training.status != "rejected":
        return training.status == "failed"
    if training.model == project.serving:
        return False
    blamed = training.suspects
    if not blamed or not (blamed.batches or blamed.settings):
        return True
    still_there = set(blamed.batches) & set(batches.suspects(db, project.id))
    return bool(still_there or versions.rejected_settings(db, project))
