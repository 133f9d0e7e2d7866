"""Running SQLAlchemy statements straight on the database driver.

It is for the few statements that every job runs, which take a third of the time this way.
"""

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
def transaction(engine: Engine, *, one_query: bool = False) -> Iterator[DBAPICursor]:
    """Yield a driver's cursor, and commit at the end. The driver's errors are raised as SQLAlchemy's.

    For `one_query`, PostgreSQL is spared the round trips that begin and commit a transaction.
    """
    driver_error, on_sqlite = engine.dialect.loaded_dbapi.Error, engine.dialect.name == "sqlite"
    try:
        connection = (
            _thread_connection(engine, os.getpid(), threading.get_ident())
            if on_sqlite
            else engine.raw_connection()
        )
        session: Any = connection.driver_connection
        # Behind a pooler, a transaction has already begun.
        autocommit = one_query and not on_sqlite and not connection.info["pooled"]
        try:
            if autocommit:
                session.autocommit = True
            yield connection.cursor()
            connection.commit()  # also after a query: on a rollback, psycopg forgets its prepared statements
        except BaseException:
            try:
                connection.rollback()
            except driver_error:  # the connection is lost, and the first error says why
                _thread_connection.cache_clear()
                connection.invalidate()
            raise
        finally:
            if autocommit and not session.closed:
                session.autocommit = False
            if not on_sqlite:
                connection.close()
    except driver_error as error:
        raise DBAPIError.instance(None, None, error, driver_error) from None


def bind_parameters(engine: Engine, statement: ClauseElement, **values: object) -> tuple[str, list[Any]]:
    """Return a statement's SQL and parameters, as the arguments of a cursor's `execute`."""
    sql, names, constants = _compile(engine, statement)
    given = constants | values
    return sql, [given[name] for name in names]


def first_row(engine: Engine, query: ClauseElement, **values: object) -> Sequence[Any] | None:
    """Run a query in a transaction of its own, and return its first row, if any."""
    with transaction(engine, one_query=True) as cursor:
        cursor.execute(*bind_parameters(engine, query, **values))
        rows = cursor.fetchall()
    return rows[0] if rows else None


@functools.lru_cache(maxsize=256)
def _thread_connection(engine: Engine, _process: int, _thread: int) -> PoolProxiedConnection:
    """Return this thread's own SQLite connection. Borrowing one from the pool costs more than a query."""
    return engine.raw_connection()


@functools.cache
def _compile(engine: Engine, statement: ClauseElement) -> tuple[str, list[str], dict[str, Any]]:
    """Return a statement's SQL, its parameters' names in order, and the values that it fixes itself."""
    compiled: Any = statement.compile(engine)
    return str(compiled), compiled.positiontup or [], dict(compiled.params)
