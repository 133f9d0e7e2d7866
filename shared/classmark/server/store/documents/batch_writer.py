"""Writes a new batch and its rows of `documents`."""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from classmark.errors import Conflict
from classmark.messages.documents import BatchKind
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import rename_log
from classmark.server.store.documents.collection import id_hash, with_ids
from classmark.server.store.tables import batches, documents

Columns = dict[str, Any]  # of a row of `documents`


class BatchWriter:
    """Records a batch, and builds and writes its rows of `documents`. The caller locks the project."""

    def __init__(
        self,
        db: Connection,
        project_id: str,
        kind: BatchKind,
        labelled_by: str | None = None,
        file: str | None = None,
    ) -> None:
        self._project_id = project_id
        self.id, self.time = secrets.token_hex(8), time.time()
        self._last_rename = rename_log.last_rename(db, project_id)
        origin = {"kind": kind, "labelled_by": labelled_by, "file": file}
        db.execute(insert(batches).values(id=self.id, project_id=project_id, time=self.time, **origin))

    def resume(self, db: Connection) -> None:
        """Go on with the batch in a later transaction."""
        if db.scalar(select(batches.c.id).filter_by(id=self.id)) is None:
            raise Conflict("concurrent_change", "The batch was taken out while it was being stored.")
        self._last_rename = rename_log.last_rename(db, self._project_id)

    def row(self, document_id: str, content_hash: str, date: float | None, metadata: bytes | None) -> Columns:
        """Return a new current row of `documents`, without the columns that `labelling` gives."""
        return {
            "project_id": self._project_id,
            "id": document_id,
            "id_hash": id_hash(self._project_id, document_id),
            "batch_id": self.id,
            "current": True,
            "repeat": False,
            "reused": False,
            "hash": content_hash,
            "time": self.time,
            "date": date,
            "metadata": metadata,
        }

    def labelling(self, labels: Sequence[str] | None) -> Columns:
        """Return a row's label columns. `labels` is None if the batch says nothing about its labels."""
        return {
            "labels": rename_log.pack(labels or ()),
            "labelled": bool(labels),
            "gave_labels": labels is not None,
            "last_rename": self._last_rename,
            "origin": self.id,
            "checked": False,
            "confirms": None,
            "judged": self.time,
        }

    def write(self, db: Connection, rows: Sequence[Columns]) -> None:
        if changed := [row["id"] for row in rows if row["current"]]:
            self.update(db, changed, documents.c.current, current=False)
            projects.mark_changed(db, self._project_id)
        if rows:
            db.execute(insert(documents), rows)

    def update(
        self, db: Connection, ids: Iterable[str], *conditions: ColumnElement[bool], **values: Any
    ) -> None:
        """Change the earlier rows of these documents."""
        for part in in_clause_slices(ids):
            mine = with_ids(documents, self._project_id, part)
            db.execute(update(documents).where(mine, *conditions).values(values))
