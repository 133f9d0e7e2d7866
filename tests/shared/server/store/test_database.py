"""Connecting: directly, through PgBouncer, with the user's own options, and to an old SQLite."""

import sqlite3

import pytest
import sqlalchemy

from classmark.environment import Environment
from classmark.errors import Invalid
from classmark.server.store import database, driver, tables
from tests.servers import PgBouncer

IDLE_TIMEOUT = sqlalchemy.select(sqlalchemy.text("current_setting('idle_in_transaction_session_timeout')"))
IN_OWN_SCHEMA = "?options=-c%20search_path%3Dsorting"


@pytest.fixture
def open_database(tmp_path):
    engines = []

    def connect(url, migrate=True):
        environment = Environment(home=tmp_path, database_url=url)
        if migrate:
            database.migrate(environment)
        engines.append(database.connect(environment))
        return engines[-1]

    yield connect
    for engine in engines:
        engine.dispose()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_pgbouncer_is_served_and_idle_transactions_still_time_out(postgres, open_database, mode):
    with PgBouncer(postgres, mode) as pooler:
        engine = open_database(pooler.new_database())
        count = sqlalchemy.select(sqlalchemy.func.count()).select_from(tables.projects)
        with engine.connect() as first, engine.connect() as second:  # the pooler now has two sessions
            assert first.scalar(count) == second.scalar(count) == 0
        for _ in range(12):  # psycopg would prepare a statement at its sixth use
            assert driver.first_row(engine, count) == (0,)
            assert driver.first_row(engine, IDLE_TIMEOUT) == ("2min",)
            with database.snapshot(engine) as db:
                assert db.scalar(IDLE_TIMEOUT) == "2min"


def test_a_direct_connection_times_out_when_idle_and_prepares_statements(postgres, open_database):
    engine = open_database(postgres.new_database(), migrate=False)
    assert {driver.first_row(engine, IDLE_TIMEOUT) for _ in range(12)} == {("2min",)}
    with engine.connect() as db:
        assert db.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()


def test_the_users_search_path_decides_where_the_tables_go(postgres, open_database):
    url = postgres.new_database()
    with open_database(url, migrate=False).begin() as db:
        db.exec_driver_sql("CREATE SCHEMA sorting")
    inspector = sqlalchemy.inspect(open_database(url + IN_OWN_SCHEMA))
    assert "projects" in inspector.get_table_names("sorting")
    assert inspector.get_table_names("public") == []


def test_data_that_was_stored_while_the_search_path_was_ignored_is_not_left_behind(postgres, open_database):
    url = postgres.new_database()
    with open_database(url).begin() as db:
        db.exec_driver_sql("CREATE SCHEMA sorting; UPDATE alembic_version SET version_num = '0001'")
    with pytest.raises(Invalid, match="its data is in the schema public"):
        open_database(url + IN_OWN_SCHEMA)


def test_an_old_sqlite_is_named(open_database, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Invalid, match=r"3\.35 or newer"):
        open_database(None)


def test_another_kind_of_database_is_refused(open_database):
    with pytest.raises(Invalid, match="postgresql://"):
        open_database("mysql://127.0.0.1/classmark", migrate=False)
