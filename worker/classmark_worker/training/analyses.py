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
from classmark_worker.heartbeat import beating
from classmark_worker.training import lease
from classmark_worker.training.dataset import contents

TURN_SECONDS = 30 * 60  # after which an analysis gives way to work that no other trainer takes
_CLAIM_SECONDS = 3  # in which an idle trainer takes what is waiting
GAVE_WAY = (
    f"It was stopped after more than {TURN_SECONDS // 60} minutes, since a training was waiting. "
    "Ask for less at a time, or run a second trainer."
)

log = structlog.get_logger()


def run_next_analysis(services: Services) -> bool:
    return lease.run_next(services, "analysis", analyses.claim, _analyse, _end)


def _analyse(services: Services, attempt: Attempt) -> None:
    options = dict(attempt.row.options)
    if attempt.row.files:
        options["files"] = msgspec.json.decode(attempt.row.files)
    with database.snapshot(services.database) as db:
        project = projects.by_id(db, attempt.project.id)
        read = _gather(db, project, options.pop("collected", not project.capabilities.uses_labels))
    with services.database.begin() as db:
        leases.record(db, attempt, documents=len(read.ids), reason=None)
    if not read.ids and "files" not in options:
        raise EngineError("There are no documents to analyse. Add some, or ask for the `collected` ones.")
    with beating(functools.partial(_give_way, services, attempt), 1):
        result = lookup.find("analyses.types", attempt.row.type).run(read, **options)
    _end(services, attempt, "done", None, result)


def _gather(db: Connection, project: ProjectRecord, collected: bool) -> Corpus:
    rows = list(corpus.brought(db, project.id, most=limits.COLLECTED_DOCUMENTS if collected else 0))
    rows += corpus.added(db, project.id)
    rows.reverse()
    ids = [row.id for row in rows]
    return Corpus(ids, contents(rows), groups.of_documents(db, project, rows), project.settings.stop_words)


def _give_way(services: Services, attempt: Attempt) -> None:
    def wanted() -> bool:
        with services.database.connect() as db:
            return bool(leases.claimable(db, tables.trainings) or pending.waiting(db, "unread"))

    if time.time() < attempt.row.started + TURN_SECONDS or not wanted():
        return
    time.sleep(_CLAIM_SECONDS)
    if wanted():
        _end(services, attempt, "failed", GAVE_WAY)
        os._exit(0)  # compiled code cannot be interrupted


def _end(
    services: Services, attempt: Attempt, status: Status, reason: str | None, result: Any = None
) -> None:
    with services.database.begin() as db:
        if analyses.finish(db, attempt, status, reason, result):
            log.info("analysis ended", project=attempt.project.name, analysis=attempt.id, status=status)
