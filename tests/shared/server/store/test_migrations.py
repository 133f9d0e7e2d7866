"""The migrations, on SQLite and on PostgreSQL."""

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from classmark.environment import Environment
from classmark.server.store import database as databases
from classmark.server.store import tables
from classmark.server.store.documents import category_listing, removal, renaming

SETTINGS = '{"categories": {"KEPT": "Stays", "Sports > Golf": "Clubs"}}'


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, tmp_path):
    """Revision 0001's rows for a batch of two documents, one of them confirmed, and then a rename."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    environment = Environment(home=tmp_path, database_url=url)
    databases.migrate(environment, "0001")
    engine, old = databases.connect(environment), sqlalchemy.MetaData()
    old.reflect(engine)
    project = {"id": "p", "name": "p", "settings": SETTINGS, "cluster_names": "{}", "webhook_secret": ""}
    project |= {"held": False, "revision": 0, "last_version": 0, "free_cluster_id": 1, "drift": {}}
    row = {"id_hash": 0, "labelled": True, "gave_labels": True, "origin": "first", "hash": "h", "time": 1}
    rows = {
        "categories": [{"folded": label, "label": label} for label in ("kept", "new")],
        "batches": [{"id": name, "time": 1, "suspect": False} for name in ("first", "rename")],
        "documents": [
            row | {"id": name, "batch_id": batch, "labels": labels, "current": current, "checked": checked}
            for name, batch, labels, current, checked in [
                ("confirmed", "first", '["kept"]', True, True),
                ("renamed", "first", '["old"]', False, False),
                ("renamed", "rename", '["new"]', True, False),
            ]
        ],
    }
    with engine.begin() as db:
        db.execute(old.tables["projects"].insert(), project)
        for table, values in rows.items():
            db.execute(old.tables[table].insert().values(project_id="p"), values)
    databases.migrate(environment)
    with engine.begin() as db:
        yield db
    engine.dispose()


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    with database.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_a_label_confirmed_before_the_upgrade_outlives_its_batch(upgraded):
    assert category_listing.sizes(upgraded, "p") == {"kept": 1, "new": 1}
    assert removal.take_out(upgraded, "p", "first") == 1
    assert category_listing.sizes(upgraded, "p") == {"kept": 1}


def test_a_rename_from_before_the_upgrade_can_be_undone(upgraded):
    renaming.rename(upgraded, "p", {"kept": "later"})
    assert removal.take_out(upgraded, "p", "rename") == 1
    assert category_listing.sizes(upgraded, "p") == {"later": 1, "old": 1}


def test_labels_and_descriptions_from_before_the_upgrade_become_categories(upgraded):
    listed = [(c.label, c.documents, c.description) for c in category_listing.in_use(upgraded, "p")]
    assert listed == [("new", 1, ""), ("kept", 1, "Stays"), ("Sports", 0, ""), ("Sports > Golf", 0, "Clubs")]
