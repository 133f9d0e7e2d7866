import subprocess
import sys

import pytest
import sqlalchemy

from classmark.environment import Environment
from classmark.server.store import database, tables

# Each process loads its libraries and then waits, so that all reach the database together.
MIGRATE = """
import alembic.command, psycopg, sys
from classmark.environment import Environment
from classmark.server.store import database
print(flush=True), input()
database.migrate(Environment(home=sys.argv[1], database_url=sys.argv[2] or None))
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_processes_that_start_at_once_migrate_once(kind, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else ""
    homes = [tmp_path / str(n) if url else tmp_path for n in range(4)]  # only SQLite needs one home
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", MIGRATE, home, url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for home in homes
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate(timeout=60)
    assert [process.returncode for process in processes] == [0] * 4

    engine = database.connect(Environment(home=tmp_path, database_url=url or None))
    with engine.connect() as db:
        assert set(sqlalchemy.inspect(db).get_table_names()) == {*tables.metadata.tables, "alembic_version"}
        assert db.exec_driver_sql("SELECT count(*) FROM alembic_version").scalar() == 1
    engine.dispose()
