"""Collected documents: the copy of each job's documents that is stored with the answer that it got."""

import contextlib
import functools
import itertools
import operator
from collections.abc import Collection
from typing import Any

import msgspec
import xxhash
from sqlalchemy import ColumnElement, Connection, Engine, Table, bindparam, func, select
from sqlalchemy.exc import IntegrityError

from classmark import schemes
from classmark.server.store import driver
from classmark.server.store.database import upsert
from classmark.server.store.documents import eviction
from classmark.server.store.tables import collected, projects

_ROWS_A_STATEMENT = 32
_LARGE_BATCH = 200
_FEWEST_COPIED = 32
_KNOWN_HASHES = "SELECT id_hash FROM collected WHERE id_hash = ANY(%s::bigint[])"
_LOCK_PROJECT = (
    select(projects.c.id)
    .where(projects.c.id == bindparam("project"))
    .with_for_update(read=True, key_share=True)
)


class CollectedDocument(msgspec.Struct, gc=False):
    """A row of `collected`. The fields are in the order of the table's columns."""

    id_hash: int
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
    labels: str | None = None  # see `stored_labels`
    label_bits: int | None = None


_COLUMNS = [collected.c[name] for name in CollectedDocument.__struct_fields__]


def id_hash(project_id: str, document_id: str) -> int:
    """Hash a project and a document id to the 64-bit number that `collected` is indexed by.

    Ids arrive in random order, so every write touches much of their index, and an index of numbers is four
    times smaller than one of strings. The top byte depends only on the project, which keeps its rows
    together. The hash is stored, so it must never change.
    """
    return _project_prefix(project_id) | xxhash.xxh3_64_intdigest(f"{project_id} {document_id}".encode()) >> 8


@functools.lru_cache(maxsize=1024)
def _project_prefix(project_id: str) -> int:
    return (xxhash.xxh3_64_intdigest(project_id.encode()) % 256 - 128) << 56


@functools.lru_cache(maxsize=4096)
def stored_labels(best: str, *given: str) -> tuple[str | None, int]:
    """Return a row's `labels` and `label_bits`, from an answer's top-scoring label and its assigned labels.

    `labels` is a JSON list, or None if no label but `best` was assigned. `label_bits` is a Bloom filter of
    all these labels and their ancestors. It is small enough to be in the index, so a search for a label reads
    few rows that lack it.
    """
    labels = schemes.with_ancestors(map(schemes.fold, (best, *given)))
    packed = None if given in ((), (best,)) else msgspec.json.encode(given).decode()
    return packed, functools.reduce(operator.or_, map(bits_of, labels), 0)


def bits_of(folded_label: str) -> int:
    """Return a label's mask in `label_bits`, with up to 4 of 63 bits set. This is a stored format."""
    digest = xxhash.xxh3_64_intdigest(folded_label.encode())
    return sum({1 << (digest >> shift & 0xFFFF) % 63 for shift in (0, 16, 32, 48)})


def with_ids(table: Table, project_id: str, ids: Collection[str]) -> ColumnElement[bool]:
    """Build the condition for the rows of `documents` or `collected` that have these ids."""
    if table is not collected:
        return (table.c.project_id == project_id) & table.c.id.in_(ids)
    hashes = [id_hash(project_id, document_id) for document_id in ids]
    mine = table.c.project_id + "" == project_id  # an expression, or SQLite would walk the project's index
    return table.c.id_hash.in_(hashes) & mine & table.c.id.in_(ids)


def store_collected(engine: Engine, rows: list[CollectedDocument]) -> None:
    """Store collected documents of one project.

    This is safe to repeat: a newer row is never replaced by an older one.
    """
    if not rows:
        return
    project_id, first_statements = rows[0].project_id, []
    if engine.dialect.name == "postgresql":
        # A statement may touch a row only once, and locks taken in one order cannot deadlock.
        newest = {row.id: row for row in sorted(rows, key=operator.attrgetter("time"))}
        rows = [newest[name] for name in sorted(newest)]
        if len(rows) >= _FEWEST_COPIED and not (rows := _copy_new(engine, rows)):
            return
        first_statements = [driver.bind_parameters(engine, _LOCK_PROJECT, project=project_id)]
    elif len(rows) >= _LARGE_BATCH:
        # Evict in the same transaction, so that SQLite reuses the freed pages and writes them once.
        first_statements = eviction.eviction_statements(engine, project_id, len(rows))
    tuples = list(map(msgspec.structs.astuple, rows))
    whole = len(rows) - len(rows) % _ROWS_A_STATEMENT
    groups = [
        tuple(itertools.chain.from_iterable(tuples[at : at + _ROWS_A_STATEMENT]))
        for at in range(0, whole, _ROWS_A_STATEMENT)
    ]
    with contextlib.suppress(IntegrityError), driver.transaction(engine) as cursor:  # or the project is gone
        for statement in first_statements:
            cursor.execute(*statement)
        for count, values in ((_ROWS_A_STATEMENT, groups), (1, tuples[whole:])):
            if values:
                cursor.executemany(_statement(engine, count), values)


def _copy_new(engine: Engine, rows: list[CollectedDocument]) -> list[CollectedDocument]:
    """Store the rows with new ids by PostgreSQL's COPY, which is quicker than an upsert. Return the rest."""
    cursor: Any
    hashes = ",".join([str(row.id_hash) for row in rows])
    try:
        with driver.transaction(engine) as cursor:
            cursor.execute(*driver.bind_parameters(engine, _LOCK_PROJECT, project=rows[0].project_id))
            cursor.execute(_KNOWN_HASHES, [f"{{{hashes}}}"], prepare=False)
            known = {found for (found,) in cursor.fetchall()}
            names = ", ".join(column.name for column in _COLUMNS)
            with cursor.copy(f"COPY collected ({names}) FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([column.type.compile(engine.dialect).lower() for column in _COLUMNS])
                for row in rows:
                    if row.id_hash not in known:
                        copy.write_row(msgspec.structs.astuple(row))
    except IntegrityError:  # another worker has stored one of them meanwhile, or the project is gone
        return rows
    return [row for row in rows if row.id_hash in known]


@functools.cache
def _statement(engine: Engine, rows: int) -> str:
    """Compile the upsert of that many rows. It is bound by position, which saves a dict for each document."""
    new = upsert(engine, collected).values(
        [
            {name: bindparam(f"{name}_{row}") for name in CollectedDocument.__struct_fields__}
            for row in range(rows)
        ]
    )
    statement = new.on_conflict_do_update(
        index_elements=["id_hash"],
        set_={name: new.excluded[name] for name in CollectedDocument.__struct_fields__ if name != "id_hash"},
        where=new.excluded.time >= collected.c.time,
    )
    return str(statement.inline().compile(engine))


def newest_time(db: Connection, project_id: str) -> float:
    """Return when the project's newest collected document arrived, or 0."""
    return db.scalar(select(func.max(collected.c.time)).where(collected.c.project_id == project_id)) or 0.0
