"""Submitting a job: fixing its model version and settings, and entering it in the ledger."""

import time
from collections.abc import Sequence

from msgspec import Raw

from classmark.errors import Full, Invalid
from classmark.messages.jobs import Job, JobOptions
from classmark.server.ledger import jobs, retention
from classmark.server.ledger.job_spec import JobSpec
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.training import versions

_has_room_until = 0.0


def submit(
    services: Services,
    name: str,
    options: JobOptions,
    documents: Sequence[bytes | Raw],
    idempotency_key: str | None,
    *,
    awaited: bool = False,
) -> Job:
    """Submit documents to a project as a job. `awaited` says that the caller will wait for the results."""
    project = projects.find(services.database, name)
    model, checksum = versions.for_job(services.database, project, options.model)
    settings, stories = project.settings, project.capabilities.tracks_stories
    trial = not (options.collect or options.publish)
    # A trial, which neither collects nor publishes, may ask for an explanation anyway, since a client with
    # a `submit` key cannot look up the project's kind.
    if not project.capabilities.trains and "explanation" in options.include and not trial:
        raise Invalid("invalid_request", "A stories project has no model, so it gives no `explanation`.")
    _check_redis_has_room(services, len(documents))
    spec = JobSpec(
        project_id=project.id,
        project=name,
        model=model,
        checksum=checksum,
        kind=settings.kind,
        profile=settings.profile,
        precision=settings.precision,
        story_window=settings.story_window if stories else 0,
        encoder=settings.encoder if stories else "auto",
        include=options.include,
        collect=settings.collect and options.collect,
        publish=options.publish,
        cluster_names=project.cluster_names,
        top=options.top,
        rename_revision=project.rename_revision,
        trial=trial,
        awaited=awaited,
        quick=settings.profile == "fast"
        and not (stories or "similar" in options.include or settings.method or settings.features),
        slow=settings.profile == "accurate" and not stories,  # stories never occupy more than one worker
    )
    return jobs.accept(services.ledger, spec, settings, options, documents, idempotency_key)


def _check_redis_has_room(services: Services, documents: int) -> None:
    """Raise Full if Redis is near its `maxmemory`. Small jobs reuse a passed check for 0.1 s, for speed."""
    global _has_room_until
    if documents <= jobs.CHUNK_DOCUMENTS and time.monotonic() < _has_room_until:
        return
    if retention.redis_is_full(services.ledger):
        raise Full("redis_full", "Redis is near its `maxmemory`. Read the waiting results, or give it more.")
    _has_room_until = time.monotonic() + 0.1
