"""Ends a training: stores its version, lets it serve if it passed the gate, and records the outcome."""

import contextlib
from typing import Any, NamedTuple

import msgspec
import structlog
from sqlalchemy import Connection

from classmark.errors import NotFound
from classmark.messages.trainings import Status, Suspects
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.documents import batches
from classmark.server.store.training import leases, taken_out, trainings, versions
from classmark.server.store.training.leases import Attempt
from classmark_engine.contract import Trained
from classmark_worker import artifacts
from classmark_worker.training.dataset import TrainingInput

log = structlog.get_logger()


class Candidate(NamedTuple):
    """A newly trained model, with the gate's verdict on it."""

    trained: Trained
    reason: str
    gated: bool = False  # False if there was no version to compare it with
    suspects: Suspects | None = None  # what is blamed for its rejection; None if it passed


def publish(services: Services, attempt: Attempt, data: TrainingInput, candidate: Candidate) -> None:
    """Save the model as a new version, and promote or reject it.

    If the project was deleted or the trainer lost its lease meanwhile, the files are removed again.
    """
    project = data.project
    with services.database.begin() as db:
        number = versions.reserve(db, project.id)
    facts = {
        "kind": project.settings.kind,
        "profile": project.settings.profile,
        "fingerprint": data.fingerprint,
    }
    checksum = artifacts.save(services.registry, project.name, number, candidate.trained, facts)
    with contextlib.suppress(NotFound), services.database.begin() as db:
        projects.lock(db, project.id)
        if leases.renew(db, attempt):
            _record_version(db, data, candidate.trained, number, checksum)
            _record_outcome(db, attempt, data, candidate, number)
            return
    services.registry.remove(project.name, number)  # the project or the lease has gone, so nothing names it


def end_without_version(services: Services, attempt: Attempt, status: Status, reason: str) -> None:
    """Record that a training was skipped or has failed."""
    with contextlib.suppress(NotFound), services.database.begin() as db:
        projects.lock(db, attempt.project.id)
        if leases.renew(db, attempt):
            _finish(db, attempt, status, reason)


def _record_version(
    db: Connection, data: TrainingInput, trained: Trained, number: int, checksum: str
) -> None:
    project, members = data.project, None
    if project.capabilities.has_clusters:
        members = _members(data, trained)
        projects.set_columns(db, project.id, free_cluster_id=max(project.free_cluster_id, max(members) + 1))
    learnt = data.labelled if project.capabilities.uses_labels else data.unlabelled
    versions.record(
        db,
        project.id,
        number,
        checksum=checksum,
        profile=project.settings.profile,
        recipe=projects.encode_config(project.settings),
        extent=data.extent,
        fingerprint=data.fingerprint,
        metrics=trained.metrics,
        report=trained.report,
        members=members,
        taken_out=taken_out.count_missing(db, project.id, (row.batch for row in learnt)),
    )


def _members(data: TrainingInput, trained: Trained) -> dict[int, list[str]]:
    """The ids of each cluster's documents."""
    members: dict[int, list[str]] = {cluster["id"]: [] for cluster in trained.report["clusters"]}
    for document, cluster in zip(data.dataset.ids, trained.validation["members"].tolist(), strict=True):
        members.get(cluster, []).append(document)
    return members


def _record_outcome(
    db: Connection, attempt: Attempt, data: TrainingInput, candidate: Candidate, number: int
) -> None:
    """Promote or reject the version, mark or clear the batches blamed for it, and retire old versions."""
    project, metrics, suspects = data.project, candidate.trained.metrics, candidate.suspects
    passed, reason = (
        suspects is None,
        candidate.reason + _describe_coverage(metrics, project.settings.precision),
    )
    if (serving := projects.by_id(db, project.id).serving) != project.serving:
        passed, reason = False, f"Version {serving} was chosen by hand during this training."
    if passed:
        versions.serve(db, project.id, number, baseline=not candidate.gated)
    if suspects:
        batches.mark_suspect(db, project.id, suspects.batches, True)
    # A requested training includes the suspect batches, so passing the gate clears them.
    elif passed and candidate.gated and attempt.row.trigger == "request":
        batches.mark_suspect(db, project.id, set(data.dataset.batches), False)
    versions.retire_old(db, projects.by_id(db, project.id))
    status: Status = "promoted" if passed else "rejected"
    _finish(
        db, attempt, status, reason, model=number, metrics=metrics, suspects=msgspec.to_builtins(suspects)
    )


def _describe_coverage(metrics: dict[str, float], precision: float | None) -> str:
    if precision is None:
        return ""
    if coverage := metrics["coverage"]:
        return f" At a precision of {precision:.1%}, about {coverage:.0%} of documents get an answer."
    return f" A precision of {precision:.1%} cannot be reached yet, so answers will be unsure."


def _finish(db: Connection, attempt: Attempt, status: Status, reason: str, **outcome: Any) -> None:
    """Record how the training ended, and queue a repair if it left the serving version damaged."""
    project = projects.by_id(db, attempt.project.id)
    versions.retire_unrecorded(db, project.id)
    trainings.finish(db, attempt, status, reason, **outcome)
    if project.serving and not project.checksum and attempt.row.trigger != "repair":
        trainings.request(db, project.id, "repair")
    log.info(
        "training ended", project=project.name, training=attempt.id, status=status, model=outcome.get("model")
    )
