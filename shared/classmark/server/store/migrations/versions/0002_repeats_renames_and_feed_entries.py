"""Record repeated documents, reused ids, renames of categories, and what tells feed entries apart."""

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
        sa.Column("batch_id", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("documents", sa.Integer(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("renames_in_order", "renames", ["project_id", "seq"])
    _record_confirmations()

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
