"""The statements that every job runs. Straight on the driver they take a third of the time."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Engine
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import PoolProxiedConnection


@contextlib.contextmanager
def transaction(engine: Engine) -> Iterator[DBAPICursor]:
    """Its errors are SQLAlchemy's, like those of any other."""
    base, own = engine.dialect.loaded_dbapi.Error, engine.dialect.name == "sqlite"
    try:
        connection = _own(engine, os.getpid(), threading.get_ident()) if own else engine.raw_connection()
        try:
            yield connection.cursor()
            connection.commit()  # also after a query: on a rollback, psycopg forgets its prepared statements
        except BaseException:
            try:
                connection.rollback()
            except base:  # the connection is lost, and the first error says why
                _own.cache_clear()
                connection.invalidate()
            raise
        finally:
            if not own:
                connection.close()
    except base as error:
        raise DBAPIError.instance(None, None, error, base) from None


def bound(engine: Engine, statement: ClauseElement, **values: object) -> tuple[str, list[Any]]:
    """The arguments of a cursor's `execute`."""
    sql, names, constants = _compiled(engine, statement)
    given = constants | values
    return sql, [given[name] for name in names]


def first_row(engine: Engine, query: ClauseElement, **values: object) -> Sequence[Any] | None:
    with transaction(engine) as cursor:
        cursor.execute(*bound(engine, query, **values))
        rows = cursor.fetchall()
    return rows[0] if rows else None


@functools.lru_cache(maxsize=256)
def _own(engine: Engine, _process: int, _thread: int) -> PoolProxiedConnection:
    """SQLite has connections to spare, and borrowing one from the pool costs more than a query."""
    return engine.raw_connection()


@functools.cache
def _compiled(engine: Engine, statement: ClauseElement) -> tuple[str, list[str], dict[str, Any]]:
    compiled: Any = statement.compile(engine)
    return str(compiled), compiled.positiontup or [], dict(compiled.params)
