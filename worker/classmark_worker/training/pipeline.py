"""The steps of one training: read the documents, train, ask the gate, and publish the version.

The gate compares the new model with the serving one, and rejects it if it is worse.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from classmark.messages.trainings import Suspects
from classmark.server.registry import Damaged
from classmark.server.services import Services
from classmark.server.store import database, projects
from classmark.server.store.documents import batches, corpus, pending
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import leases, taken_out, trainings, versions
from classmark.server.store.training.leases import Attempt
from classmark.server.store.training.versions import Version
from classmark_engine import trainers
from classmark_engine.contract import EarlierVersion, EngineError, Trained
from classmark_engine.extraction import EXTRACTOR_VERSION
from classmark_worker import artifacts
from classmark_worker.llm import training_rounds
from classmark_worker.training import dataset, lease, page_extraction
from classmark_worker.training.dataset import TrainingInput
from classmark_worker.training.publishing import Candidate, end_without_version, publish


def run_next_training(services: Services) -> bool:
    """Claim one queued training and run it under a lease. Return False if none is queued."""
    return lease.run_next(services, "training", trainings.claim, _run, end_without_version)


def _run(services: Services, attempt: Attempt) -> None:
    """Run a claimed training as a repair or a retraining, once the project's pages are extracted."""
    project, is_repair = attempt.project, attempt.row.trigger == "repair"
    if project.held and not is_repair:
        reason = "The project was rolled back while this training was queued."
        end_without_version(services, attempt, "skipped", reason)
    elif is_repair and project.checksum:
        reason = f"Version {project.serving} serves, and needs no repair."
        end_without_version(services, attempt, "skipped", reason)
    else:
        outdated = pending.requeue_outdated(services.database, project.id, EXTRACTOR_VERSION)
        with services.database.connect() as db:
            retained = versions.retained(db, project.id)
        while outdated and page_extraction.extract_pending_pages(services):
            pass
        serving = next((version for version in retained if version.version == project.serving), None)
        if is_repair and serving and versions.is_imported(serving):
            reason = f"Version {serving.version} was imported, and cannot be rebuilt. Import its file again."
            end_without_version(services, attempt, "failed", reason)
        elif is_repair and serving:
            _repair(services, attempt, serving)
        else:
            training_rounds.spend_calls(services, attempt)
            _retrain(services, attempt, serving, retained)


def _repair(services: Services, attempt: Attempt, serving: Version) -> None:
    """Retrain a damaged or outdated serving version from its own settings and documents.

    The gate has no model to compare with, so newer labels and settings are left for a regular training. If
    the rebuild fails, the latest ones are used after all, unless the project has been rolled back.
    """
    project, problem = attempt.project, f"version {serving.version}, whose files are damaged or out of date."
    try:
        # Collected documents are evicted all the time, so clusters are rebuilt on those that are there now.
        data = _read_again(
            services, project, serving, latest=not (project.held or project.capabilities.uses_labels)
        )
        trained, reason = _train(services, attempt, data, None), f"It rebuilds {problem}"
    except EngineError:  # its documents have been deleted, or its method is no longer installed
        if project.held:
            raise
        data, note = _read_latest(services, attempt, None)
        trained, reason = _train(services, attempt, data, None), f"It replaces {problem}{note}"
    publish(services, attempt, data, Candidate(trained=trained, reason=reason))


def _retrain(services: Services, attempt: Attempt, serving: Version | None, retained: list[Version]) -> None:
    """Train on the latest documents and settings, unless that would teach nothing new."""
    project = attempt.project
    data, note = _read_latest(services, attempt, serving)
    previous = _load(services, project, serving) if serving else None
    # A scheduled training is also skipped if it would repeat the newest version, even a rejected or
    # rolled-back one. A requested training is skipped only if it would repeat the serving version.
    tried = [serving] if attempt.row.trigger == "request" else [serving, *retained[:1]]
    for version in tried if previous else []:
        if version and version.fingerprint == data.fingerprint:
            with services.database.begin() as db:
                leases.record(db, attempt, documents=data.counts())
                taken_out.clear(db, project.id, version.version)
            reason = f"Version {version.version} was trained on the same documents and settings."
            end_without_version(services, attempt, "skipped", reason + note)
            return

    trained = _train(services, attempt, data, previous)
    if serving is None:
        candidate = Candidate(trained=trained, reason="The first version.")
    elif previous and versions.is_imported(serving):
        reason = (
            f"Version {serving.version} was imported, so the gate has no documents to compare the two on. "
            "Try both on documents of your own, and promote this version if it is the better."
        )
        candidate = Candidate(trained=trained, reason=reason, suspects=Suspects(batches=[], documents=[]))
    elif reference := previous or _rebuild_for_gate(services, project, serving, data):
        older = _older_versions(services, project, retained)
        earlier = itertools.chain([EarlierVersion(serving.version, reference)], older)
        candidate = _gate(data, trained, serving, earlier)
    else:
        reason = f"It replaces version {serving.version}, whose files are damaged or out of date."
        candidate = Candidate(trained=trained, reason=reason)
    if candidate.gated and any(data.by_llm):
        note += " The comparison counts the LLM's labels as right."
    publish(services, attempt, data, candidate._replace(reason=candidate.reason + note))


def _train(services: Services, attempt: Attempt, data: TrainingInput, previous: Trained | None) -> Trained:
    with services.database.begin() as db:
        leases.record(db, attempt, documents=data.counts())
    trained = trainers.find(data.project.settings.kind).train(data.dataset, data.config, previous)
    return training_rounds.separate_agreement(trained, data)


def _gate(
    data: TrainingInput, trained: Trained, serving: Version, earlier: Iterator[EarlierVersion]
) -> Candidate:
    """Ask the gate whether `trained` may replace the serving version."""
    changed = _changed_settings(data.project, serving)
    decision = trainers.find(data.project.settings.kind).gate(trained, data.dataset, earlier, changed)
    if decision.passed:
        return Candidate(trained=trained, reason=decision.reason, gated=True)
    suspects = Suspects(
        batches=list(decision.batches),
        documents=list(decision.documents),
        settings=[] if decision.batches else changed,
    )
    note = f" Changed since version {serving.version}: {', '.join(changed)}." if changed else ""
    return Candidate(trained=trained, reason=decision.reason + note, gated=True, suspects=suspects)


def _changed_settings(project: ProjectRecord, serving: Version) -> list[str]:
    """Return the names of the settings that changed since the serving version and could affect the gate.

    `rules` never counts, since the gate compares predictions made without them. `categories` counts only if a
    description changed, and not if categories were just renamed or merged.
    """
    before, now = (
        {part for description in (one.settings.categories or {}).values() for part in description.split("; ")}
        for one in (projects.with_config(project, serving.recipe), project)
    )
    harmless = ("rules", "categories") if before == now else ("rules",)
    return [
        name for name in projects.changed_settings(project.settings, serving.recipe) if name not in harmless
    ]


def _read_latest(services: Services, attempt: Attempt, serving: Version | None) -> tuple[TrainingInput, str]:
    """Return the latest documents and settings, and a note for the user on what was left out, or "".

    Unless a person asked for the training, it leaves out the batches and changes of setting that the gate
    blamed for a rejection. One bad batch or setting thus does not stop the project from learning.
    """
    project, note = attempt.project, ""
    with database.snapshot(services.database) as db:
        unasked = attempt.row.trigger != "request"
        if left_out := batches.suspects(db, project.id) if unasked else []:
            note += f" Left out, as blamed for a rejection: batch {', '.join(left_out)}."
        if unasked and serving and (rejected := versions.rejected_settings(db, project)):
            project = projects.with_config(project, serving.recipe, rejected)
            note += f" Left out, as blamed for a rejection: the change of {', '.join(rejected)}."
        return dataset.read(db, project, corpus.extent(db, project.id, left_out)), note


def _read_again(
    services: Services, project: ProjectRecord, version: Version, *, latest: bool = False
) -> TrainingInput:
    """Return the settings that a version was trained with, and those of its documents that still exist.

    With `latest`, the project's current documents are read instead.
    """
    with database.snapshot(services.database) as db:
        extent = corpus.extent(db, project.id, []) if latest else corpus.Extent(*version.extent)
        return dataset.read(db, projects.with_config(project, version.recipe), extent)


def _rebuild_for_gate(
    services: Services, project: ProjectRecord, serving: Version, latest: TrainingInput
) -> Trained | None:
    """Retrain a serving version whose files cannot be loaded, so that the gate has a model to compare with.

    Nothing is saved. Return None if the version was imported, its input equals `latest`, or training fails.
    """
    if versions.is_imported(serving):
        return None
    data = _read_again(services, project, serving)
    if data.fingerprint != latest.fingerprint:
        with contextlib.suppress(EngineError):
            return trainers.find(project.settings.kind).train(data.dataset, data.config, None)
    return None


def _older_versions(
    services: Services, project: ProjectRecord, retained: Sequence[Version]
) -> Iterator[EarlierVersion]:
    """Yield the versions that served before the current one, newest first, for the gate to compare with.

    It goes no further back than the latest baseline, a version that was promoted without the gate's check.
    """
    promoted = sorted(
        (version for version in retained if version.promoted), key=lambda version: -version.promoted
    )
    for newer, version in itertools.pairwise(promoted):
        if newer.baseline:
            return
        if trained := _load(services, project, version):
            yield EarlierVersion(version.version, trained)


def _load(services: Services, project: ProjectRecord, version: Version) -> Trained | None:
    """A version's files. If they cannot be used, mark it as damaged and return None."""
    try:
        if version.state == "sound":
            return artifacts.load_trained(services.registry, project.name, version.version, version.checksum)
    except Damaged:
        with services.database.begin() as db:
            versions.mark_damaged(db, project.id, version.version, repair=False)
    return None
