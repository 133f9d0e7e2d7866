"""Add schemes and renames, repeats, the LLM labeller, search, stories, reviewers and feed fingerprints."""

import json
import secrets
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("documents", sa.Column("repeat", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("documents", sa.Column("reused", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("documents", sa.Column("last_rename", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "renames",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("project_id", sa.Text(), sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
        sa.Column("batch_id", sa.Text()),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("documents", sa.Integer(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("renames_in_order", "renames", ["project_id", "seq"])
    _record_confirmations()
    _store_categories()
    _add_llm_labelling()
    _index_answers()
    if op.get_bind().dialect.name == "postgresql":
        # Compressing texts and moving them out of their rows took a third of the time of collecting.
        op.execute("ALTER TABLE collected SET (toast_tuple_target = 8160), ALTER text SET STORAGE EXTERNAL")
    _store_stories()
    op.add_column("versions", sa.Column("scheme", sa.JSON()))
    op.add_column("versions", sa.Column("taken_out", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("analyses", sa.Column("read", sa.LargeBinary()))
    op.add_column("batches", sa.Column("kind", sa.Text()))
    op.add_column("batches", sa.Column("file", sa.Text()))
    op.add_column("reviews", sa.Column("reserved", sa.JSON()))

    op.add_column("feed_entries", sa.Column("fingerprint", sa.Text()))
    op.add_column("feed_entries", sa.Column("document_id", sa.Text()))
    op.create_index("entries_by_document", "feed_entries", ["project_id", "document_id"])
    # The next poll then reads each feed whole, and fingerprints the entries that are already known.
    op.execute("UPDATE feeds SET validators = '{}'")


def _record_confirmations() -> None:
    """Put each project's confirmed labels in a batch, so that they outlive the batch that first gave them.

    Confirmations are the only repeats of which revision 0001 kept a trace.
    """
    op.execute(
        """
        INSERT INTO batches (id, project_id, time, suspect)
        SELECT project_id || '0002', project_id, max(time), false FROM batches
        WHERE project_id IN (SELECT project_id FROM documents WHERE "current" AND checked)
        GROUP BY project_id
        """
    )
    op.execute(
        """
        INSERT INTO documents (project_id, id, id_hash, "current", repeat, labelled, batch_id, gave_labels,
                               origin, checked, hash, time, labels, confirms, judged, date, metadata)
        SELECT project_id, id, id_hash, false, true, labelled, project_id || '0002', true,
               project_id || '0002', true, hash, time, labels, confirms, judged, date, metadata
        FROM documents WHERE "current" AND checked ORDER BY seq
        """
    )


def _store_categories() -> None:
    """Replace the table of spellings by one of categories, with their parents and descriptions."""
    db = op.get_bind()
    rows: dict[tuple[str, str], dict[str, Any]] = {}

    def row_of(project_id: str, label: str) -> dict[str, Any]:
        label = " ".join(label.split())
        if parent := label.rpartition(" > ")[0]:
            row_of(project_id, parent)
        new = {"project_id": project_id, "label": label, "description": "", "in_setting": False}
        return rows.setdefault((project_id, unicodedata.normalize("NFC", label.casefold())), new)

    # In this order a label that documents use gives the spelling, before a child or a description does.
    spelled = sa.text("SELECT project_id, label FROM categories ORDER BY length(label), label")
    for project_id, label in db.execute(spelled).all():
        row_of(project_id, label)
    for project_id, settings in db.execute(sa.text("SELECT id, settings FROM projects")).all():
        for label, description in (json.loads(settings).get("categories") or {}).items():
            row_of(project_id, label).update(description=description, in_setting=True)

    op.drop_table("categories")
    table = op.create_table(
        "categories",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("project_id", sa.Text(), sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("last_rename", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("aliases", sa.Text(), nullable=False),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.Column("in_setting", sa.Boolean(), nullable=False),
        sa.Column("merged_by", sa.Text()),
    )
    op.create_index("categories_by_project", "categories", ["project_id"])
    op.bulk_insert(
        table, [row | {"last_rename": 0, "aliases": "[]", "declared": False} for row in rows.values()]
    )

    op.add_column(
        "projects", sa.Column("scheme_closed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("projects", sa.Column("scheme_token", sa.Text(), nullable=False, server_default=""))
    op.add_column("projects", sa.Column("rename_revision", sa.Integer(), nullable=False, server_default="0"))
    db.execute(sa.text("UPDATE projects SET scheme_token = :token"), {"token": secrets.token_hex(8)})


def _index_answers() -> None:
    """Store what searches filter by, in the indexes that keep documents in order."""
    op.drop_index("collected_in_order", "collected")
    op.add_column("collected", sa.Column("labels", sa.Text()))
    op.add_column("collected", sa.Column("label_bits", sa.BigInteger()))
    filtered = ["date", "sure", "label_bits"]
    op.create_index("collected_in_order", "collected", ["project_id", "time", "seq", "size", *filtered])
    op.drop_index("documents_in_order", "documents")
    op.create_index("documents_in_order", "documents", ["project_id", "current", "seq", "date", "time"])


def _add_llm_labelling() -> None:
    """Record who gave each batch's labels, and add the tables of the LLM labeller."""

    def project_key() -> sa.Column[str]:
        owner = sa.ForeignKey("projects.id", ondelete="CASCADE")
        return sa.Column("project_id", sa.Text(), owner, primary_key=True)

    op.add_column("batches", sa.Column("labelled_by", sa.Text()))
    op.create_table(
        "llm_endpoints",
        project_key(),
        sa.Column("key", sa.Text()),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("training", sa.Text()),
        sa.Column("waits_until", sa.Double(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("gave_up", sa.Double()),
        sa.Column("exhausted", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "llm_questions",
        project_key(),
        sa.Column("hash", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("document_id", sa.Text()),
        sa.Column("labels", sa.JSON()),
    )


def _store_stories() -> None:
    """Give stories a table, filled from collected documents, whose `story` then holds an id, not a name."""
    op.create_table(
        "stories",
        sa.Column(
            "project_id", sa.Text(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("named_by", sa.Text(), nullable=False),
        sa.Column("given_name", sa.Text()),
        sa.Column("terms", sa.JSON()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("first", sa.Double(), nullable=False),
        sa.Column("last", sa.Double(), nullable=False),
        sa.Column("updated", sa.Double(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("alerted", sa.Boolean(), nullable=False),
        sa.Column("merged_into", sa.BigInteger()),
        sa.Column("merge_pending", sa.Boolean()),
    )
    op.execute(
        """
        INSERT INTO stories (project_id, id, name, named_by, size, "first", "last", updated, job, alerted)
        SELECT project_id, CAST(label AS BIGINT), max(story), '', count(*),
               min(CASE WHEN date < time THEN date ELSE time END),
               max(CASE WHEN date < time THEN date ELSE time END), max(time), '', false
        FROM collected WHERE story IS NOT NULL GROUP BY project_id, label
        """
    )
    op.execute("UPDATE collected SET story = label WHERE story IS NOT NULL")
    op.execute(
        """
        UPDATE projects SET free_cluster_id = (SELECT max(id) + 1 FROM stories WHERE project_id = projects.id)
        WHERE id IN (SELECT project_id FROM stories)
        """
    )
    op.create_index("stories_by_arrival", "stories", ["project_id", "merged_into", "updated"])
    for name, table, column in (
        ("pending_story_merges", "stories", "merge_pending"),
        ("collected_by_story", "collected", "story"),
    ):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(name, table, ["project_id", column], sqlite_where=is_set, postgresql_where=is_set)
