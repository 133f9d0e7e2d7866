"""The routes for stored documents and their batches."""

import msgspec

from classmark.errors import Invalid
from classmark.messages.base import Deleted
from classmark.messages.documents import (
    Added,
    Batches,
    DocumentFilter,
    DocumentPage,
    Documents,
    Removal,
    Sought,
)
from classmark.messages.projects import Settings
from classmark.messages.uploads import AddQuery, FileQuery, printable_name
from classmark.readers import Preview, preview
from classmark.server import erasure
from classmark.server.services import services
from classmark.server.store.documents import (
    batches,
    cluster_names,
    copies,
    id_clashes,
    labellers,
    listing,
    removal,
)
from classmark.server.store.documents.batch_adder import BatchAdder
from classmark.server.store.llm import imports
from classmark.server.store.training import clusters
from classmark_api import access, bodies
from classmark_api.routing import find_project, project_snapshot, project_transaction, route


@route("POST", "/v1/projects/<name>/documents", "teach", body=Documents, files=True)
def add_documents(name: str, query: AddQuery) -> Added:
    """Add or update documents, as one batch.

    A document with only `id` and `labels` labels the content last seen under that id.
    """
    project, database = find_project(name), services().database
    with bodies.slot_if_large():
        body = bodies.read_file_body(query, name, stored=True) or bodies.FileBody(
            bodies.parse_documents(Documents, bodies.read()).documents
        )
        entries, errors = batches.parse_documents(body.documents)
        on_id_clash = query.on_id_clash or ("refuse" if body.name else "replace")
        with database.connect() as db:
            notes = id_clashes.resolve(db, project.id, [entry.document for entry in entries], on_id_clash)
            entries, by_llm = imports.set_aside(db, project.id, entries)
        by, file = labellers.name_of(access.caller()), printable_name(query.file_name or body.name) or None
        adder = BatchAdder(project.id, entries, errors, query.prefer_added, by, query.seen_batch, file)
        added = adder.add_in_steps(database, dry_run=query.dry_run)
        if by_llm:
            added = imports.restore(database, project.id, by_llm, added, dry_run=query.dry_run)
    if not query.dry_run and any(entry.document.needs_fetch for entry in entries):
        services().wake("fetch")
    return msgspec.structs.replace(
        added, errors=list(map(body.with_place, added.errors)), notes=[*body.notes, *notes, *added.notes]
    )


@route("GET", "/v1/projects/<name>/documents", "teach")
def list_documents(name: str, query: DocumentFilter) -> DocumentPage:
    """List stored documents, in a form that can be posted back."""
    with project_snapshot(name) as (db, project):
        if project.capabilities.has_clusters and query.answer:  # documents have a cluster's id, not its name
            ids = map(str, clusters.ids_called(db, project, query.answer))
            if not (named := [one for one in ids if not query.cluster or one in query.cluster]):
                return DocumentPage([], next=None)
            query = msgspec.structs.replace(query, answer=None, cluster=named)
        return cluster_names.with_names(db, project, listing.page(db, project.id, query))


@route("POST", "/v1/projects/<name>/copies", "teach")
def find_copies(name: str, body: Sought) -> DocumentPage:
    """Find the stored documents that have a text or one of some URLs, and list their excerpts."""
    with project_snapshot(name) as (db, project):
        if ids := copies.find(db, project.id, body):
            page = listing.page(db, project.id, DocumentFilter(id=ids, excerpt=True, limit=len(ids)))
            return cluster_names.with_names(db, project, page)
    return DocumentPage([], next=None)


@route("DELETE", "/v1/projects/<name>/documents", "teach")
def delete_documents(name: str, query: Removal) -> Deleted:
    """Take out a `batch`, restoring what it changed, or erase the document `id` with its history.

    `labelled_by=llm` takes out all the LLM's labels.
    """
    project = find_project(name)
    if [query.batch, query.id, query.labelled_by].count(None) != 2:
        raise Invalid("invalid_request", "Give either `batch` or `id`, or else `labelled_by`.")
    if query.batch is not None:
        return Deleted(removal.take_out_in_steps(services().database, project.id, query.batch))
    if query.id is not None:
        # Stories can hold an article that was never stored, or has been evicted.
        in_stories = erasure.erase_from_stories(services(), project, query.id)
        with services().database.begin() as db:
            return Deleted(removal.erase(db, project.id, query.id, missing_ok=in_stories))
    with services().database.begin() as db:
        return Deleted(removal.take_out_llm_labels(db, project.id))


@route("GET", "/v1/projects/<name>/batches", "teach")
def list_batches(name: str) -> Batches:
    """List the newest 1,000 batches, plus the newest 1,000 uploads and any batch blamed for a rejection."""
    with project_transaction(name) as (db, project):
        return Batches(batches.list_batches(db, project.id))


@route("POST", "/v1/previews", "submit", files=True)
def preview_file(query: FileQuery) -> Preview:
    """Show a file's columns, their roles and its first rows, and count its documents. Nothing is stored."""
    with bodies.slot_if_large():
        return preview(*bodies.uploaded_file(), bodies.read_options(query, Settings(), labelled=True))
