"""The entries that feeds have listed, remembered so that each is submitted only once.

An entry's document is stored until it is submitted in a job. Its key, a hash of its guid, stays after that.
Some feeds give different entries one guid, so each entry also has a fingerprint of its link, title and
content.
"""

import collections
import hashlib
import itertools
import secrets
import time
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, true, update

from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import corpus
from classmark.server.store.documents.id_clashes import distinct_id
from classmark.server.store.outbound.feeds import Feed
from classmark.server.store.tables import feed_entries as entries

REMEMBERED = 5000  # for each feed, beside those that it lists now
MOST_WAITING = 10_000
MOST_WAITING_BYTES = 32 << 20
JOB_DOCUMENTS = 100

_WAITING = entries.c.waiting == true()  # spelt out, so that SQLite uses the index
_SIZE = func.length(entries.c.document)
_UPDATE_ONE = update(entries).where(entries.c.seq == bindparam("row"))

StoredEntry = Row[*tuple[Any, ...]]


class ListedEntry(NamedTuple):
    """An entry that a feed lists now."""

    guid: str
    fingerprint: str
    document: bytes


def fingerprint(entry: Mapping[str, str]) -> str:
    """Return three hashes joined by spaces: of an entry's link, title and content. The format is stored."""
    return " ".join(_digest(entry.get(field, ""))[:10] for field in ("url", "title", "html"))


def record(db: Connection, feed: Feed, listed: Sequence[ListedEntry], base_url: str) -> None:
    """Remember what a feed lists, oldest first, and queue the new entries. The caller locks the project.

    If several of a project's feeds list the same entry, each remembers it, but only the first submits it.
    """
    now = time.time()
    distinct = list({(entry.guid, entry.fingerprint): entry for entry in listed}.values())
    by_guid = collections.defaultdict(list)
    for entry in distinct:
        by_guid[entry.guid].append(entry)
    keys = {guid: _key(feed, guid) for guid in by_guid}
    resolved_keys = {guid: _key(feed, _resolved(base_url, guid)) for guid in by_guid}
    stored = _stored(db, feed.project_id, {*keys.values(), *resolved_keys.values()})

    seen_again: list[dict[str, Any]] = []
    is_new: dict[ListedEntry, bool] = {}  # for entries new to this feed: whether to submit them
    for guid, group in by_guid.items():
        rows = stored[keys[guid]]
        own = [row for row in rows if row.feed_id == feed.id]
        # Revision 0001 stored no fingerprint, and resolved a relative guid against the feed's URL.
        if not own:
            own = [
                row for row in stored[resolved_keys[guid]] if row.feed_id == feed.id and not row.fingerprint
            ]
        most_in_a_feed = max(collections.Counter(row.feed_id for row in rows).values(), default=0)
        is_shared = len(group) > 1 or most_in_a_feed > 1
        known = _match(group, own, is_shared)
        elsewhere = [row for row in rows if row.feed_id != feed.id]
        submitted = _match(group, elsewhere, is_shared)
        # A row without a fingerprint could be any of the entries with this guid, so submit none of them.
        may_be_submitted = any(not row.fingerprint for row in (*own, *elsewhere))
        for entry in group:
            if row := known.get(entry):
                taken_id = row.document_id or (None if row.fingerprint or row.waiting else _digest(guid))
                changes = {"key": keys[guid], "fingerprint": entry.fingerprint, "document_id": taken_id}
                seen_again.append(changes | {"row": row.seq, "seen": now})
            else:
                is_new[entry] = entry not in submitted and not may_be_submitted

    if seen_again:
        db.execute(_UPDATE_ONE, seen_again)
    first_seen = [
        {
            "key": keys[entry.guid],
            "fingerprint": entry.fingerprint,
            "waiting": is_new[entry],
            "document": entry.document if is_new[entry] else None,
        }
        for entry in distinct
        if entry in is_new
    ]
    if first_seen:
        db.execute(insert(entries).values(project_id=feed.project_id, feed_id=feed.id, seen=now), first_seen)
    dropped = select(entries.c.seq).where(entries.c.feed_id == feed.id, entries.c.seen < now, ~_WAITING)
    forgotten = dropped.order_by(entries.c.seen.desc(), entries.c.seq.desc()).offset(REMEMBERED)
    db.execute(delete(entries).where(entries.c.seq.in_(forgotten)))


def too_many_wait(db: Connection, feed: Feed) -> bool:
    """Say whether so many of the feed's entries wait to be submitted that polling must pause."""
    waiting = select(func.count(), func.sum(_SIZE)).where(_WAITING, entries.c.feed_id == feed.id)
    count, size = db.execute(waiting).one()
    return bool(count >= MOST_WAITING or (size or 0) >= MOST_WAITING_BYTES)


def waiting_projects(db: Connection) -> set[str]:
    """Return the ids of the projects that have entries to submit."""
    return set(db.scalars(select(entries.c.project_id).where(_WAITING).distinct()))


def next_job(db: Connection, project_id: str, most_bytes: int) -> tuple[str, list[bytes]] | None:
    """Return the idempotency key and documents of the next job to submit, or None if no entry is waiting.

    It returns the same job until `mark_submitted` is called. The caller holds the project's lock, and commits
    before it submits.
    """
    query = select(entries.c.seq, entries.c.job, _SIZE.label("size")).where(_waiting_in(project_id))
    oldest = db.execute(query.order_by(entries.c.seq).limit(JOB_DOCUMENTS)).all()
    if not oldest:
        return None
    job = oldest[0].job
    if job is None:
        job = f"feeds-{secrets.token_hex(12)}"
        fitting = sum(total <= most_bytes for total in itertools.accumulate(row.size for row in oldest))
        _start_job(db, project_id, job, [row.seq for row in oldest[: max(1, fitting)]])
    documents = select(entries.c.document).where(_waiting_in(project_id), entries.c.job == job)
    return job, list(db.scalars(documents.order_by(entries.c.seq)))


def mark_submitted(db: Connection, project_id: str, job: str) -> None:
    """Drop the documents of a job that was accepted, and keep only their keys."""
    submitted = update(entries).where(_waiting_in(project_id), entries.c.job == job)
    db.execute(submitted.values(waiting=False, job=None, document=None))


def _waiting_in(project_id: str) -> ColumnElement[bool]:
    return _WAITING & (entries.c.project_id == project_id)


def _stored(db: Connection, project_id: str, keys: set[str]) -> dict[str, list[StoredEntry]]:
    """Return the rows that the project's feeds have under each of these keys."""
    stored: dict[str, list[StoredEntry]] = {key: [] for key in keys}
    query = select(*entries.c["seq", "key", "feed_id", "fingerprint", "waiting", "document_id"])
    for part in in_clause_slices(keys):
        for row in db.execute(query.where(entries.c.project_id == project_id, entries.c.key.in_(part))):
            stored[row.key].append(row)
    return stored


def _match(
    group: Sequence[ListedEntry], rows: Sequence[StoredEntry], is_shared: bool
) -> dict[ListedEntry, StoredEntry]:
    """Map listed entries that have one guid to the stored rows of the same entries, allowing for edits.

    `is_shared` says that different entries use this guid; a row then needs the same link and title to match.
    Otherwise it matches unless the link, the title and the content have all changed.
    """
    exact = {row.fingerprint: row for row in rows}
    matched = {entry: exact.pop(entry.fingerprint) for entry in group if entry.fingerprint in exact}
    by_link_and_title = {(stored or "").rpartition(" ")[0]: row for stored, row in exact.items()}
    for entry in group:
        if entry in matched:
            continue
        parts = set(enumerate(entry.fingerprint.split()))
        row = by_link_and_title.pop(entry.fingerprint.rpartition(" ")[0], None) or by_link_and_title.pop(
            "", None
        )
        if row is None and not is_shared:
            row = next((row for row in rows if parts & set(enumerate(row.fingerprint.split()))), None)
        if row:
            matched[entry] = row
    return matched


def _start_job(db: Connection, project_id: str, job: str, chosen: Sequence[int]) -> None:
    """Put entries in a job, each under an id that no other entry or document of the project has."""
    query = select(*entries.c["seq", "key", "fingerprint", "document"]).where(entries.c.seq.in_(chosen))
    rows = db.execute(query.order_by(entries.c.seq)).all()
    # An entry that was too large has an error in place of its document.
    readable = {row.seq: msgspec.json.decode(row.document) for row in rows if row.document.startswith(b"{")}
    guids = {document["id"] for document in readable.values()}
    same_id = (entries.c.project_id == project_id) & entries.c.document_id.in_(
        [_digest(guid) for guid in guids]
    )
    taken = set(db.scalars(select(entries.c.document_id).where(same_id)))
    taken.update(
        map(_digest, corpus.existing_ids(db, project_id, [guid for guid in guids if not _is_uri(guid)]))
    )
    changes = []
    for row in rows:
        change = {"row": row.seq, "job": job, "document": row.document, "document_id": None}
        if document := readable.get(row.seq):
            if _digest(document["id"]) in taken:
                document["id"] = distinct_id(document["id"], _digest((row.key, row.fingerprint)))
            taken.add(_digest(document["id"]))
            change |= {"document": msgspec.json.encode(document), "document_id": _digest(document["id"])}
        changes.append(change)
    db.execute(_UPDATE_ONE, changes)


def _key(feed: Feed, guid: str) -> str:
    """Hash a guid. A URI has the same key in every feed; a bare guid such as `17` has one for each feed."""
    return _digest(guid if _is_uri(guid) else (feed.id, guid))


def _is_uri(guid: str) -> bool:
    return "://" in guid or guid.startswith(("tag:", "urn:"))


def _resolved(base_url: str, guid: str) -> str:
    try:
        return urllib.parse.urljoin(base_url, guid)
    except ValueError:
        return guid


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
