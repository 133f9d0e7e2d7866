"""Disagreements: documents whose labels, given with one access key, were replaced or removed with another.

They are computed from the documents' history, so nothing here needs updating when a batch is undone or a
category renamed. Confirming the present labels ends a disagreement. Correcting the LLM does not count as one.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, select

from classmark.messages.documents import Overruled
from classmark.messages.llm import LLM
from classmark.server.store.documents import rename_log
from classmark.server.store.tables import batches, documents

_earlier, _own_batch, _earlier_batch = documents.alias(), batches.alias(), batches.alias()
_BY_OTHER_KEYS = (
    *(_earlier.c[name] == documents.c[name] for name in ("project_id", "id", "hash")),
    _earlier.c.seq < documents.c.seq,
    _earlier.c.labelled,
    _own_batch.c.id == documents.c.origin,
    _earlier_batch.c.id == _earlier.c.origin,
    _earlier_batch.c.labelled_by != _own_batch.c.labelled_by,
    _earlier_batch.c.labelled_by != LLM,
    _own_batch.c.labelled_by != LLM,
    ~documents.c.checked,
)
POSSIBLE: ColumnElement[bool] = select(_earlier.c.seq).where(*_BY_OTHER_KEYS).exists()
"""A condition for the rows of `documents` that another key had labelled before, perhaps alike."""


def find(db: Connection, renames: rename_log.RenameLog, seqs: Collection[int]) -> dict[int, Overruled]:
    """Return the overruled labels of each disputed row among these rows of `documents`, by `seq`."""
    query = select(
        *documents.c["seq", "labels", "last_rename"],
        _earlier.c.labels.label("earlier"),
        _earlier.c.last_rename.label("earlier_rename"),
        _earlier_batch.c.labelled_by,
        _own_batch.c.labelled_by.label("overruled_by"),
    ).where(documents.c.seq.in_(seqs), *_BY_OTHER_KEYS)
    newest = {row.seq: row for row in db.execute(query.order_by(_earlier.c.seq))}
    found = {}
    for seq, row in newest.items():
        earlier = renames.apply(row.earlier, row.earlier_rename)
        if earlier != renames.apply(row.labels, row.last_rename):
            found[seq] = Overruled(rename_log.unpack(earlier), row.labelled_by, row.overruled_by)
    return found
