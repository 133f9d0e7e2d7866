"""Looking at stored documents: those added in batches, then those that only jobs brought."""

import collections
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, Select, exists, func, null, select, tuple_

from classmark.errors import Invalid
from classmark.messages.base import moment
from classmark.messages.documents import DocumentFilter, DocumentPage, Prediction, State, StoredDocument
from classmark.messages.projects import DocumentCounts
from classmark.store import categories
from classmark.store.tables import collected, contents, documents

PAGE_BYTES = 16 << 20
EXCERPT_CHARACTERS = 1200
PENDING = ("unfetched", "unread")
STATES: dict[str, State] = {"unfetched": "pending", "unread": "pending", "ready": "ready", "failed": "failed"}

WITH_CONTENT = documents.join(
    contents, (contents.c.project_id == documents.c.project_id) & (contents.c.hash == documents.c.hash)
)
SAME_DOCUMENT = (documents.c.project_id == collected.c.project_id) & (documents.c.id == collected.c.id)
ONLY_COLLECTED = ~exists().where(SAME_DOCUMENT)


def counts(db: Connection, project_id: str) -> DocumentCounts:
    current = (documents.c.project_id == project_id) & documents.c.current
    tally: collections.Counter[str] = collections.Counter()
    for labelled, count in db.execute(
        select(documents.c.labelled, func.count()).where(current).group_by(documents.c.labelled)
    ):
        tally["labelled" if labelled else "unlabelled"] += count
    unready = select(contents.c.state, documents.c.labelled, func.count()).select_from(WITH_CONTENT)
    unready = unready.where(
        contents.c.state.in_([*PENDING, "failed"]), contents.c.project_id == project_id, current
    )
    for state, labelled, count in db.execute(unready.group_by(contents.c.state, documents.c.labelled)):
        tally["labelled" if labelled else "unlabelled"] -= count
        tally[STATES[state]] += count
    brought = select(func.count()).where(collected.c.project_id == project_id, ONLY_COLLECTED)
    tally["unlabelled"] += db.scalar(brought) or 0
    return DocumentCounts(*(tally[name] for name in DocumentCounts.__struct_fields__))


def corrections(db: Connection, project_id: str, since: float) -> list[tuple[float, bool]]:
    """When people labelled what a job had answered, and whether they agreed with it."""
    judged = select(documents.c.time, documents.c.confirms).where(
        documents.c.project_id == project_id,
        documents.c.current,
        documents.c.confirms.is_not(None),
        documents.c.time >= since,
    )
    return [(when, confirms) for when, confirms in db.execute(judged)]


def page(db: Connection, project_id: str, wanted: DocumentFilter) -> DocumentPage:
    found: list[StoredDocument] = []
    size, cursor = 0, None
    for place, row in _rows(db, project_id, wanted):
        if len(found) == wanted.limit or size > PAGE_BYTES:
            return DocumentPage(found, cursor)
        found.append(_describe(row))
        size, cursor = size + len(found[-1].html or found[-1].text or "") + len(row.metadata or b""), place
    return DocumentPage(found, None)


def _rows(
    db: Connection, project_id: str, wanted: DocumentFilter
) -> Iterator[tuple[str, Row[*tuple[Any, ...]]]]:
    """Rows newest first, each with the cursor that resumes after it."""
    try:
        when, _, seq = (wanted.after or f":{2**62}").partition(":")
        after_time, after_seq = float(when) if when else None, min(abs(int(seq)), 2**62)
    except ValueError:
        raise Invalid("invalid_request", "`after` takes the `next` of an earlier page.") from None
    streamed = {"yield_per": 50}
    if after_time is None:
        added = _added(project_id, wanted).where(documents.c.seq < after_seq).order_by(documents.c.seq.desc())
        with db.execute(added.limit(wanted.limit + 1), execution_options=streamed) as rows:
            yield from ((f":{row.seq}", row) for row in rows)
    if wanted.label is None and wanted.batch is None and not wanted.labelled:
        brought = _brought(project_id, wanted).order_by(collected.c.time.desc(), collected.c.seq.desc())
        if after_time is not None:
            brought = brought.where(
                collected.c.time <= after_time,
                tuple_(collected.c.time, collected.c.seq) < (after_time, after_seq),
            )
        with db.execute(brought.limit(wanted.limit + 1), execution_options=streamed) as rows:
            yield from ((f"{row.time!r}:{row.seq}", row) for row in rows)


def _added(project_id: str, wanted: DocumentFilter) -> Select[*tuple[Any, ...]]:
    query = select(
        *documents.c["seq", "id", "time", "labels", "batch_id", "date", "metadata"],
        *contents.c["state", "error", "title", "url", "fields"],
        (null() if wanted.excerpt else contents.c.html).label("html"),
        *collected.c["label", "score", "sure", "model"],
    ).select_from(WITH_CONTENT.outerjoin(collected, SAME_DOCUMENT))
    query = query.where(documents.c.project_id == project_id, documents.c.current)
    if wanted.label is not None:
        quoted = msgspec.json.encode(wanted.label).decode()
        query = query.where(documents.c.labels.icontains(quoted, autoescape=True))
    if wanted.batch is not None:
        query = query.where(documents.c.batch_id == wanted.batch)
    if wanted.labelled is not None:
        query = query.where(documents.c.labelled == wanted.labelled)
    return _narrow(query, wanted, documents, contents)


def _brought(project_id: str, wanted: DocumentFilter) -> Select[*tuple[Any, ...]]:
    query = select(
        *collected.c[
            "seq",
            "id",
            "time",
            "date",
            "metadata",
            "title",
            "url",
            "fields",
            "label",
            "score",
            "sure",
            "model",
        ],
        *(null().label(name) for name in ("labels", "batch_id", "state", "error", "html")),
    )
    return _narrow(
        query.where(collected.c.project_id == project_id, ONLY_COLLECTED), wanted, collected, collected
    )


def _narrow(
    query: Select[*tuple[Any, ...]], wanted: DocumentFilter, named: Any, holder: Any
) -> Select[*tuple[Any, ...]]:
    text = func.substr(holder.c.text, 1, EXCERPT_CHARACTERS) if wanted.excerpt else holder.c.text
    query = query.add_columns(text.label("text"))
    if wanted.id:
        query = query.where(named.c.id.in_(wanted.id))
    if wanted.cluster is not None:
        query = query.where(collected.c.label == wanted.cluster)
    if wanted.search:
        found = named.c.id == wanted.search
        for column in holder.c["title", "url", "text"]:
            found |= column.icontains(wanted.search, autoescape=True)
        query = query.where(found)
    return query


def _describe(row: Row[*tuple[Any, ...]]) -> StoredDocument:
    html = zlib.decompress(row.html).decode() if row.html else None
    extracted = msgspec.json.decode(row.fields) if row.fields and not html else {}
    return StoredDocument(
        id=row.id,
        text=None if html else row.text or None,
        html=html,
        title=row.title or extracted.get("title"),
        url=row.url or None,
        labels=categories.unpack(row.labels or "[]") or None,
        date=None if row.date is None else datetime.fromtimestamp(row.date, UTC).isoformat(),
        metadata=msgspec.Raw(row.metadata) if row.metadata else None,
        time=moment(row.time),
        state=STATES[row.state or "ready"],
        batch=row.batch_id,
        prediction=None if row.label is None else Prediction(row.label, row.score, row.sure, row.model),
        error=row.error,
    )
