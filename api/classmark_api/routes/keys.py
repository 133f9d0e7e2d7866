"""The routes that make, list and revoke access keys."""

import msgspec

from classmark.messages.base import Deleted
from classmark.messages.operations import Key, KeyRequest, Keys, NewKey
from classmark.server.ledger import consumers
from classmark.server.services import services
from classmark.server.store import keys
from classmark_api import access
from classmark_api.routing import route


@route("GET", "/v1/key", "submit")
def get_own_key() -> Key:
    """Show the scope and the project of the key in use."""
    return access.caller()


@route("POST", "/v1/keys", "admin", (201,))
def create_key(body: KeyRequest) -> NewKey:
    """Make a key. Its secret is shown once, and stored only as a hash."""
    access.require_project(access.caller(), body.project)
    with services().database.begin() as db:
        key = keys.create(db, body)
        consumers.synchronize(services().ledger, keys.consumers(db))  # if Redis refuses, no key is made
    if body.scope == "consume":
        return msgspec.structs.replace(key, redis_port=services().environment.redis_port)
    return key


@route("GET", "/v1/keys", "admin")
def list_keys() -> Keys:
    """List keys."""
    with services().database.connect() as db:
        return Keys([key for key in keys.list_keys(db) if access.reaches(access.caller(), key.project)])


@route("DELETE", "/v1/keys/<token:key_id>", "admin")
def revoke_key(key_id: str) -> Deleted:
    """Revoke a key, at once."""
    with services().database.begin() as db:
        keys.revoke(db, key_id, access.caller().project)
        consumers.synchronize(services().ledger, keys.consumers(db))
    return Deleted(1)
