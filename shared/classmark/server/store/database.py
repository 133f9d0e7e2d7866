"""Opening and migrating the database."""

import contextlib
import fcntl
import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import Connection, Engine, Table, event
from sqlalchemy.dialects import postgresql, sqlite

from classmark.environment import Environment
from classmark.errors import Invalid

T = TypeVar("T")
OUTAGES = (
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.InternalError,  # such as a standby that is read-only
    sqlalchemy.exc.InterfaceError,
    sqlalchemy.exc.TimeoutError,
)
_MIGRATION_LOCK = 0x636C6D6B

_PRAGMAS = (
    "page_size = 32768",  # collecting an article takes far fewer writes than with 4 KiB
    "journal_mode = WAL",
    "synchronous = FULL",  # NORMAL can lose an acknowledged label in a power cut
    "cache_size = -24000",  # KiB; a batch of documents and its index pages fit, so none is written twice
    "foreign_keys = ON",
    "secure_delete = FAST",
    "journal_size_limit = 67108864",
    "wal_autocheckpoint = 1000",
)

# Without an adapter, the driver raises and drops an exception for each such value that it binds.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda _: None)


def connect(environment: Environment) -> Engine:
    try:
        url = sqlalchemy.make_url(environment.database_url or "sqlite://")
    except sqlalchemy.exc.ArgumentError:
        raise Invalid("invalid_environment", "CLASSMARK_DATABASE_URL is not a database URL.") from None
    # Statements hold document text, which must stay out of error messages and so out of logs.
    shared: dict[str, Any] = {"hide_parameters": True, "pool_use_lifo": True, "pool_timeout": 20}
    if url.get_backend_name() == "sqlite":
        url = url.set(database=url.database or str(environment.folder() / "classmark.db"))
        engine = sqlalchemy.create_engine(url, connect_args={"timeout": 20}, max_overflow=-1, **shared)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    return sqlalchemy.create_engine(
        url.set(drivername="postgresql+psycopg"),
        paramstyle="format",
        pool_pre_ping=True,
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 20_000,
            # A frozen process must not hold a project's lock for ever.
            "options": "-c idle_in_transaction_session_timeout=120s",
        },
        **shared,
    )


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@contextlib.contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """For reading only: every query sees the database as the first one did."""
    with engine.begin() as db:
        on_sqlite = db.dialect.name == "sqlite"  # whose driver begins no transaction for a query
        db.exec_driver_sql("BEGIN" if on_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield db


def migrate(environment: Environment) -> None:
    """Bring the schema up to date. Any number of processes may call this at once."""
    import alembic.command
    import alembic.config
    import alembic.util

    config = alembic.config.Config()
    config.set_main_option("script_location", "classmark.server.store:migrations")
    engine = connect(environment)
    with (environment.folder() / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with engine.begin() as db:
            if db.dialect.name == "sqlite":
                db.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins no transaction for DDL
            else:
                db.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = db
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError as error:
                raise Invalid("newer_storage", f"A newer classmark wrote this database ({error}).") from None
    engine.dispose()


def upsert(db: Connection | Engine, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes ON CONFLICT, which both databases spell alike."""
    return (sqlite if db.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def slices(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Few enough at a time for one IN clause: SQLite binds 32,766 values, PostgreSQL 65,535."""
    remaining = iter(items)
    while part := list(itertools.islice(remaining, size)):
        yield part
