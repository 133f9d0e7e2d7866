"""Counting, listing and searching stored documents: the added ones first, then those collected from jobs."""

import collections
import itertools
import math
import time
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Table, exists, false, func, null, or_, select, tuple_

from classmark.errors import Invalid
from classmark.messages.base import utc_datetime
from classmark.messages.documents import DocumentFilter, DocumentPage, Overruled, State, StoredDocument
from classmark.messages.projects import DocumentCounts
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import categories, disagreements, labellers, rename_log
from classmark.server.store.documents.collection import with_ids
from classmark.server.store.documents.filters import ANSWER_COLUMNS, AnyRow, Condition, Filter
from classmark.server.store.tables import collected, contents, documents

PAGE_BYTES = 16 << 20
EXCERPT_CHARACTERS = 1200
# A search ends its page early once it has both passed over this many documents and taken this long.
SCANNED_DOCUMENTS, SCAN_SECONDS = 2000, 0.1
CHECKED_AT_ONCE = 500
_LOADED_AT_ONCE = 50
_ONLY_OF_ADDED = ("seq", "labels", "labelled_by", "batch_id", "state", "error", "html")
PENDING = ("unfetched", "unread")
STATES: dict[str, State] = {"unfetched": "pending", "unread": "pending", "ready": "ready", "failed": "failed"}

WITH_CONTENT = documents.join(
    contents, (contents.c.project_id == documents.c.project_id) & (contents.c.hash == documents.c.hash)
)
SAME_DOCUMENT = (documents.c.project_id == collected.c.project_id) & (documents.c.id == collected.c.id)
ONLY_COLLECTED = ~exists().where(SAME_DOCUMENT)

_WITH_ANSWER = WITH_CONTENT.outerjoin(collected, SAME_DOCUMENT & (documents.c.id_hash == collected.c.id_hash))


class _Checked(NamedTuple):
    """A document that a listing has checked: the cursor that resumes after it, and its id if it matches."""

    cursor: str
    id: str | None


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

    A search scans for a limited time for each page, so a short page need not be the last.
    """
    matcher = Filter(db, projects.by_id(db, project_id), wanted)
    matches, end = _find_matches(db, matcher)
    found: list[StoredDocument] = []
    size = 0
    for part in in_clause_slices(matches, _LOADED_AT_ONCE):
        rows = _load(db, matcher, part)
        overruled = disagreements.find(db, matcher.renames, [row.seq for row in rows.values() if row.seq])
        for document_id in part:
            if size > PAGE_BYTES:
                return DocumentPage(found, matches[found[-1].id])
            if row := rows.get(document_id):  # outside a snapshot, it may have gone since
                found.append(_describe(row, matcher, overruled.get(row.seq)))
                size += len(found[-1].html or found[-1].text or "") + len(row.metadata or b"")
    return DocumentPage(found, end)


def _find_matches(db: Connection, matcher: Filter) -> tuple[dict[str, str], str | None]:
    """Return the ids of a page's documents, each with the cursor after it, and the next page's cursor."""
    matches: dict[str, str] = {}
    passed_over, cursor, deadline = 0, None, time.monotonic() + SCAN_SECONDS
    for checked in _check_in_order(db, matcher):
        for one in checked:
            if one.id is None:
                passed_over += 1
            elif len(matches) == matcher.wanted.limit:
                return matches, cursor
            else:
                matches[one.id] = one.cursor
            cursor = one.cursor
        if matcher.scans and passed_over >= SCANNED_DOCUMENTS and time.monotonic() >= deadline:
            return matches, cursor
    return matches, None


def _check_in_order(db: Connection, matcher: Filter) -> Iterator[list[_Checked]]:
    """Check the documents from the filter's cursor on, some at a time.

    A filter on answers follows the order of `collected` alone, where every answered document has a row.
    """
    wanted = matcher.wanted
    try:
        when, _, seq = (wanted.after or f":{2**62}").partition(":")
        after_time, after_seq = float(when or math.inf), min(abs(int(seq)), 2**62)
    except ValueError:
        raise Invalid("invalid_request", "`after` takes the `next` of an earlier page.") from None
    if not when and (matcher.needs_added or not matcher.needs_answer):
        yield from _check_added(db, matcher, after_seq)
    if not matcher.needs_added:
        yield from _check_collected(db, matcher, after_time, after_seq)


def _check_added(db: Connection, matcher: Filter, after: int) -> Iterator[list[_Checked]]:
    wanted, renames, seq = matcher.wanted, matcher.renames, documents.c.seq
    indexed = select(seq).where(_among(documents, matcher), documents.c.current, *matcher.on_dates(documents))
    if wanted.label is not None:
        spelled = categories.spellings(db, matcher.project_id).get(categories.fold(wanted.label))
        indexed = indexed.where(false() if spelled is None else renames.has_label(spelled))
    if wanted.batch is not None:
        indexed = indexed.where(or_(documents.c.batch_id == wanted.batch, renames.changed_by(wanted.batch)))
    if wanted.labelled is not None:
        indexed = indexed.where(documents.c.labelled == wanted.labelled)
    if wanted.labelled_by is not None:
        indexed = indexed.where(labellers.given_by(matcher.project_id, wanted.labelled_by))
    if wanted.disputed:
        indexed = indexed.where(disagreements.POSSIBLE)
    exact = select(*documents.c["seq", "id", "metadata"], *ANSWER_COLUMNS).select_from(_WITH_ANSWER)
    exact = exact.where(*matcher.on_answers(), *matcher.on_words(documents, contents))
    for count in _slice_sizes(wanted):
        seqs = db.scalars(indexed.where(seq < after).order_by(seq.desc()).limit(count)).all()
        ids = {row.seq: row.id for row in db.execute(exact.where(seq.in_(seqs))) if matcher.accepts(row)}
        if wanted.disputed:
            ids = {one: ids[one] for one in disagreements.find(db, renames, list(ids))}
        yield [_Checked(f":{one}", ids.get(one)) for one in seqs]
        if len(seqs) < count:
            return
        after = seqs[-1]


def _check_collected(
    db: Connection, matcher: Filter, after_time: float, after_seq: int
) -> Iterator[list[_Checked]]:
    arrival, seq = collected.c["time", "seq"]
    indexed = select(arrival, seq).where(*matcher.on_dates(collected), *matcher.on_answers())
    if matcher.wanted.id or not matcher.stories:  # a story's rows are the project's, and have their own index
        indexed = indexed.where(_among(collected, matcher))
    exact = select(*collected.c["seq", "id", "metadata"], *ANSWER_COLUMNS)
    exact = exact.where(*matcher.on_words(collected, collected))
    if not matcher.needs_answer:
        exact = exact.where(ONLY_COLLECTED)
    elif matcher.wanted.labelled is False:
        exact = exact.where(~exists().where(SAME_DOCUMENT, documents.c.current, documents.c.labelled))
    for count in _slice_sizes(matcher.wanted):
        ahead = indexed.where(arrival <= after_time, tuple_(arrival, seq) < (after_time, after_seq))
        places = db.execute(ahead.order_by(arrival.desc(), seq.desc()).limit(count)).all()
        rows = db.execute(exact.where(seq.in_([place.seq for place in places])))
        ids = {row.seq: row.id for row in rows if matcher.accepts(row)}
        yield [_Checked(f"{when!r}:{one}", ids.get(one)) for when, one in places]
        if len(places) < count:
            return
        after_time, after_seq = places[-1]


def _slice_sizes(wanted: DocumentFilter) -> Iterator[int]:
    """Yield how many rows to check each time. The first slice is enough for a page if all of it matches."""
    return itertools.chain([min(wanted.limit + 1, CHECKED_AT_ONCE)], itertools.repeat(CHECKED_AT_ONCE))


def _among(table: Table, matcher: Filter) -> Condition:
    """Build the condition for the project's rows, or those with the filter's ids.

    Ids are looked up in a subquery, or SQLite would walk the whole project to spare itself a sort.
    """
    if not matcher.wanted.id:
        return table.c.project_id == matcher.project_id
    named = with_ids(table, matcher.project_id, matcher.wanted.id)
    return table.c.seq.in_(select(table.c.seq).where(named).correlate(None))


def _load(db: Connection, matcher: Filter, ids: list[str]) -> dict[str, AnyRow]:
    """Read the documents with these ids, by id.

    If an id was both added and collected, the added document is returned. The exception is a search by jobs'
    answers: if the two texts differ, it returns the collected one, since that is the text that was answered.
    """
    excerpt = matcher.wanted.excerpt
    added_text, collected_text = (
        (func.substr(table.c.text, 1, EXCERPT_CHARACTERS + 1) if excerpt else table.c.text).label("text")
        for table in (contents, collected)
    )
    current = select(documents.c.seq).where(with_ids(documents, matcher.project_id, ids), documents.c.current)
    added = select(
        *documents.c["seq", "id", "time", "labels", "last_rename", "batch_id", "date", "metadata"],
        *contents.c["state", "error", "title", "url", "fields"],
        (null() if excerpt or matcher.wanted.extracted else contents.c.html).label("html"),
        labellers.LABELLED_BY,
        added_text,
        *ANSWER_COLUMNS,
    ).select_from(_WITH_ANSWER)
    if matcher.needs_answer and not matcher.needs_added:
        same_text = (collected.c.text == contents.c.text) & (collected.c.title == contents.c.title)
        added = added.where(same_text | (collected.c.hash == documents.c.hash))
    rows = {row.id: row for row in db.execute(added.where(documents.c.seq.in_(current.correlate(None))))}
    if rest := [one for one in ids if one not in rows]:
        others = select(
            *collected.c["id", "time", "date", "metadata", "title", "url", "fields"],
            *(null().label(name) for name in _ONLY_OF_ADDED),
            collected_text,
            *ANSWER_COLUMNS,
        )
        rows |= {
            row.id: row for row in db.execute(others.where(with_ids(collected, matcher.project_id, rest)))
        }
    return rows


def _describe(row: AnyRow, matcher: Filter, overruled: Overruled | None) -> StoredDocument:
    labels = matcher.renames.apply(row.labels, row.last_rename) if row.labels else "[]"
    cut = matcher.wanted.excerpt and len(row.text) > EXCERPT_CHARACTERS
    text = row.text[:EXCERPT_CHARACTERS] + "…" if cut else row.text
    html = zlib.decompress(row.html).decode() if row.html else None
    extracted = msgspec.json.decode(row.fields) if row.fields and not html else {}
    return StoredDocument(
        id=row.id,
        text=None if html else text or None,
        html=html,
        title=row.title or extracted.get("title"),
        url=row.url or None,
        labels=rename_log.unpack(labels) or None,
        date=None if row.date is None else datetime.fromtimestamp(row.date, UTC).isoformat(),
        metadata=msgspec.Raw(row.metadata) if row.metadata else None,
        time=utc_datetime(row.time),
        state=STATES[row.state or "ready"],
        batch=row.batch_id,
        labelled_by=row.labelled_by,
        overruled=overruled,
        prediction=matcher.prediction(row),
        error=row.error,
    )
