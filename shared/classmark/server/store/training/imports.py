"""Records model versions that come from a file, and adds their categories to the project once they serve."""

from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection

from classmark import schemes
from classmark.errors import Conflict
from classmark.messages.categories import SchemeCategory
from classmark.messages.trainings import Model
from classmark.schemes import fold
from classmark.server.store import projects
from classmark.server.store.documents import categories, category_listing, corpus, rename_log, scheme_import
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import versions
from classmark.server.store.training.versions import Version


class VersionScheme(msgspec.Struct, frozen=True):
    """The scheme that came with an imported version. It is stored in the version's row."""

    categories: list[SchemeCategory]
    closed: bool


def find_same(db: Connection, project: ProjectRecord, fingerprint: str) -> int | None:
    """Return the sound version that was imported from the same file, if there is one."""
    sound = (row for row in versions.retained(db, project.id) if row.state == "sound")
    return next((row.version for row in sound if row.fingerprint == fingerprint), None)


def check_cluster_ids(db: Connection, project: ProjectRecord) -> None:
    """Refuse to import clusters where the project's own trainings have given out the same ids."""
    if project.capabilities.has_clusters and not all(
        map(versions.is_imported, versions.retained(db, project.id))
    ):
        raise Conflict(
            "project_exists",
            f"{project.name!r} has trained clusters of its own, whose ids the file's would reuse. "
            "Import the file into a new project.",
        )


def match_labels(
    db: Connection, project_id: str, brought: VersionScheme, labels: Iterable[str]
) -> schemes.Relabelling:
    """Map the labels of an imported model to the project's own: by id, by path, or by the project's renames.

    `brought` is the scheme in the model's file. `labels` are those that the model can give, which that scheme
    may lack.
    """
    own = categories.load(db, project_id)
    by_id = {category.id: category for category in own.categories if category.id}
    ids = {category.label: category.id for category in brought.categories}
    present: dict[str, SchemeCategory] = {}
    for label in sorted(schemes.with_ancestors([*ids, *labels]), key=len):  # so parents come first
        code, path = ids.get(label), own.successor(label)
        if path is None and (parent := present.get(fold(schemes.parent_of(label) or ""))):
            path = parent.label + schemes.SEPARATOR + schemes.name_of(label)
        found = by_id.get(code or "") or own.get(label) or own.get(path or label)
        found = found or SchemeCategory(path or label, id=code)
        if found.label != label:
            present[fold(label)] = found
    return schemes.Relabelling(present)


def relabel_scheme(scheme: VersionScheme, relabelling: schemes.Relabelling) -> VersionScheme:
    """Return a file's scheme under other labels. Of categories that come to share one, the first is kept."""
    by_label: dict[str, SchemeCategory] = {}
    for category in scheme.categories:
        [label] = relabelling.labels([category.label])
        by_label.setdefault(label, msgspec.structs.replace(category, label=label))
    return VersionScheme(list(by_label.values()), scheme.closed)


def promote(db: Connection, project_id: str, version: int) -> Model:
    """Serve a version that a person chose. If it was imported, first add its categories that are missing."""
    project = projects.lock(db, project_id)
    row = versions.find(db, project, version, "scheme")
    if row.scheme and row.state == "sound" and version != project.serving:
        _add_categories(db, project_id, row)
    return versions.promote(db, project_id, version)


def _add_categories(db: Connection, project_id: str, row: Version) -> None:
    """Add a version's categories to the scheme. Those that the project has stay as they are."""
    brought = msgspec.convert(row.scheme, VersionScheme)
    own, in_use = categories.load(db, project_id), category_listing.in_use(db, project_id)
    renamed = rename_log.RenameLog(db, project_id).since(corpus.Extent(*row.extent).last_rename)
    present, ids = {fold(category.label) for category in in_use}, {category.id for category in in_use}
    missing = [
        msgspec.structs.replace(category, id=None) if category.id in ids else category
        for category in brought.categories
        if fold(category.label) not in present and fold(category.label) not in renamed
    ]
    if missing:
        kept = [own.find(category.label) for category in in_use]
        closed = own.closed if in_use else brought.closed
        scheme_import.import_scheme(db, project_id, [*kept, *missing], closed=closed)
