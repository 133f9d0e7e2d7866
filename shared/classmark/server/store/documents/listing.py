"""Counting, listing and searching stored documents: the added ones first, then those collected from jobs."""

import collections
import math
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    exists,
    false,
    func,
    null,
    or_,
    select,
    tuple_,
)

from classmark.errors import Invalid
from classmark.messages.base import utc_datetime
from classmark.messages.documents import DocumentFilter, DocumentPage, Prediction, State, StoredDocument
from classmark.messages.projects import DocumentCounts
from classmark.server.store.documents import categories
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.tables import collected, contents, documents

PAGE_BYTES = 16 << 20
EXCERPT_CHARACTERS = 1200
SCANNED_DOCUMENTS = 20_000
PENDING = ("unfetched", "unread")
STATES: dict[str, State] = {"unfetched": "pending", "unread": "pending", "ready": "ready", "failed": "failed"}

WITH_CONTENT = documents.join(
    contents, (contents.c.project_id == documents.c.project_id) & (contents.c.hash == documents.c.hash)
)
SAME_DOCUMENT = (documents.c.project_id == collected.c.project_id) & (documents.c.id == collected.c.id)
ONLY_COLLECTED = ~exists().where(SAME_DOCUMENT)

# A row and the cursor that resumes after it. Without a row, a search has scanned enough for one page.
RowWithCursor = tuple[str, Row[*tuple[Any, ...]] | None]


def counts(db: Connection, project_id: str) -> DocumentCounts:
    """Count a project's labelled, unlabelled, pending and failed documents."""
    mine = documents.c.project_id == project_id, documents.c.current
    added = select(documents.c.labelled, func.count()).group_by(documents.c.labelled)
    tally: collections.Counter[str] = collections.Counter()
    for labelled, count in db.execute(added.where(*mine)):
        tally["labelled" if labelled else "unlabelled"] += count
    # An outer join makes SQLite start from the few unready contents, and not from every document.
    unready = (
        select(contents.c.state, documents.c.labelled, func.count().filter(documents.c.current))
        .select_from(contents.outerjoin(documents, WITH_CONTENT.onclause))
        .where(contents.c.state.in_([*PENDING, "failed"]), contents.c.project_id == project_id)
    )
    for state, labelled, count in db.execute(unready.group_by(contents.c.state, documents.c.labelled)):
        tally["labelled" if labelled else "unlabelled"] -= count
        tally[STATES[state]] += count
    # `ONLY_COLLECTED` would read the page of every collected text.
    from_jobs = select(func.count()).where(collected.c.project_id == project_id)
    both = select(func.count()).select_from(documents)
    both = both.where(*mine, exists().where(collected.c.id_hash == documents.c.id_hash))
    tally["unlabelled"] += db.execute(from_jobs).scalar_one() - db.execute(both).scalar_one()
    return DocumentCounts(*(tally[name] for name in DocumentCounts.__struct_fields__))


def corrections(db: Connection, project_id: str, since: float) -> list[tuple[float, bool]]:
    """List when people labelled documents that a job had answered, and whether they agreed."""
    query = select(documents.c.judged, documents.c.confirms).where(
        documents.c.project_id == project_id,
        documents.c.current,
        documents.c.confirms.is_not(None),
        documents.c.judged >= since,
    )
    return [(when, confirms) for when, confirms in db.execute(query)]


def page(db: Connection, project_id: str, wanted: DocumentFilter) -> DocumentPage:
    """Return one page of the documents that match a filter.

    A search scans a limited number of documents for each page, so a short page need not be the last.
    """
    found: list[StoredDocument] = []
    size, cursor = 0, None
    renames = categories.RenameLog(db, project_id)
    for next_cursor, row in _rows_with_cursors(db, project_id, wanted, renames):
        if row is None:
            return DocumentPage(found, next_cursor)
        if len(found) == wanted.limit or size > PAGE_BYTES:
            return DocumentPage(found, cursor)
        found.append(_describe(row, wanted.excerpt, renames))
        size += len(found[-1].html or found[-1].text or "") + len(row.metadata or b"")
        cursor = next_cursor
    return DocumentPage(found, None)


def _rows_with_cursors(
    db: Connection, project_id: str, wanted: DocumentFilter, renames: categories.RenameLog
) -> Iterator[RowWithCursor]:
    try:
        when, _, seq = (wanted.after or f":{2**62}").partition(":")
        after_time, after_seq = float(when or math.inf), min(abs(int(seq)), 2**62)
    except ValueError:
        raise Invalid("invalid_request", "`after` takes the `next` of an earlier page.") from None
    if not when:
        yield from _added(db, project_id, wanted, renames, after_seq)
    if wanted.label is None and wanted.batch is None and not wanted.labelled:
        yield from _collected(db, project_id, wanted, after_time, after_seq)


def _added(
    db: Connection, project_id: str, wanted: DocumentFilter, renames: categories.RenameLog, after: int
) -> Iterator[RowWithCursor]:
    query = select(
        *documents.c["seq", "id", "time", "labels", "last_rename", "batch_id", "date", "metadata"],
        *contents.c["state", "error", "title", "url", "fields"],
        (null() if wanted.excerpt else contents.c.html).label("html"),
        *collected.c["label", "score", "sure", "model"],
    ).select_from(
        WITH_CONTENT.outerjoin(collected, SAME_DOCUMENT & (documents.c.id_hash == collected.c.id_hash))
    )
    if wanted.label is not None:
        spelled = categories.spellings(db, project_id).get(categories.fold(wanted.label))
        query = query.where(false() if spelled is None else renames.has_label(spelled))
    if wanted.batch is not None:
        query = query.where(or_(documents.c.batch_id == wanted.batch, renames.changed_by(wanted.batch)))
    if wanted.labelled is not None:
        query = query.where(documents.c.labelled == wanted.labelled)
    ahead = _among(documents, project_id, wanted.id) & documents.c.current & (documents.c.seq < after)
    last = _scan_end(db, wanted, documents.c.seq, ahead)
    query = query.where(ahead, documents.c.seq >= (last or 0)).order_by(documents.c.seq.desc())
    yield from ((f":{row.seq}", row) for row in _matches(db, query, wanted, documents, contents))
    if last:
        yield f":{last}", None


def _collected(
    db: Connection, project_id: str, wanted: DocumentFilter, after_time: float, after_seq: int
) -> Iterator[RowWithCursor]:
    time, seq = collected.c["time", "seq"]
    mine = _among(collected, project_id, wanted.id)
    last = _scan_end(db, wanted, time, mine & (time < after_time))
    query = select(
        *collected.c["seq", "id", "time", "date", "metadata", "title", "url", "fields"],
        *collected.c["label", "score", "sure", "model"],
        *(null().label(name) for name in ("labels", "batch_id", "state", "error", "html")),
    ).where(mine, time.between(last or 0, after_time), tuple_(time, seq) < (after_time, after_seq))
    query = query.where(ONLY_COLLECTED).order_by(time.desc(), seq.desc())
    yield from ((f"{row.time!r}:{row.seq}", row) for row in _matches(db, query, wanted, collected, collected))
    if last:
        yield f"{last!r}:0", None


def _among(table: Table, project_id: str, ids: list[str]) -> ColumnElement[bool]:
    """Build the condition for a project's rows, or those with these ids.

    Ids are looked up in a subquery, or SQLite would walk the whole project to spare itself a sort.
    """
    if not ids:
        return table.c.project_id == project_id
    return table.c.seq.in_(select(table.c.seq).where(with_ids(table, project_id, ids)).correlate(None))


def _scan_end(
    db: Connection, wanted: DocumentFilter, order: ColumnElement[Any], ahead: ColumnElement[bool]
) -> Any:
    """Return where a filter that no index serves stops for this page, or None if it reaches the end."""
    if not wanted.search and wanted.cluster is None:
        return None
    return db.scalar(select(order).where(ahead).order_by(order.desc()).offset(SCANNED_DOCUMENTS).limit(1))


def _matches(
    db: Connection,
    query: Select[*tuple[Any, ...]],
    wanted: DocumentFilter,
    id_table: Table,
    text_table: Table,
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Apply the search and cluster filters to a query, and yield one row more than a page holds."""
    text = func.substr(text_table.c.text, 1, EXCERPT_CHARACTERS + 1) if wanted.excerpt else text_table.c.text
    query = query.add_columns(text.label("text")).limit(wanted.limit + 1)
    if wanted.cluster is not None:
        query = query.where(collected.c.label == wanted.cluster)
    if search := wanted.search:
        # SQLite ignores the case of ASCII letters only.
        cases = (
            [] if search.isascii() else [search.lower(), search.capitalize(), search.title(), search.upper()]
        )
        found = (
            column.icontains(spelling, autoescape=True)
            for spelling in {search, *cases}
            for column in text_table.c["title", "url", "text"]
        )
        query = query.where(or_(id_table.c.id == search, *found))
    with db.execute(query, execution_options={"yield_per": 50}) as rows:
        yield from rows


def _describe(row: Row[*tuple[Any, ...]], excerpt: bool, renames: categories.RenameLog) -> StoredDocument:
    cut = excerpt and len(row.text) > EXCERPT_CHARACTERS
    text = row.text[:EXCERPT_CHARACTERS] + "…" if cut else row.text
    html = zlib.decompress(row.html).decode() if row.html else None
    extracted = msgspec.json.decode(row.fields) if row.fields and not html else {}
    return StoredDocument(
        id=row.id,
        text=None if html else text or None,
        html=html,
        title=row.title or extracted.get("title"),
        url=row.url or None,
        labels=categories.unpack(renames.apply(row.labels, row.last_rename) if row.labels else "[]") or None,
        date=None if row.date is None else datetime.fromtimestamp(row.date, UTC).isoformat(),
        metadata=msgspec.Raw(row.metadata) if row.metadata else None,
        time=utc_datetime(row.time),
        state=STATES[row.state or "ready"],
        batch=row.batch_id,
        prediction=None if row.label is None else Prediction(row.label, row.score, row.sure, row.model),
        error=row.error,
    )
