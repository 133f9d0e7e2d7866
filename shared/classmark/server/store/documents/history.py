"""The history of a document: one row for each batch that sent it, of which one is current.

A row can depend on the row before it. If its batch gave no labels, it inherits the earlier labels. A `repeat`
row has the same values as the row before it, and becomes current only if that row's batch is undone. A repeat
that is `checked` is a person's confirmation of the labels, and makes the row that it repeats `checked` too.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select, update

from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.tables import documents

REPEATS_KEPT = 5  # of each document, so that a file which is sent every night does not fill the disk

_PROVENANCE = ("origin", "checked", "confirms", "judged")
_LABELLING = ("labels", "last_rename", "labelled", *_PROVENANCE)
_CONTENT = ("time", "date", "metadata")
_REPEATED = ("hash", "labels", "date", "metadata")


def labelling(row: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the columns that hold a row's labels, who gave them, and what is known of them."""
    return {name: row[name] for name in _LABELLING}


def replay(db: Connection, project_id: str, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Bring these documents' rows up to date after some were deleted. Return the current row of each."""
    current: dict[str, dict[str, Any]] = {}
    for part in in_clause_slices(ids):
        query = select(documents).where(with_ids(documents, project_id, part)).order_by(documents.c.seq)
        stored = [dict(row) for row in db.execute(query).mappings()]
        replayed = []
        for row in stored:
            before = current.get(row["id"])
            after = row | _inherited(row, before) | {"current": False}
            if not (row["repeat"] and before and all(after[name] == before[name] for name in _REPEATED)):
                after["repeat"] = False
                current[row["id"]] = after
            elif row["checked"] and row["gave_labels"]:
                before["checked"] = True
            replayed.append(after)
        for document_id in current.keys() & part:
            current[document_id]["current"] = True
        changes = [
            {name: after[name] for name in (*_LABELLING, *_CONTENT, "current", "repeat")}
            | {"row": row["seq"]}
            for row, after in zip(stored, replayed, strict=True)
            if after != row
        ]
        if changes:
            db.execute(update(documents).where(documents.c.seq == bindparam("row")), changes)
    return current


def forget_confirmations(db: Connection, project_id: str, ids: Iterable[str]) -> None:
    """Mark these documents as not confirmed. `replay` then applies the confirmations that remain."""
    for part in in_clause_slices(ids):
        confirmed = update(documents).where(with_ids(documents, project_id, part), ~documents.c.repeat)
        db.execute(confirmed.values(checked=False))


def drop_old_repeats(db: Connection, project_id: str, ids: Iterable[str]) -> None:
    """Of a document's repeats with the same content and labels, keep only the newest `REPEATS_KEPT`."""
    alike = documents.c["id", "hash", "labels", "gave_labels"]
    age = func.row_number().over(partition_by=list(alike), order_by=documents.c.seq.desc()).label("age")
    for part in in_clause_slices(ids):
        mine = with_ids(documents, project_id, part)
        repeats = select(documents.c.seq, age).where(mine, documents.c.repeat).subquery()
        old = select(repeats.c.seq).where(repeats.c.age > REPEATS_KEPT)
        db.execute(delete(documents).where(documents.c.seq.in_(old)))


def _inherited(row: dict[str, Any], before: dict[str, Any] | None) -> dict[str, Any]:
    """Return the columns that a row takes from the one before it."""
    if row["gave_labels"] and row["origin"] == row["batch_id"]:
        return {}
    if before and before["hash"] == row["hash"]:
        # Labels under another batch's `origin` are a rename, which revision 0001 stored as rows.
        return {name: before[name] for name in (_CONTENT if row["gave_labels"] else _LABELLING)}
    unlabelled = {"labels": "[]", "labelled": False, "origin": row["batch_id"], "checked": False}
    return dict.fromkeys(_LABELLING) | unlabelled | {"last_rename": 0}
