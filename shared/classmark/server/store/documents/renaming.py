"""Renaming and merging categories. `categories.RenameLog` applies the result to stored labels."""

from sqlalchemy import Connection, insert

from classmark.errors import NotFound
from classmark.messages import validation
from classmark.messages.documents import Added
from classmark.server.store import projects
from classmark.server.store.documents import categories
from classmark.server.store.documents.batch_writer import BatchWriter
from classmark.server.store.tables import renames


def rename(db: Connection, project_id: str, renaming: dict[str, str]) -> Added:
    """Rename or merge categories, from old label to new, as a batch that can be undone like any other."""
    label_sets = categories.label_sets(db, project_id)  # this reads every document, so it precedes the lock
    projects.lock(db, project_id)
    known = categories.spellings(db, project_id)
    if unknown := [old for old in renaming if categories.fold(old) not in known]:
        raise NotFound("unknown_category", f"No document has the label {unknown[0]!r}.")
    wanted = {categories.fold(old): validation.normalize_label(new) for old, new in renaming.items()}
    categories.forget(db, project_id, wanted)
    spelled = categories.register(db, project_id, wanted.values())
    target = {old: spelled[new] for old, new in wanted.items()}
    renamed = sum(n for labels, n in label_sets.items() if categories.respelled(labels, target) != labels)
    batch = BatchWriter(db, project_id)
    logged = {known[old]: new for old, new in target.items()}
    db.execute(
        insert(renames).values(project_id=project_id, batch_id=batch.id, labels=logged, documents=renamed)
    )
    projects.mark_changed(db, project_id)
    return Added(batch=batch.id, created=0, updated=renamed, unchanged=0, errors=[])
