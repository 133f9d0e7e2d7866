"""Connecting to the SQLite or PostgreSQL database, and migrating its schema."""

import contextlib
import fcntl
import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import Connection, Engine, Table, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry

from classmark.environment import Environment
from classmark.errors import Invalid

T = TypeVar("T")
OUTAGES = (
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.InternalError,  # such as a standby that is read-only
    sqlalchemy.exc.InterfaceError,
    sqlalchemy.exc.TimeoutError,
)
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_MIGRATION_LOCK = 0x636C6D6B
_POSTGRESQL_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "20000"}  # the URL may override them
# A frozen process must not hold a project's lock for ever.
_IDLE_TIMEOUT = "idle_in_transaction_session_timeout = '120s'"
_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,  # they hold document text, which must stay out of error messages and logs
    "pool_use_lifo": True,
    "pool_timeout": 20,
}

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
    """Return an engine for CLASSMARK_DATABASE_URL, or for the SQLite file in the home."""
    try:
        url = sqlalchemy.make_url(environment.database_url or "sqlite://")
    except sqlalchemy.exc.ArgumentError:
        raise Invalid("invalid_environment", "CLASSMARK_DATABASE_URL is not a database URL.") from None
    if url.get_backend_name() == "sqlite":
        return _sqlite_engine(url.set(database=url.database or str(environment.folder() / "classmark.db")))
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgresql_engine(url)
    raise Invalid("invalid_environment", "CLASSMARK_DATABASE_URL should start with postgresql://.")


def _sqlite_engine(url: sqlalchemy.URL) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Invalid(
            "invalid_environment",
            f"This Python has SQLite {sqlite3.sqlite_version}, and {'.'.join(map(str, OLDEST_SQLITE))} or "
            "newer is needed. Use a newer Python or system, or set CLASSMARK_DATABASE_URL to a PostgreSQL.",
        )
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": 20}, max_overflow=-1, **_ENGINE_OPTIONS)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _postgresql_engine(url: sqlalchemy.URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
    engine = sqlalchemy.create_engine(url, paramstyle="format", pool_pre_ping=True, **_ENGINE_OPTIONS)
    event.listen(engine, "connect", _configure_postgresql)
    event.listen(engine, "checkout", _configure_pooled_transaction)
    return engine


def _configure_postgresql(connection: Any, entry: ConnectionPoolEntry) -> None:
    """Set up a new connection's session, unless it leads to a pooler such as PgBouncer.

    A pooler may give each transaction another session, so neither a setting nor a prepared statement
    would last. It shows itself by announcing a process id that is not the server's.
    """
    [server_pid] = connection.execute("SELECT pg_backend_pid()").fetchone()
    entry.info["pooled"] = server_pid != connection.info.backend_pid
    if entry.info["pooled"]:
        connection.prepare_threshold = None
    else:
        connection.execute(f"SET {_IDLE_TIMEOUT}")
    connection.commit()


def _configure_pooled_transaction(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
    if entry.info["pooled"]:
        connection.execute(f"SET LOCAL {_IDLE_TIMEOUT}")


@contextlib.contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """Open a transaction for reading, in which every query sees the database as the first one did."""
    with engine.begin() as db:
        on_sqlite = db.dialect.name == "sqlite"  # whose driver begins no transaction for a query
        db.exec_driver_sql("BEGIN" if on_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield db


def migrate(environment: Environment, revision: str = "head") -> None:
    """Bring the schema up to a revision. Any number of processes may call this at once."""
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
                _check_search_path(db)
            config.attributes["connection"] = db
            try:
                alembic.command.upgrade(config, revision)
            except alembic.util.CommandError as error:
                raise Invalid("newer_storage", f"A newer classmark wrote this database ({error}).") from None
    engine.dispose()


def _check_search_path(db: Connection) -> None:
    """Refuse to start afresh in a schema of the user's choice while release 0.1.0's data is in another.

    That release ignored a `search_path` in the URL or in PGOPTIONS, and wrote to the default schema.
    """
    source = db.scalar(sqlalchemy.text("SELECT source FROM pg_settings WHERE name = 'search_path'"))
    inspector = sqlalchemy.inspect(db)
    if source != "client" or inspector.has_table("alembic_version"):
        return
    for schema in inspector.get_schema_names():
        if not {"alembic_version", "projects"} <= set(inspector.get_table_names(schema)):
            continue
        if schema in ("public", db.scalar(sqlalchemy.func.current_user())):
            versions = sqlalchemy.table("alembic_version", sqlalchemy.column("version_num"), schema=schema)
            if db.scalar(sqlalchemy.select(versions)) == "0001":
                raise Invalid(
                    "invalid_environment",
                    f"An earlier classmark ignored your search_path, and its data is in the schema {schema}. "
                    "Take search_path out of CLASSMARK_DATABASE_URL or PGOPTIONS, or move the tables.",
                )


def upsert(db: Connection | Engine, table: Table) -> sqlite.Insert | postgresql.Insert:
    """Start an INSERT that takes ON CONFLICT, which both databases spell alike."""
    return (sqlite if db.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def in_clause_slices(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Split items into lists that fit one IN clause: SQLite binds 32,766 values, PostgreSQL 65,535."""
    remaining = iter(items)
    while part := list(itertools.islice(remaining, size)):
        yield part
