"""The trainer's loop, and the steps that every training takes."""

import contextlib
import functools
import importlib
import time
from typing import Any

import msgspec
import structlog
from sqlalchemy import Connection

from classmark.errors import NotFound
from classmark.messages.trainings import Status
from classmark.server.registry import Damaged
from classmark.server.services import Services
from classmark.server.store import database, projects
from classmark.server.store.documents import batches, corpus, pending
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import leases, trainings, versions
from classmark.server.store.training.leases import Attempt
from classmark_engine.contract import Trained
from classmark_engine.extraction import EXTRACTOR_VERSION
from classmark_worker import artifacts, shutdown
from classmark_worker.training import analyses, lease, page_extraction, review_queue
from classmark_worker.training.dataset import Candidate, Material, Past

KINDS = {
    "categories": "classmark_worker.training.categories",
    "clusters": "classmark_worker.training.clusters",
}
LINGER_SECONDS = 30  # the process then ends, and the next one has the libraries to load again

log = structlog.get_logger()


def drain(services: Services) -> None:
    """Takes turns between its kinds of work, so that none starves."""
    turns = (page_extraction.read_some, review_queue.build_wanted, _train_next, analyses.analyse_next)
    worked = time.monotonic()
    while not shutdown.requested() and time.monotonic() < worked + LINGER_SECONDS:
        if any([turn(services) for turn in turns]):  # noqa: C419 (each gets its turn)
            worked = time.monotonic()
        else:
            services.await_wake_up("train", 0.5)


def _train_next(services: Services) -> bool:
    return lease.make(services, "training", trainings.claim, _train, _end)


def _train(services: Services, attempt: Attempt) -> None:
    if attempt.project.held and attempt.row.trigger != "repair":
        _end(services, attempt, "skipped", "The project was rolled back while this training was queued.")
        return
    if attempt.row.trigger == "repair" and attempt.project.checksum:
        _end(services, attempt, "skipped", f"Version {attempt.project.serving} serves, and needs no repair.")
        return
    project, kind = attempt.project, importlib.import_module(KINDS[attempt.project.settings.kind])
    with services.database.begin() as db:
        outdated = pending.reread_outdated(db, project.id, EXTRACTOR_VERSION)
    while outdated and page_extraction.read_some(services):
        pass
    with database.snapshot(services.database) as db:
        material: Material = kind.gather(db, *_scope(db, attempt))
        known = versions.retained(db, project.id)
    with services.database.begin() as db:
        leases.record(db, attempt, documents=material.counts())
    left_out = material.extent.without
    note = f" Left out, as blamed for a rejection: batch {', '.join(left_out)}." if left_out else ""

    current = next((version for version in known if version.version == project.serving), None)
    serving = _load(services, project, current) if current else None
    newest = next((version for version in known if version.state == "sound"), None)
    for version in [current, newest] if serving or not current else []:
        if (
            version
            and version.fingerprint == material.fingerprint
            and (version is current or _load(services, project, version))
        ):
            reason = f"Version {version.version} was trained on the same documents and settings."
            _end(services, attempt, "skipped", reason + note)
            return

    ungated = _why_ungated(project, current, serving)
    candidate: Candidate = kind.learn(material, serving, [] if ungated else _rivals(services, project, known))
    reason = f"{ungated} {candidate.reason}".strip() + note
    _publish(services, attempt, material, candidate._replace(reason=reason), baseline=bool(ungated))


def _scope(db: Connection, attempt: Attempt) -> tuple[ProjectRecord, corpus.Extent]:
    """The settings and documents to learn from. A repair is not gated, so it must not undo a rollback."""
    project = attempt.project
    if project.held and project.serving:
        chosen = versions.find(db, project, project.serving)
        return projects.with_recipe(project, chosen.recipe), corpus.Extent(*chosen.extent)
    left_out = [] if attempt.row.trigger == "request" else batches.suspects(db, project.id)
    return project, corpus.extent(db, project.id, left_out)


def _why_ungated(project: ProjectRecord, current: versions.Version | None, serving: Trained | None) -> str:
    if current is None:
        return "The first version."
    if serving is None and project.held:
        return f"It rebuilds version {current.version}, whose files are damaged or out of date."
    if serving is None:
        return f"It replaces version {current.version}, whose files are damaged or out of date."
    if current.recipe != projects.recipe(project.settings):
        return f"The settings have changed, so it was not compared with version {current.version}."
    return ""


def _rivals(services: Services, project: ProjectRecord, known: list[versions.Version]) -> list[Past]:
    """The versions promoted since the last fresh start or choice by a person, the serving one first."""
    rivals = []
    for version in sorted(
        (version for version in known if version.promoted), key=lambda version: -version.promoted
    ):
        rivals.append(Past(version.version, functools.partial(_load, services, project, version)))
        if version.baseline:
            break
    return rivals


def _load(services: Services, project: ProjectRecord, version: versions.Version) -> Trained | None:
    try:
        if version.state == "sound":
            return artifacts.load_whole(services.registry, project.name, version.version, version.checksum)
    except Damaged:
        with services.database.begin() as db:
            versions.mark_damaged(db, project.id, version.version, repair=False)
    return None


def _publish(
    services: Services, attempt: Attempt, material: Material, candidate: Candidate, *, baseline: bool
) -> None:
    project, trained = material.project, candidate.trained
    with services.database.begin() as db:
        number = versions.reserve(db, project.id)
    facts = {
        "kind": project.settings.kind,
        "profile": project.settings.profile,
        "fingerprint": material.fingerprint,
    }
    checksum = artifacts.save(services.registry, project.name, number, trained, facts)
    with contextlib.suppress(NotFound), services.database.begin() as db:
        projects.lock(db, project.id)
        if leases.renew(db, attempt):
            _record(db, attempt, material, candidate, number, checksum, baseline=baseline)
            return
    services.registry.remove(project.name, number)  # the project or the lease has gone, so nothing names it


def _record(
    db: Connection,
    attempt: Attempt,
    material: Material,
    candidate: Candidate,
    number: int,
    checksum: str,
    *,
    baseline: bool,
) -> None:
    project, trained = material.project, candidate.trained
    now = projects.by_id(db, project.id)
    versions.record(
        db,
        project.id,
        number,
        checksum=checksum,
        profile=project.settings.profile,
        recipe=projects.recipe(project.settings),
        extent=material.extent,
        fingerprint=material.fingerprint,
        metrics=trained.metrics,
        report=trained.report,
        members=candidate.members,
    )
    if candidate.members:
        projects.change(db, project.id, free_cluster_id=max(now.free_cluster_id, max(candidate.members) + 1))
    if now.serving != project.serving:
        candidate = candidate._replace(
            passed=False, reason=f"Version {now.serving} was chosen by hand during this training."
        )
    if candidate.passed:
        versions.serve(db, project.id, number, baseline=baseline)
    if candidate.suspects:
        batches.mark_suspect(db, project.id, candidate.suspects.batches, True)
    elif candidate.passed and attempt.row.trigger == "request":  # it used them all, and they did no harm
        batches.mark_suspect(db, project.id, {row.batch for row in material.labelled if row.batch}, False)
    versions.retire_old(db, projects.by_id(db, project.id))
    outcome = {
        "model": number,
        "metrics": trained.metrics,
        "suspects": msgspec.to_builtins(candidate.suspects),
    }
    _finish(db, attempt, "promoted" if candidate.passed else "rejected", candidate.reason, **outcome)


def _end(services: Services, attempt: Attempt, status: Status, reason: str) -> None:
    with contextlib.suppress(NotFound), services.database.begin() as db:
        projects.lock(db, attempt.project.id)
        if leases.renew(db, attempt):
            _finish(db, attempt, status, reason)


def _finish(db: Connection, attempt: Attempt, status: Status, reason: str, **outcome: Any) -> None:
    versions.retire_unrecorded(db, attempt.project.id)
    trainings.finish(db, attempt, status, reason, **outcome)
    log.info(
        "training ended",
        project=attempt.project.name,
        training=attempt.id,
        status=status,
        model=outcome.get("model"),
    )
