"""The routes for a project's categories and their scheme."""

import contextlib
from collections.abc import Iterator

import msgspec
from flask import request
from sqlalchemy import Connection

from classmark import limits, schemes
from classmark.errors import Invalid
from classmark.messages import validation
from classmark.messages.base import Deleted
from classmark.messages.categories import (
    Categories,
    Category,
    CategoryEdit,
    CategoryFilter,
    CategoryQuery,
    ImportedScheme,
    Renaming,
    SchemeCategory,
    SchemeFileQuery,
    SchemeImport,
)
from classmark.messages.documents import Added
from classmark.readers.schemes import SchemeFile, read_scheme
from classmark.server.store import projects
from classmark.server.store.documents import (
    category_edits,
    category_listing,
    labellers,
    renaming,
    scheme_import,
)
from classmark_api import access, bodies
from classmark_api.routing import find_project, project_snapshot, project_transaction, route


@route("GET", "/v1/projects/<name>/categories", "teach")
def list_categories(name: str, query: CategoryFilter) -> Categories:
    """List the categories, commonest first, also those without documents."""
    with project_snapshot(name) as (db, project):
        return category_listing.page(db, project.id, query)


@route("PUT", "/v1/projects/<name>/categories", "admin", body=SchemeImport, files=True)
def import_scheme(name: str, query: SchemeFileQuery) -> ImportedScheme:
    """Import a scheme in place of the present one, as JSON or as an uploaded file.

    Categories are matched by id, path or name, and keep their documents. Others stay if they have documents.
    """
    find_project(name)
    with bodies.slot_if_large():
        if request.mimetype == bodies.MULTIPART:
            options = msgspec.structs.asdict(query)
            scheme = read_scheme(*bodies.uploaded_file(), **options, max_bytes=limits.REQUEST_BYTES)
        else:
            scheme = _from_json(validation.decode_json(bodies.read() or b"{}", SchemeImport))
        with project_transaction(name) as (db, project):
            imported = scheme_import.import_scheme(db, project.id, scheme.categories, closed=scheme.closed)
    return msgspec.structs.replace(imported, notes=scheme.notes + imported.notes)


@route("POST", "/v1/projects/<name>/categories", "admin", (201,))
def add_category(name: str, body: CategoryEdit) -> Category:
    """Add a category, and any of its parents that are missing."""
    with _editing(name) as (db, project_id):
        return _listed(db, project_id, category_edits.add(db, project_id, body))


@route("PATCH", "/v1/projects/<name>/category", "admin")
def edit_category(name: str, body: CategoryEdit) -> Category:
    """Change a category's id, description or aliases."""
    with _editing(name) as (db, project_id):
        return _listed(db, project_id, category_edits.edit(db, project_id, body))


@route("PATCH", "/v1/projects/<name>/categories", "teach")
def rename_categories(name: str, body: Renaming) -> Added:
    """Rename, move or merge categories, as one batch. Those below them follow."""
    with project_transaction(name) as (db, project):
        return renaming.rename(db, project.id, body.labels, labellers.name_of(access.caller()))


@route("DELETE", "/v1/projects/<name>/categories", "admin")
def delete_category(name: str, query: CategoryQuery) -> Deleted:
    """Remove a category and those below it, if none of them has documents."""
    with _editing(name) as (db, project_id):
        return Deleted(category_edits.remove(db, project_id, query.label))


def _from_json(body: SchemeImport) -> SchemeFile:
    given = [
        SchemeCategory(label=c.label, id=c.id, description=c.description or "", aliases=c.aliases or [])
        for c in body.categories
    ]
    return SchemeFile(given, any(c.id for c in given) if body.closed is None else body.closed, [])


@contextlib.contextmanager
def _editing(name: str) -> Iterator[tuple[Connection, str]]:
    """Yield a transaction and the id of the locked project, for an edit to its categories.

    After the edit, the project's `categories` setting is updated to match.
    """
    with project_transaction(name) as (db, project):
        if not projects.lock(db, project.id).capabilities.uses_labels:
            raise Invalid("invalid_categories", "Only a categories project has a scheme.")
        yield db, project.id
        projects.follow_scheme(db, project.id)


def _listed(db: Connection, project_id: str, label: str) -> Category:
    siblings = category_listing.page(
        db, project_id, CategoryFilter(search=label, parent=schemes.parent_of(label) or "")
    )
    return next(category for category in siblings.categories if category.label == label)
