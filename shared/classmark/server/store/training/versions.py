"""Stores model versions: which exist, which one serves, and which may be deleted."""

import math
import time
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Engine, Row, delete, func, insert, select, update

from classmark.errors import Conflict, NotFound, Unavailable
from classmark.messages.base import utc_datetime
from classmark.messages.trainings import Model, ModelCard, Suspects
from classmark.server.store import projects
from classmark.server.store.documents import batches, corpus, rule_labels
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import projects as project_table
from classmark.server.store.tables import trainings as training_table
from classmark.server.store.tables import versions
from classmark.server.store.training import trainings

PROMOTED_KEPT = 3
Version = Row[*tuple[Any, ...]]
_SUMMARY = select(*(column for column in versions.c if column.name not in ("report", "members", "scheme")))


def for_job(engine: Engine, project: ProjectRecord, pinned: int | None) -> tuple[int | None, str | None]:
    """Return the number and checksum of the version that a new job uses: `pinned`, or else the serving one.

    Both are None for a stories project, which has no model.
    """
    if pinned is not None:
        with engine.begin() as db:
            found = find(db, project, pinned)
        if found.state != "sound":
            raise _damaged(pinned)
        return pinned, found.checksum
    if project.serving is None and project.capabilities.trains:
        raise Conflict(
            "no_model",
            f"{project.name!r} has no model yet. Train one with `classmark train {project.name} FILE`, "
            f"or add documents and POST /v1/projects/{project.name}/trainings.",
        )
    if project.serving and not project.checksum:
        with engine.begin() as db:
            imported = trainings.serves_imported(db, project)
        remedy = "Import its file again." if imported else "A training will replace it."
        raise Unavailable("model_damaged", f"Model {project.serving} is damaged. {remedy}")
    return project.serving, project.checksum


def retained(db: Connection, project_id: str) -> list[Version]:
    """The versions that are not retired, newest first, without their reports and members."""
    query = _SUMMARY.where(versions.c.project_id == project_id, versions.c.state != "retired")
    return list(db.execute(query.order_by(versions.c.version.desc())))


def find(db: Connection, project: ProjectRecord, version: int, *columns: str) -> Version:
    """A retained version's row. The large columns (`report`, `members`, `scheme`) come only if named."""
    query = _SUMMARY.add_columns(*(versions.c[name] for name in columns))
    row = db.execute(query.where(_this(project.id, version), versions.c.state != "retired")).first()
    if row is None:
        raise NotFound("unknown_model", f"{project.name!r} has no model {version}.")
    return row


def is_imported(row: Version) -> bool:
    """Whether a version came from a file, so that the documents it was trained on are not here."""
    return bool(row.fingerprint.startswith(trainings.IMPORTED))


def describe(db: Connection, project: ProjectRecord, version: int) -> Model:
    """A version as the API lists it."""
    return _describe(project, find(db, project, version))


def listing(db: Connection, project: ProjectRecord) -> list[Model]:
    return [_describe(project, row) for row in retained(db, project.id)]


def card(db: Connection, project: ProjectRecord, version: int) -> ModelCard:
    """A version with its report, as the API shows it."""
    row = find(db, project, version, "report")
    return ModelCard(**msgspec.structs.asdict(_describe(project, row)), report=row.report)


def members(db: Connection, project: ProjectRecord, version: int) -> dict[int, list[str]]:
    """The ids of the documents in each of a version's clusters."""
    return {int(cluster): ids for cluster, ids in find(db, project, version, "members").members.items()}


def reserve(db: Connection, project_id: str) -> int:
    """Reserve and return a new version number, so that no two attempts ever write to the same folder.

    Until `record` replaces it, its row has the state "retired" and no retirement time. So it is never listed
    or served, but the cleanup can find its files after `retire_unrecorded`.
    """
    counter = project_table.c.last_version
    taken = update(project_table).where(project_table.c.id == project_id).values(last_version=counter + 1)
    projects.lock(db, project_id)
    version = int(db.execute(taken.returning(counter)).scalar_one())
    blank = {"checksum": "", "profile": "", "recipe": "", "fingerprint": "", "metrics": {}, "report": {}}
    record(db, project_id, version, state="retired", **blank)
    return version


def record(db: Connection, project_id: str, version: int, **values: Any) -> None:
    """Write a version's row, in place of its reservation."""
    remove(db, project_id, version)
    db.execute(insert(versions).values(project_id=project_id, version=version, created=time.time(), **values))


def retire_unrecorded(db: Connection, project_id: str) -> None:
    """Let the cleanup remove what earlier attempts reserved and never recorded.

    Only the trainer that holds the lease may call this, as its training ends.
    """
    reserved = (versions.c.state == "retired") & versions.c.retired.is_(None)
    db.execute(
        update(versions).where(versions.c.project_id == project_id, reserved).values(retired=time.time())
    )


def serve(db: Connection, project_id: str, version: int, *, baseline: bool) -> None:
    """Make a version the serving one. With `baseline`, the gate no longer compares with earlier versions."""
    db.execute(
        update(versions).where(_this(project_id, version)).values(promoted=time.time(), baseline=baseline)
    )
    projects.set_columns(db, project_id, serving=version)


def promote(db: Connection, project_id: str, version: int) -> Model:
    """Serve the version that a person chose, with the settings that it was trained with.

    Going back to an older version pauses scheduled trainings. If the gate had rejected the version, the
    batches that it blamed are no longer suspect.
    """
    project = projects.lock(db, project_id)
    chosen = find(db, project, version)
    if chosen.state != "sound":
        raise _damaged(version)
    serve(db, project_id, version, baseline=True)
    if version != project.serving:
        projects.set_columns(db, project_id, held=version < (project.serving or 0))
        projects.restore_config(db, project, chosen.recipe)
        rule_labels.update_restored(db, project_id, corpus.Extent(*chosen.extent).last_rename)
    batches.mark_suspect(db, project_id, _suspects(db, project_id, version).batches, False)
    return _describe(project._replace(serving=version), find(db, project, version))


def last_chosen(db: Connection, project_id: str) -> float:
    """When a person last changed the serving version, by a training or by hand; 0 if no one has."""
    mine = training_table.c.project_id == project_id
    asked = select(training_table.c.model).where(mine, training_table.c.trigger == "request")
    chosen = (versions.c.project_id == project_id) & (versions.c.baseline | versions.c.version.in_(asked))
    return db.scalar(select(func.max(versions.c.promoted)).where(chosen)) or 0.0


def rejected_settings(db: Connection, project: ProjectRecord) -> list[str]:
    """Return the names of the settings that the gate blamed for rejecting a version, if they still apply.

    That version is the newest one trained with the present settings. The list is empty if it has ever served,
    or if the serving version has these settings too.
    """
    alike = [
        row
        for row in retained(db, project.id)
        if not is_imported(row) and not projects.changed_settings(project.settings, row.recipe)
    ]
    if not alike or alike[0].promoted or any(row.version == project.serving for row in alike):
        return []
    return _suspects(db, project.id, alike[0].version).settings


def mark_damaged(
    db: Connection, project_id: str, version: int, *, repair: bool = True, created_before: float = math.inf
) -> None:
    """Stop offering a version whose files cannot be used, and queue its repair if it is the serving one.

    A version created at or after `created_before` is left alone. A process that finds a version outdated
    passes its own start time: a newer version only means that the trainer has other library versions, so
    every rebuild would be outdated too.
    """
    project = projects.lock(db, project_id)
    sound = _this(project_id, version) & (versions.c.state == "sound") & (versions.c.created < created_before)
    marked = db.execute(update(versions).where(sound).values(state="damaged")).rowcount
    if marked and repair and version == project.serving:
        trainings.request(db, project_id, "repair")


def retire_old(db: Connection, project: ProjectRecord) -> None:
    """Retire the versions past `keep_models`. New jobs cannot use them; their files stay for running ones."""
    rows = retained(db, project.id)
    promoted = sorted((row for row in rows if row.promoted), key=lambda row: -row.promoted)
    kept = {row.version for row in rows[: project.settings.keep_models] + promoted[:PROMOTED_KEPT]}
    for row in rows:
        if row.version not in kept and row.version != project.serving:
            db.execute(
                update(versions)
                .where(_this(project.id, row.version))
                .values(state="retired", retired=time.time())
            )


def retired(db: Connection, project_id: str, before: float) -> list[int]:
    """The numbers of the versions that were retired before a time."""
    return list(
        db.scalars(
            select(versions.c.version).where(versions.c.project_id == project_id, versions.c.retired < before)
        )
    )


def remove(db: Connection, project_id: str, version: int) -> None:
    """Delete a version's row."""
    db.execute(delete(versions).where(_this(project_id, version)))


def _this(project_id: str, version: int) -> ColumnElement[bool]:
    return (versions.c.project_id == project_id) & (versions.c.version == version)


def _suspects(db: Connection, project_id: str, version: int) -> Suspects:
    made_it = (training_table.c.project_id == project_id) & (training_table.c.model == version)
    stored = db.scalar(select(training_table.c.suspects).where(made_it))
    return msgspec.convert(stored, Suspects) if stored else Suspects(batches=[], documents=[])


def _damaged(version: int) -> Conflict:
    return Conflict("model_damaged", f"The files of model {version} are damaged. Choose another, or train.")


def _describe(project: ProjectRecord, row: Version) -> Model:
    settings = projects.with_config(project, row.recipe, ["method", "features"]).settings
    return Model(
        version=row.version,
        serving=row.version == project.serving,
        promoted=bool(row.promoted),
        damaged=row.state == "damaged",
        created=utc_datetime(row.created),
        profile=row.profile,
        metrics=row.metrics,
        imported=is_imported(row),
        method=settings.method,
        features=settings.feature_names,
        taken_out=row.taken_out,
    )
