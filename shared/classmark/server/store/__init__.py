"""The database: one module for each kind of thing in it, the same code for SQLite and PostgreSQL."""
