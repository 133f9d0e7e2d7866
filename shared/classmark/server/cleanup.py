"""Drops what has had its time: results, collected documents, analyses and old model versions."""

import math
import time

from cachetools import TTLCache

from classmark.server.ledger import activity, consumers, retention
from classmark.server.services import Services, waiting_out_outages
from classmark.server.store import keys, projects
from classmark.server.store.documents import collection, eviction
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import analyses, versions

RETIREMENT_SECONDS = 60  # outlasts any request that had chosen the version but not yet reached the ledger
COUNT_SECONDS = 60
BUSY_EVICTION_SECONDS = 10

_counted_up_to = TTLCache[str, float](math.inf, COUNT_SECONDS)  # the time of each project's newest document
_evicted_lately = TTLCache[str, bool](math.inf, BUSY_EVICTION_SECONDS)


def run(services: Services) -> None:
    link, crowded = services.ledger, retention.redis_is_full(services.ledger, retention.CROWDED)
    with services.database.connect() as db:
        everyone = projects.every(db)
    for project in everyone:
        # Redis can fill before any one project does. Delivered results then go early too.
        backlog = activity.backlog(link, project.id)
        target = retention.cleanup_target(link, project.id, backlog.bytes, crowded=crowded)
        retention.expire(link, project.id, project.name, project.settings, target)
        # Workers with a backlog make way for their own batches, which is cheaper, and need the write lock.
        if not (backlog.documents and project.id in _evicted_lately):
            _evict(services, project)
            _evicted_lately[project.id] = True
        with services.database.begin() as db:
            analyses.expire(db, project)
        with waiting_out_outages(project=project.name):  # a model store that is away holds up nothing else
            _remove_retired(services, project)
    with services.database.begin() as db:
        consumers.synchronize(link, keys.consumers(db))


def _evict(services: Services, project: ProjectRecord) -> None:
    """Counting a full project takes a while, so a quiet one is counted only once a minute."""
    with services.database.connect() as db:
        oldest, newest = eviction.oldest_time(db, project.id), collection.newest_time(db, project.id)
    if oldest < time.time() - project.settings.keep_documents or _counted_up_to.get(project.id) != newest:
        eviction.evict(services.database, project.id, project.settings.keep_documents)
        _counted_up_to[project.id] = newest


def _remove_retired(services: Services, project: ProjectRecord) -> None:
    with services.database.connect() as db:
        retired = versions.retired(db, project.id, time.time() - RETIREMENT_SECONDS)
    for version in retired:
        if not activity.model_in_use(services.ledger, project.id, version):
            services.registry.remove(project.name, version)
            with services.database.begin() as db:
                versions.forget(db, project.id, version)
