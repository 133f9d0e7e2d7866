"""Renames, moves and merges categories, and undoes that. `rename_log.RenameLog` applies it to labels."""

import collections
import time
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select, update

from classmark import schemes
from classmark.errors import Invalid
from classmark.messages.documents import Added, Tally
from classmark.schemes import fold
from classmark.server.store import projects, tables
from classmark.server.store.documents import (
    categories,
    category_edits,
    category_listing,
    rename_log,
    rule_labels,
)
from classmark.server.store.documents.batch_writer import BatchWriter
from classmark.server.store.documents.categories import StoredScheme
from classmark.server.store.tables import renames


def rename(db: Connection, project_id: str, renaming: dict[str, str], by: str | None = None) -> Added:
    """Rename or merge categories, from old label to new, as a batch that can be undone like any other.

    The categories below a renamed one follow it.
    """
    # This reads every document, so it precedes the lock.
    label_sets = category_listing.label_sets(db, project_id)
    categories.load(db, project_id)  # into the cache
    projects.lock(db, project_id)
    targets = _targets(categories.load(db, project_id), renaming)
    added = log_rename(db, project_id, targets, label_sets, by)
    parents = (parent for label in targets.values() if (parent := schemes.parent_of(label)))
    category_edits.register(db, project_id, parents)
    return added


def log_rename(
    db: Connection,
    project_id: str,
    targets: Mapping[str, str],
    label_sets: collections.Counter[str],
    by: str | None = None,
) -> Added:
    """Record a rename as one batch. The caller locks the project.

    `targets` maps present labels to new ones. `label_sets` comes from `category_listing.label_sets`, and is
    used to count the documents that change.
    """
    scheme, batch = categories.load(db, project_id), BatchWriter(db, project_id, "rename", by)
    folded = {fold(old): new for old, new in targets.items()}
    taken, merged = scheme.rows.keys() - folded.keys(), set()
    for old, new in folded.items():
        if fold(new) in taken:
            merged.add(old)
        taken.add(fold(new))
    losers = {scheme.rows[old][0].seq: {"merged_by": batch.id} for old in merged}
    category_edits.update_rows(db, project_id, losers)
    renamed = sum(n for labels, n in label_sets.items() if rename_log.respelled(labels, folded) != labels)
    _append(db, project_id, targets, batch_id=batch.id, documents=renamed)
    _update_settings(db, project_id, scheme)
    return Added(
        batch=batch.id, created=0, updated=renamed, unchanged=0, errors=[], tally=Tally(updated=renamed)
    )


def undo(db: Connection, project_id: str, batch: str) -> int:
    """Undo a batch's renames, if it made any. Return the number of documents that they had changed.

    A plain rename is undone by logging the reverse rename, so that documents labelled and models trained
    since then get the old name too. If the category was merged or renamed again, the rename is deleted from
    the log instead, and labels given since then keep the new name.
    """
    row = db.execute(select(renames).filter_by(project_id=project_id, batch_id=batch)).first()
    if row is None:
        return 0
    scheme, since = categories.load(db, project_id), rename_log.RenameLog(db, project_id).since(row.seq)
    reversible = _reversible(row.labels, scheme, since)
    db.execute(
        update(tables.categories).filter_by(project_id=project_id, merged_by=batch).values(merged_by=None)
    )
    if reversible:
        db.execute(update(renames).filter_by(seq=row.seq).values(labels=reversible, batch_id=None))
        _append(db, project_id, {new: old for old, new in reversible.items()}, batch_id=None, documents=0)
    else:
        db.execute(delete(renames).filter_by(seq=row.seq))
        _mark_renamed(db, project_id)
    restored = categories.load(db, project_id).categories
    category_edits.register(db, project_id, schemes.with_ancestors(category.label for category in restored))
    _update_settings(db, project_id, scheme)
    return int(row.documents)


def _reversible(labels: Mapping[str, str], scheme: StoredScheme, since: Mapping[str, str]) -> dict[str, str]:
    """Return those of the renames in `labels` (old to new) that can be undone by a reverse rename.

    Their category must not have been merged, nor renamed again by the later renames in `since`.
    """
    by_new = {
        fold(new): old
        for old, new in labels.items()
        if since.get(fold(new), new) == new and len(scheme.rows.get(fold(new), ())) == 1
    }
    # Deleting a rename from the log brings its old label back. If that is another rename's new label,
    # reversing the other would rename both categories, so it is deleted too.
    struck = list(labels.keys() - by_new.values())
    while struck:
        if old := by_new.pop(fold(struck.pop()), None):
            struck.append(old)
    return {old: labels[old] for old in by_new.values()}


def _targets(scheme: StoredScheme, renaming: Mapping[str, str]) -> dict[str, str]:
    """Return the new label of each renamed category and of each one below it."""
    wanted = {fold(scheme.find(old).label): " ".join(new.split()) for old, new in renaming.items()}
    moves = {scheme.find(old).label: new for old, new in wanted.items()}
    below = {}
    for category in scheme.categories:
        above = (parent for parent in reversed(schemes.ancestors(category.label)) if fold(parent) in wanted)
        if fold(category.label) not in wanted and (parent := next(above, None)):
            if fold(wanted[fold(parent)]).startswith(fold(parent) + schemes.SEPARATOR):
                raise Invalid("invalid_categories", f"{parent!r} cannot be moved below itself.")
            below[category.label] = wanted[fold(parent)] + category.label.removeprefix(parent)
    moves |= below
    spellings = {folded: label for folded, label in scheme.spellings().items() if label not in moves}
    for new in moves.values():
        if problem := schemes.label_problem(new):
            raise Invalid("invalid_request", problem)
    return {old: schemes.spell_path(new, spellings) for old, new in moves.items()}


def _append(
    db: Connection, project_id: str, labels: Mapping[str, str], *, batch_id: str | None, documents: int
) -> None:
    row = {"batch_id": batch_id, "labels": labels, "documents": documents, "time": time.time()}
    db.execute(insert(renames).values(project_id=project_id, **row))
    _mark_renamed(db, project_id)


def _mark_renamed(db: Connection, project_id: str) -> None:
    category_edits.mark_scheme_changed(db, project_id, rename_revision=tables.projects.c.rename_revision + 1)


def _update_settings(db: Connection, project_id: str, before: StoredScheme) -> None:
    """Bring the settings that name categories up to date with the changes to the scheme `before`."""
    rules = projects.by_id(db, project_id).settings.rules
    projects.follow_scheme(
        db, project_id, rules=rule_labels.follow(rules, before, categories.load(db, project_id))
    )
