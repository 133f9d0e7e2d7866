"""Run by Alembic, inside the transaction that `database.migrate` opened."""

from alembic import context

from classmark.server.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
