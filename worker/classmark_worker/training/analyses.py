"""Runs the analyses that people have asked for."""

import functools
import os
import time
from typing import Any

import msgspec
import structlog
from sqlalchemy import Connection

from classmark import limits
from classmark.messages.analyses import Status
from classmark.server.services import Services
from classmark.server.store import database, projects, tables
from classmark.server.store.documents import corpus, groups, pending
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import analyses, leases
from classmark.server.store.training.leases import Attempt
from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.contract import EngineError
from classmark_worker.heartbeat import heartbeat_thread
from classmark_worker.training import lease
from classmark_worker.training.dataset import contents

MAX_BLOCKING_SECONDS = 30 * 60  # an analysis that runs longer is stopped if it keeps a training waiting
_CLAIM_SECONDS = 3  # time for another, idle trainer to claim the waiting work
STOPPED_FOR_TRAINING = (
    f"It was stopped after more than {MAX_BLOCKING_SECONDS // 60} minutes, since a training was waiting. "
    "Ask for less at a time, or run a second trainer."
)

log = structlog.get_logger()


def run_next_analysis(services: Services) -> bool:
    """Claim one queued analysis and run it under a lease. Return False if none is queued."""
    return lease.run_next(services, "analysis", analyses.claim, _run, _end)


def _run(services: Services, attempt: Attempt) -> None:
    options = dict(attempt.row.options)
    if attempt.row.files:
        options["files"] = msgspec.json.decode(attempt.row.files)
    with database.snapshot(services.database) as db:
        project = projects.by_id(db, attempt.project.id)
        documents = _read_corpus(db, project, options.pop("collected", not project.capabilities.uses_labels))
    with services.database.begin() as db:
        analyses.record_documents(db, attempt, documents.ids)
    if not documents.ids and "files" not in options:
        raise EngineError("There are no documents to analyse. Add some, or ask for the `collected` ones.")
    with heartbeat_thread(functools.partial(_stop_if_blocking, services, attempt), 1):
        result = lookup.find("analyses.types", attempt.row.type).run(documents, **options)
    _end(services, attempt, "done", None, result)


def _read_corpus(db: Connection, project: ProjectRecord, collected: bool) -> Corpus:
    """The project's added documents, with the collected ones if asked, oldest first."""
    rows = list(corpus.collected_only(db, project.id, most=limits.COLLECTED_DOCUMENTS if collected else 0))
    rows += corpus.added(db, project.id)
    rows.reverse()
    ids = [row.id for row in rows]
    return Corpus(ids, contents(rows), groups.of_documents(db, project, rows), project.settings.stop_words)


def _stop_if_blocking(services: Services, attempt: Attempt) -> None:
    """Fail a long analysis and end its process, if a training waits that no other trainer takes."""

    def other_work_waits() -> bool:
        with services.database.connect() as db:
            return bool(leases.claimable(db, tables.trainings) or pending.any_claimable(db, "unread"))

    if time.time() < attempt.row.started + MAX_BLOCKING_SECONDS or not other_work_waits():
        return
    time.sleep(_CLAIM_SECONDS)
    if other_work_waits():
        _end(services, attempt, "failed", STOPPED_FOR_TRAINING)
        os._exit(0)  # compiled code cannot be interrupted


def _end(
    services: Services, attempt: Attempt, status: Status, reason: str | None, result: Any = None
) -> None:
    with services.database.begin() as db:
        if analyses.finish(db, attempt, status, reason, result):
            log.info("analysis ended", project=attempt.project.name, analysis=attempt.id, status=status)
