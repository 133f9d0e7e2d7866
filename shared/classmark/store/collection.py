"""The documents that jobs brought, with the answers that they got."""

import contextlib
import functools
import itertools
import math
import operator
import time
from collections.abc import Collection
from typing import NamedTuple

import xxhash
from sqlalchemy import ColumnElement, Connection, Engine, Table, bindparam, delete, func, select
from sqlalchemy.exc import IntegrityError

from classmark import limits
from classmark.messages.clusters import Cluster
from classmark.store.database import upsert
from classmark.store.tables import collected

EVICTED_AT_ONCE = 2000  # short transactions, since SQLite has one writer at a time
_ROWS_A_STATEMENT = (32, 1)


class Collected(NamedTuple):
    """In the order of the table's columns, after `id_hash`."""

    project_id: str
    id: str
    time: float
    size: int
    model: int | None
    sure: bool
    label: str
    score: float
    story: str | None
    hash: str | None
    date: float | None
    metadata: bytes | None
    title: str
    url: str
    fields: str | None
    text: str


def id_hash(project_id: str, document_id: str) -> int:
    """Ids come in no order, so every batch rewrites much of their index; as numbers they take a quarter.

    The top byte keeps a project's together. This is a stored format.
    """
    return _region(project_id) | xxhash.xxh3_64_intdigest(f"{project_id} {document_id}".encode()) >> 8


@functools.lru_cache(maxsize=1024)
def _region(project_id: str) -> int:
    return (xxhash.xxh3_64_intdigest(project_id.encode()) % 256 - 128) << 56


def with_ids(table: Table, project_id: str, ids: Collection[str]) -> ColumnElement[bool]:
    """The rows of `documents` or `collected` that have these ids."""
    if table is not collected:
        return (table.c.project_id == project_id) & table.c.id.in_(ids)
    hashes = [id_hash(project_id, document_id) for document_id in ids]
    mine = table.c.project_id + "" == project_id  # an expression, or SQLite would walk the project's index
    return table.c.id_hash.in_(hashes) & mine & table.c.id.in_(ids)


def keep(engine: Engine, rows: list[Collected]) -> None:
    """Safe to replay: an id's content is only ever replaced by that of a job at least as new."""
    # A statement may touch a row only once, and one order of locking keeps two workers from a deadlock.
    newest = {row.id: row for row in sorted(rows, key=operator.attrgetter("time"))}
    ordered = [newest[name] for name in sorted(newest)]
    columns = {"id_hash": tuple(id_hash(row.project_id, row.id) for row in ordered)}
    for name, column in zip(Collected._fields, zip(*ordered, strict=True), strict=True):
        if column[0] is not None or column.count(None) < len(column):  # sqlite3 is slow to bind None
            columns[name] = column
    values = tuple(itertools.chain.from_iterable(zip(*columns.values(), strict=True)))
    with contextlib.suppress(IntegrityError), engine.begin() as db:  # or the project has been deleted
        start = 0
        for count in _ROWS_A_STATEMENT:
            width = count * len(columns)
            if groups := [values[at : at + width] for at in range(start, len(values) - width + 1, width)]:
                db.exec_driver_sql(_statement(engine, tuple(columns), count), groups)
                start += len(groups) * width


@functools.cache
def _statement(engine: Engine, names: tuple[str, ...], rows: int) -> str:
    """Compiled once and bound by position, which saves a dictionary for each document."""
    new = upsert(engine, collected).values(
        [{name: bindparam(f"{name}_{row}") for name in names} for row in range(rows)]
    )
    statement = new.on_conflict_do_update(
        index_elements=["id_hash"],
        set_={name: new.excluded[name] for name in Collected._fields},
        where=new.excluded.time >= collected.c.time,
    )
    return str(statement.inline().compile(engine))


def newest_time(db: Connection, project_id: str) -> float:
    return db.scalar(select(func.max(collected.c.time)).where(collected.c.project_id == project_id)) or 0.0


def oldest_time(db: Connection, project_id: str) -> float:
    return (
        db.scalar(select(func.min(collected.c.time)).where(collected.c.project_id == project_id)) or math.inf
    )


def evict(engine: Engine, project_id: str, keep_seconds: float) -> None:
    """Drop the oldest until the rest are within the age, the count and the bytes allowed."""
    mine = collected.c.project_id == project_id
    oldest = (
        select(collected.c.seq, collected.c.time, collected.c.size).where(mine).order_by(collected.c.time)
    )
    with engine.connect() as db:
        count, size = db.execute(select(func.count(), func.sum(collected.c.size)).where(mine)).one()
    cutoff = time.time() - keep_seconds
    while count:
        doomed = []
        with engine.begin() as db:
            for seq, arrived, length in db.execute(oldest.limit(EVICTED_AT_ONCE)).all():
                if (
                    arrived >= cutoff
                    and count <= limits.COLLECTED_DOCUMENTS
                    and size <= limits.COLLECTED_BYTES
                ):
                    break
                doomed.append(seq)
                count, size, newest = count - 1, size - length, arrived
            if doomed:  # the time spares a document that a job has brought again meanwhile
                db.execute(delete(collected).where(collected.c.seq.in_(doomed), collected.c.time <= newest))
        if len(doomed) < EVICTED_AT_ONCE:
            return


def running_stories(db: Connection, project_id: str, window: float, most: int = 500) -> list[Cluster]:
    """Fastest growing first."""
    now = time.time()
    recent = func.count().filter(collected.c.time >= now - 3600).label("recent")
    size = func.count().label("size")
    rows = db.execute(
        select(collected.c.label, func.max(collected.c.story), size, recent, func.min(collected.c.id))
        .where(collected.c.project_id == project_id, collected.c.time >= now - window)
        .group_by(collected.c.label)
        .order_by(recent.desc(), size.desc())
        .limit(most)
    )
    return [
        Cluster(int(story), name, [], count, [one], recent=grown) for story, name, count, grown, one in rows
    ]
