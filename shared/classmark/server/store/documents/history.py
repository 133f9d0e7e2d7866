"""What a document's row takes from the row before it.

A batch that gives no labels takes the labelling. A rename takes all else, and passes the labelling's past on.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from classmark.server.store.database import slices
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.tables import documents

_PAST = ("origin", "checked", "confirms", "judged")
_LABELLING = ("labels", "labelled", *_PAST)
_CONTENT = ("time", "date", "metadata")


def past(row: Mapping[Any, Any]) -> dict[str, Any]:
    """Who gave the labels, and what is known of them."""
    return {name: row[name] for name in _PAST}


def mend(db: Connection, project_id: str, ids: Iterable[str]) -> None:
    """Rows of these documents have gone, so those that are left may follow others now."""
    for part in slices(ids):
        query = select(documents).where(with_ids(documents, project_id, part)).order_by(documents.c.seq)
        latest: dict[str, dict[str, Any]] = {}
        changes = []
        for row in map(dict, db.execute(query).mappings().all()):
            now = latest[row["id"]] = row | _taken(row, latest.get(row["id"]))
            if now != row:
                changes.append({name: now[name] for name in _LABELLING + _CONTENT} | {"row": row["seq"]})
        if changes:
            db.execute(update(documents).where(documents.c.seq == bindparam("row")), changes)


def _taken(row: dict[str, Any], before: dict[str, Any] | None) -> dict[str, Any]:
    if row["gave_labels"] and row["origin"] == row["batch_id"]:
        return {}
    if before and before["hash"] == row["hash"]:
        return {name: before[name] for name in (_CONTENT if row["gave_labels"] else _LABELLING)}
    unlabelled = {"labels": "[]", "labelled": False, "origin": row["batch_id"], "checked": False}
    return dict.fromkeys(_LABELLING) | unlabelled
