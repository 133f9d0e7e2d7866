"""Who gave a document's labels: the LLM, or the holder of a key. It is recorded with the batch."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, exists, select

from classmark.messages.llm import LLM
from classmark.messages.operations import Key
from classmark.server.store.database import in_clause_slices
from classmark.server.store.tables import batches, documents

LABELLED_BY = case(
    (
        documents.c.labelled,
        select(batches.c.labelled_by).where(batches.c.id == documents.c.origin).scalar_subquery(),
    )
).label("labelled_by")
"""A column for queries of `documents`."""


def name_of(key: Key) -> str:
    """Return the name under which a key's labels are recorded. No key can pass for the LLM."""
    return key.id if key.name in ("", LLM) else key.name


def given_by(project_id: str, labeller: str) -> ColumnElement[bool]:
    """Build the condition for the rows of `documents` whose labels this labeller gave."""
    return documents.c.labelled & documents.c.origin.in_(_batches_of(project_id, labeller))


def llm_batches(db: Connection, project_id: str) -> frozenset[str]:
    """Return the ids of the batches that hold the LLM's labels."""
    return frozenset(db.scalars(_batches_of(project_id, LLM)))


def of_other_keys(db: Connection, batch_ids: Iterable[str], own_batch: str) -> set[str]:
    """Return those of the batches that are known to come from another key than `own_batch`."""
    own = select(batches.c.labelled_by).where(batches.c.id == own_batch).correlate(None).scalar_subquery()
    others = select(batches.c.id).where(batches.c.labelled_by != own, batches.c.labelled_by != LLM)
    return {
        found
        for part in in_clause_slices(batch_ids)
        for found in db.scalars(others.where(batches.c.id.in_(part)))
    }


def orphaned_llm_rows(db: Connection, project_id: str, deleted: Sequence[Row[*tuple[Any, ...]]]) -> list[int]:
    """Return the `seq` of each row where the LLM labelled content that only the `deleted` rows had added."""
    other, from_llm = documents.alias(), _batches_of(project_id, LLM)
    still_given = exists().where(
        *(other.c[name] == documents.c[name] for name in ("project_id", "id", "hash")),
        other.c.batch_id.not_in(from_llm),
    )
    query = select(*documents.c["seq", "id", "hash"]).where(documents.c.batch_id.in_(from_llm), ~still_given)
    given_at = {(row.id, row.hash): row.seq for row in deleted}
    return [row.seq for row in db.execute(query) if given_at.get((row.id, row.hash), row.seq) < row.seq]


def _batches_of(project_id: str, labeller: str) -> Select[str]:
    return select(batches.c.id).where(batches.c.project_id == project_id, batches.c.labelled_by == labeller)
