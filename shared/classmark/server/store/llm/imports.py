"""Records labels as the LLM's when exported documents are added again with `labelled_by: "llm"`."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, Engine, select

from classmark.messages.documents import Added
from classmark.messages.llm import LLM
from classmark.messages.validation import ValidDocument
from classmark.schemes import fold
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import batches, labellers, rename_log
from classmark.server.store.documents.additions import Entry
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.llm import rounds
from classmark.server.store.tables import documents


def set_aside(db: Connection, project_id: str, entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Split off the LLM's labels. Return all the entries without them, and the entries that had them.

    An entry with nothing but the LLM's labels is only in the second list. Labels that differ from those which
    the LLM gave that document in this project have been edited, so they count as a person's.
    """
    marked = [entry for entry in entries if entry.labels and entry.document.labelled_by == LLM]
    given = _labels_by_llm(db, project_id, {entry.document.id for entry in marked})
    by_llm = {
        entry.position: entry
        for entry in marked
        if entry.document.id not in given or set(map(fold, entry.labels or ())) in given[entry.document.id]
    }
    others = [
        entry._replace(labels=None) if entry.position in by_llm else entry
        for entry in entries
        if entry.position not in by_llm or entry.document.has_content
    ]
    return others, list(by_llm.values())


def restore(
    engine: Engine, project_id: str, by_llm: Sequence[Entry], added: Added, *, dry_run: bool = False
) -> Added:
    """Store the labels that `set_aside` split off, as a batch of the LLM's.

    Documents that have labels, or whose labels a person removed, are skipped. Return `added`, the outcome for
    the other entries, with a note and any further errors.
    """
    note = (
        f"Documents whose labels count as the LLM's, not as yours: {len(by_llm):,}. "
        "To take a label over, send it without `labelled_by`."
    )
    added = msgspec.structs.replace(added, notes=[*added.notes, note])
    if dry_run:
        return added
    refused = {refusal.index for refusal in added.errors}
    with engine.begin() as db:
        projects.lock(db, project_id)
        taken: set[str] = set()
        for ids in in_clause_slices({entry.document.id for entry in by_llm}):
            standing = with_ids(documents, project_id, ids), documents.c.current, documents.c.labelled
            taken.update(db.scalars(select(documents.c.id).where(*standing)))
            taken.update(rounds.left_unlabelled_by_people(db, project_id, ids))
        entries = [
            entry._replace(document=ValidDocument(entry.document.id))
            for entry in by_llm
            if entry.document.id not in taken and entry.position not in refused
        ]
        errors = (
            batches.add(db, project_id, entries, prefer_added=True, labelled_by=LLM).errors if entries else []
        )
    errors = sorted([*added.errors, *errors], key=lambda refusal: refusal.index)
    return msgspec.structs.replace(added, errors=errors)


def _labels_by_llm(db: Connection, project_id: str, ids: set[str]) -> dict[str, list[set[str]]]:
    """Return the folded labels that the LLM has ever given each document, as they were and as renamed."""
    given: dict[str, list[set[str]]] = {}
    if not ids:
        return given
    renames, from_llm = rename_log.RenameLog(db, project_id), labellers.given_by(project_id, LLM)
    for part in in_clause_slices(ids):
        query = select(*documents.c["id", "labels", "last_rename"])
        for row in db.execute(query.where(with_ids(documents, project_id, part), from_llm)):
            for packed in (row.labels, renames.apply(row.labels, row.last_rename)):
                given.setdefault(row.id, []).append(set(map(fold, rename_log.unpack(packed))))
    return given
