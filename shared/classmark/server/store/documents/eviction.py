"""Evicting collected documents, to keep each project's within the limits on age, count and bytes."""

import math
import threading
import time
from typing import Any, NamedTuple

import msgspec
from cachetools import TLRUCache, cached
from sqlalchemy import (
    ColumnElement,
    Engine,
    Update,
    bindparam,
    delete,
    exists,
    func,
    select,
    tuple_,
    update,
)

from classmark import limits
from classmark.messages.projects import Settings
from classmark.server.store import driver
from classmark.server.store.tables import collected, contents, documents, projects

EVICTED_AT_ONCE = 2000  # short transactions, since SQLite has one writer at a time
_CUTOFF_SECONDS = 0.3  # how long `cutoff` is cached with the default `max_collected`

_SETTINGS = select(projects.c.settings).where(projects.c.id == bindparam("project"))
_MINE = collected.c.project_id == bindparam("project")
_LAST_KEPT = (
    select(collected.c.time)
    .where(_MINE)
    .order_by(collected.c.time.desc())
    .offset(bindparam("newer"))
    .limit(1)
)
_TOO_OLD = select(collected.c.seq).where(_MINE, collected.c.time < bindparam("cutoff"))
_SURPLUS = collected.c.seq.in_(_TOO_OLD.order_by(collected.c.time).limit(bindparam("most")).correlate(None))
_DROP_SURPLUS = delete(collected).where(_SURPLUS)


def _mark_reused(evicted: ColumnElement[bool]) -> Update:
    """Build the UPDATE that sets `reused` on added documents, to run before the `evicted` rows are deleted.

    It is set if a later collected row has the document's id but other content. Without it, a correction that
    was meant for the evicted text would relabel the added one.
    """
    same_text = exists().where(
        contents.c.project_id == documents.c.project_id,
        contents.c.hash == documents.c.hash,
        contents.c.text == collected.c.text,
        (contents.c.text != "") | (contents.c.title == collected.c.title),
    )
    is_same = (func.coalesce(collected.c.hash, "") == documents.c.hash) | same_text.correlate_except(contents)
    same_id = (documents.c.project_id == collected.c.project_id) & (documents.c.id == collected.c.id)
    return (
        update(documents)
        .where(evicted, same_id, documents.c.time <= collected.c.time)
        .values(reused=~is_same)
    )


_MARK_SURPLUS = _mark_reused(_SURPLUS)


def evict(engine: Engine, project_id: str, settings: Settings) -> None:
    """Delete the oldest collected documents until the rest are within the age, count and bytes allowed."""
    mine = collected.c.project_id == project_id
    order = collected.c.time, collected.c.seq
    oldest = select(*order, collected.c.size).where(mine).order_by(*order).limit(EVICTED_AT_ONCE)
    with engine.connect() as db:
        count, size = db.execute(select(func.count(), func.sum(collected.c.size)).where(mine)).one()
    cutoff = time.time() - settings.keep_documents
    most, most_bytes = settings.max_collected, limits.COLLECTED_BYTES * _scale(settings.max_collected)
    while count:
        held = count
        with engine.begin() as db:
            for arrived, seq, length in db.execute(oldest).all():
                if arrived >= cutoff and count <= most and size <= most_bytes:
                    break
                count, size, last = count - 1, size - length, (arrived, seq)
            if count < held:  # a document that a job has sent again meanwhile is later now, and is spared
                evicted = mine & (tuple_(*order) <= last)
                db.execute(_mark_reused(evicted))
                db.execute(delete(collected).where(evicted))
        if held - count < EVICTED_AT_ONCE:
            return


def _scale(max_collected: int) -> float:
    """Return `max_collected` as a multiple of its default, but at least 1."""
    return max(max_collected / limits.COLLECTED_DOCUMENTS, 1)


class Cutoff(NamedTuple):
    """The arrival time of the oldest document within `max_collected`, and the seconds to cache that for."""

    time: float | None  # None under the limit
    seconds: float


@cached(TLRUCache(math.inf, lambda _, found, now: now + found.seconds), lock=threading.Lock())
def cutoff(engine: Engine, project_id: str) -> Cutoff:
    """Return the arrival time before which a project's collected documents exceed `max_collected`.

    The query takes longer with a higher limit, so its result is then cached for longer too.
    """
    stored = driver.first_row(engine, _SETTINGS, project=project_id)
    most = msgspec.json.decode(stored[0] if stored else "{}").get("max_collected", limits.COLLECTED_DOCUMENTS)
    row = driver.first_row(engine, _LAST_KEPT, project=project_id, newer=most - 1)
    return Cutoff(row[0] if row else None, _CUTOFF_SECONDS * _scale(most))


def eviction_statements(engine: Engine, project_id: str, most: int) -> list[tuple[str, list[Any]]]:
    """Return SQL statements that delete up to `most` collected documents beyond `max_collected`.

    The oldest go first. Each statement is a pair of SQL and parameters for a driver's cursor. The list is
    empty if the project is under that limit.
    """
    before = cutoff(engine, project_id).time
    statements = (_MARK_SURPLUS, _DROP_SURPLUS) if before else ()
    return [
        driver.bind_parameters(engine, one, project=project_id, cutoff=before, most=most)
        for one in statements
    ]
