"""The periodic cleanup: drops expired results, collected documents, analyses and old model versions."""

import math
import time

from cachetools import TTLCache

from classmark.server.ledger import activity, consumers, retention
from classmark.server.services import Services, suppress_outages
from classmark.server.store import ages, keys, projects, stories
from classmark.server.store.documents import eviction
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import analyses, versions

# How long a retired version's files stay, in case a request chose it but has not yet queued its job.
RETIREMENT_SECONDS = 60
COUNT_SECONDS = 60
BUSY_EVICTION_SECONDS = 10

_counted_up_to = TTLCache[str, float](math.inf, COUNT_SECONDS)  # the time of each project's newest document
_evicted_lately = TTLCache[str, bool](math.inf, BUSY_EVICTION_SECONDS)


def run(services: Services) -> None:
    """Clean up every project once, and restore Redis's consumer users. It runs every two seconds."""
    ledger, crowded = services.ledger, retention.redis_is_full(services.ledger, retention.CROWDED)
    with services.database.connect() as db:
        everyone, ages_by_id = projects.list_all(db), ages.by_project(db)
    for project, usage in zip(
        everyone, activity.usages(ledger, [project.id for project in everyone]), strict=True
    ):
        age, now = ages_by_id.get(project.id, ages.Ages()), time.time()
        if usage.bytes:
            target = retention.cleanup_target(ledger, project.id, usage.bytes, crowded=crowded)
            retention.expire(ledger, project.id, project.name, project.settings, target)
        # Workers with a backlog evict as they collect, which is cheaper, and they need the write lock.
        if not (usage.waiting and project.id in _evicted_lately):
            _evict(services, project, age)
            _evicted_lately[project.id] = True
        closed = now - max(project.settings.keep_documents, project.settings.story_window)
        if age.oldest_story < closed:
            with services.database.begin() as db:
                stories.expire(db, project.id, before=closed)
        if age.oldest_analysis < now - project.settings.keep_results:
            with services.database.begin() as db:
                analyses.expire(db, project)
        if age.oldest_retirement < now - RETIREMENT_SECONDS:
            with suppress_outages(project=project.name):  # a model store that is away stops nothing else
                _remove_retired(services, project)
    with services.database.begin() as db:
        consumers.synchronize(ledger, keys.consumers(db))


def _evict(services: Services, project: ProjectRecord, age: ages.Ages) -> None:
    """Evict collected documents that are over the project's limits.

    Counting them is slow, so it is done only once a minute unless some have arrived or expired.
    """
    expired = age.oldest_collected < time.time() - project.settings.keep_documents
    if expired or _counted_up_to.get(project.id) != age.newest_collected:
        eviction.evict(services.database, project.id, project.settings)
        _counted_up_to[project.id] = age.newest_collected


def _remove_retired(services: Services, project: ProjectRecord) -> None:
    with services.database.connect() as db:
        retired = versions.retired(db, project.id, time.time() - RETIREMENT_SECONDS)
    for version in retired:
        if not activity.model_in_use(services.ledger, project.id, version):
            services.registry.remove(project.name, version)
            with services.database.begin() as db:
                versions.remove(db, project.id, version)
