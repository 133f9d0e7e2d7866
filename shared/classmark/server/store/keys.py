"""Access keys. Only hashes are stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets

from sqlalchemy import Connection, Engine, bindparam, delete, false, func, insert, select

from classmark.errors import Invalid, NotFound
from classmark.messages.operations import Key, KeyRequest, NewKey
from classmark.server.store import projects
from classmark.server.store.driver import first_row
from classmark.server.store.tables import keys
from classmark.server.store.tables import projects as project_table

_CONSUMERS_LOCK = 0x6B657973
_ALL = select(keys.c.id, keys.c.scope, project_table.c.name, keys.c.name).outerjoin_from(keys, project_table)
_BY_HASH = _ALL.where(keys.c.hash == bindparam("hash"))


def digest(secret: str) -> str:
    """Hash a key's secret with SHA-256, which is also how Redis stores its users' passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(db: Connection, wanted: KeyRequest) -> NewKey:
    """Create a key, and return it with its secret, which is never shown again."""
    if wanted.scope == "consume" and wanted.project is None:
        raise Invalid("invalid_request", "A `consume` key needs a `project`.")
    project_id = projects.find(db, wanted.project).id if wanted.project else None
    key = NewKey(
        f"classmark-{secrets.token_hex(6)}",
        wanted.scope,
        wanted.project,
        wanted.name,
        "cm_" + secrets.token_urlsafe(32),
    )
    db.execute(
        insert(keys).values(
            id=key.id, project_id=project_id, hash=digest(key.secret), scope=key.scope, name=key.name
        )
    )
    return key


def find(engine: Engine, secret: str) -> Key | None:
    """Return the key that has this secret, if any."""
    row = first_row(engine, _BY_HASH, hash=digest(secret))
    return Key(*row) if row else None


def list_keys(db: Connection) -> list[Key]:
    """List all keys, without their secrets."""
    return [Key(*row) for row in db.execute(_ALL.order_by(project_table.c.name, keys.c.id))]


def consumers(db: Connection) -> dict[str, tuple[str, str]]:
    """Map the id of each `consume` key, which is a Redis user, to its project's name and password hash.

    It takes a lock until the transaction ends, so that two callers cannot update Redis's users out of order.
    """
    takes_write_lock = delete(keys).where(false())
    on_sqlite = db.dialect.name == "sqlite"
    db.execute(takes_write_lock if on_sqlite else select(func.pg_advisory_xact_lock(_CONSUMERS_LOCK)))
    query = select(keys.c.id, project_table.c.name, keys.c.hash).join_from(keys, project_table)
    return {
        user: (project, hashed)
        for user, project, hashed in db.execute(query.where(keys.c.scope == "consume"))
    }


def revoke(db: Connection, key_id: str, within: str | None) -> None:
    """Delete a key. If `within` names a project, only a key of that project may be deleted."""
    if not any(key.id == key_id and within in (None, key.project) for key in list_keys(db)):
        raise NotFound("unknown_key", f"There is no key {key_id!r}.")
    db.execute(delete(keys).where(keys.c.id == key_id))
