"""Exports and imports model files, in a process that the API starts for each one.

The API thus loads no NumPy, and a file that crashes the reader cannot crash the API. The process prints one
JSON value: the new version's number after an import, 0 after an export, or a `Problem`.
"""

import contextlib
import hashlib
import sys
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection

from classmark import logs, schemes
from classmark.errors import ClassmarkError, Conflict, Invalid, NotFound, Unavailable
from classmark.messages import validation
from classmark.messages.base import Problem
from classmark.messages.categories import SchemeCategory
from classmark.messages.projects import KINDS, SETTING_RULES, Settings
from classmark.server.ledger import retention
from classmark.server.registry import Damaged
from classmark.server.services import Services, is_outage, services
from classmark.server.store import database, projects
from classmark.server.store.documents import categories, category_listing, corpus
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import imports, renamed, trainings, versions
from classmark_engine.contract import Arrays, Trained, TrainingConfig
from classmark_engine.model_file.archive import Manifest, ModelFile, ModelFileError, write_archive
from classmark_engine.model_file.loading import open_model
from classmark_worker import artifacts

# A model file holds only the training settings, so that none with a secret is exported.
_SETTINGS = [name for name in TrainingConfig.__struct_fields__ if name in Settings.__struct_fields__]
_BUILT_IN_ENCODERS = ("auto", "english", "multilingual")


def export_model(services: Services, name: str, version: int, path: Path) -> None:
    """Write a version to a file, under its categories' present labels and without its documents' ids."""
    with database.snapshot(services.database) as db:
        project = projects.find(db, name)
        row = versions.find(db, project, version)
        scheme, relabelling = categories.load(db, project.id), renamed.relabelling_of(db, project.id, version)
        listed = [scheme.find(category.label) for category in category_listing.in_use(db, project.id)]
    try:
        card, (vectorizer, model) = artifacts.load(
            services.registry, name, version, row.checksum, "vectorizer", "model"
        )
    except Damaged as error:
        raise Conflict("model_damaged", f"Model {version} cannot be exported: {error}.") from None
    report = card["report"]
    if project.capabilities.has_clusters:
        for place, cluster in enumerate(report["clusters"]):
            model["names"][place] = project.cluster_names.get(cluster["id"], cluster["name"])
            cluster.update(name=model["names"][place], typical=[])
    else:
        model["renamed"] = _renamed_labels(model, relabelling)
        for cell in report["confusion"]:
            cell["documents"] = []
    manifest = Manifest(
        kind="clusters" if project.capabilities.has_clusters else "categories",
        feature_version=card["feature_version"],
        formats=card.get("formats", {}),
        settings=_exported_settings(project, row.recipe, model),
        categories=msgspec.to_builtins(listed),
        closed=scheme.closed,
        metrics=card["metrics"],
        report=report,
    )
    try:
        with path.open("wb") as file:
            write_archive(file, ModelFile(manifest, vectorizer, model))
    except ModelFileError as error:
        raise Conflict("model_too_large", f"Model {version} cannot be exported. {error}") from None


def _renamed_labels(model: Arrays, relabelling: schemes.Relabelling) -> dict[str, tuple[str, str | None]]:
    """Return the present label and id for each label that the model can give and that has changed."""
    changed: dict[str, tuple[str, str | None]] = dict(model.get("renamed", {}))
    for label in _model_labels(model):
        if present := relabelling.present.get(schemes.fold(_present_label(model, label))):
            changed[label] = present.label, present.id
    return changed


def _exported_settings(project: ProjectRecord, config: str, model: Arrays) -> dict[str, Any]:
    """Return a version's training settings, with the present labels in them."""
    trained_with = projects.with_config(project, config).settings
    trained_with = msgspec.structs.replace(trained_with, categories=project.settings.categories)
    settings: dict[str, Any] = msgspec.to_builtins({name: getattr(trained_with, name) for name in _SETTINGS})
    return settings | {"rules": _present_rules(model)}


def _present_rules(model: Arrays) -> list[dict[str, Any]]:
    """Return the model's rules in the format of the `rules` setting, using the current labels."""
    return [
        {"if": rule["conditions"], "then": _present_label(model, rule["then"])}
        for rule in model.get("rules", ())
    ]


def _present_label(model: Arrays, label: str) -> str:
    return str(model["renamed"][label][0]) if label in model.get("renamed", ()) else label


def _model_labels(model: Arrays) -> list[str]:
    """Return the labels that a model can give, as it was trained with them."""
    branches = (rule["then"] for rule in model.get("rules", ()))
    return sorted(schemes.with_ancestors([*model["categories"], *branches]))


def import_model(services: Services, name: str, path: Path) -> int:
    """Make a file a version of a project, which is created if it is new. Return the version's number.

    The version serves if no other can. The same file again gives the same version.
    """
    with services.database.connect() as db:
        own = _find_settings(db, name)
    encoder = own.encoder if own else None
    try:
        with path.open("rb") as file:
            fingerprint = trainings.IMPORTED + hashlib.file_digest(file, "sha256").hexdigest()
            contents, _ = open_model(file, encoder)
        if own and own.kind != (kind := contents.manifest.kind):
            raise Conflict(
                "kind_is_fixed", f"The file has a {kind} model, and {name!r} is a {own.kind} project."
            )
        given, scheme = _read_settings(contents.manifest, encoder), _read_scheme(contents.manifest)
        if own and scheme:
            scheme = _adopt_labels(services, name, contents.model, scheme)
            given["rules"] = _present_rules(contents.model)
        settings = validation.decode_json(msgspec.json.encode(given), Settings)
        with services.database.begin() as db:
            project, created = projects.put(db, name, {"kind": settings.kind})
            if same := imports.find_same(db, project, fingerprint):
                return same
            imports.check_cluster_ids(db, project)
            if created:
                retention.clear_name(services.ledger, name)
                project, _ = projects.put(db, name, msgspec.to_builtins(settings) | {"categories": None})
            number = versions.reserve(db, project.id)
    except (ModelFileError, Invalid) as error:
        raise Invalid("invalid_model_file", f"The file cannot be imported. {error}") from None
    try:
        facts = {"kind": settings.kind, "profile": settings.profile, "fingerprint": fingerprint}
        trained = _as_trained(contents, settings)
        checksum = artifacts.save(services.registry, name, number, trained, facts)
        with services.database.begin() as db:
            _record(
                db, project.id, number, trained, settings, scheme, checksum=checksum, fingerprint=fingerprint
            )
            if created and settings.categories:
                projects.put(db, name, {"categories": settings.categories})
    except Exception:
        with services.database.begin() as db:
            versions.remove(db, project.id, number)
            if created:
                projects.remove(db, project.id)
        services.registry.remove(name, number)
        raise
    return number


def _adopt_labels(
    services: Services, name: str, model: Arrays, scheme: imports.VersionScheme
) -> imports.VersionScheme:
    """Map the model's labels to the project's matching categories, in place. Return the relabelled scheme."""
    labels = [_present_label(model, label) for label in _model_labels(model)]
    with database.snapshot(services.database) as db:
        relabelling = imports.match_labels(db, projects.find(db, name).id, scheme, labels)
    model["renamed"] = _renamed_labels(model, relabelling)
    return imports.relabel_scheme(scheme, relabelling)


def _find_settings(db: Connection, name: str) -> Settings | None:
    with contextlib.suppress(NotFound):
        return projects.find(db, name).settings
    return None


def _read_settings(manifest: Manifest, own_encoder: str | None) -> dict[str, Any]:
    """Return the settings to take from a file. A custom encoder is replaced by `own_encoder`, or `auto`."""
    can = KINDS[manifest.kind]
    taken = [name for name in _SETTINGS if getattr(can, SETTING_RULES[name].needs or "trains")]
    given = {name: value for name, value in manifest.settings.items() if name in taken}
    if given.get("encoder") not in _BUILT_IN_ENCODERS:
        given["encoder"] = own_encoder or "auto"
    return given | {"kind": manifest.kind}


def _read_scheme(manifest: Manifest) -> imports.VersionScheme | None:
    if manifest.kind == "clusters":
        return None
    listed = validation.decode_json(msgspec.json.encode(manifest.categories), list[SchemeCategory])
    numbered = ((f"Its category {number}", category) for number, category in enumerate(listed, 1))
    return imports.VersionScheme(schemes.validated(numbered), manifest.closed)


def _as_trained(contents: ModelFile, settings: Settings) -> Trained:
    """Wrap an imported model file as a `Trained` result, with no validation documents."""
    manifest, validated = contents.manifest, {}
    if manifest.kind == "clusters":  # the next training then takes its clusters' ids from the model's answers
        validated = {
            "members": np.empty(0, np.intp),
            "hashes": np.empty(0, np.uint64),
            "count": settings.clusters,
            "usual_scores": dict.fromkeys(contents.model["ids"], 0.0),
        }
    return Trained(
        vectorizer=contents.vectorizer,
        model=contents.model,
        validation=validated,
        metrics=manifest.metrics,
        report=manifest.report,
        libraries=tuple(manifest.formats),
    )


def _record(
    db: Connection,
    project_id: str,
    number: int,
    trained: Trained,
    settings: Settings,
    scheme: imports.VersionScheme | None,
    **columns: str,
) -> None:
    """Record an imported version, and promote it if the project has no usable serving version."""
    project, members = projects.lock(db, project_id), None
    if project.capabilities.has_clusters:
        members = dict.fromkeys(trained.model["ids"], ())
        projects.set_columns(db, project_id, free_cluster_id=max(project.free_cluster_id, max(members) + 1))
    versions.record(
        db,
        project_id,
        number,
        profile=settings.profile,
        recipe=projects.encode_config(settings),
        extent=corpus.extent(db, project_id, []),  # so that only later renames apply to it
        metrics=trained.metrics,
        report=trained.report,
        members=members,
        scheme=msgspec.to_builtins(scheme),
        **columns,
    )
    if not project.checksum:
        imports.promote(db, project_id, number)
    versions.retire_old(db, projects.by_id(db, project_id))


def main(action: str, path: str, name: str, version: str = "0") -> int | Problem:
    """Run an export or an import, and return what the API is to be told."""
    try:
        if action == "import":
            return import_model(services(), name, Path(path))
        export_model(services(), name, int(version), Path(path))
        return 0
    except ClassmarkError as error:
        known = error
    except Exception as error:
        if not is_outage(error):
            raise
        known = Unavailable("storage_unavailable", f"The database or the model store failed: {error}.")
    return Problem(status=known.status, title="", code=known.code, detail=known.detail)


if __name__ == "__main__":
    logs.configure("api")
    # On a line of its own, since a library may have printed too.
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(main(*sys.argv[1:])))
