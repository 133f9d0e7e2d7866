"""Authenticates API keys, and checks their scope and project."""

import functools
import hmac
from wsgiref.types import WSGIEnvironment

from flask import g, request

from classmark.errors import Forbidden, Unauthorized
from classmark.messages.operations import Key, Scope
from classmark.server.services import services
from classmark.server.store import keys

SCOPE_RANKS: dict[Scope, int] = {"consume": 0, "submit": 1, "teach": 2, "admin": 3}
MASTER_KEY = Key("master", "admin", None, "CLASSMARK_API_KEY")


def identify(environ: WSGIEnvironment) -> Key:
    """Return the key that a request's bearer token stands for. Raise Unauthorized if there is none."""
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("missing_key", "Send the header `Authorization: Bearer KEY`.")
    if hmac.compare_digest(secret.encode("latin-1"), _master_secret()):
        return MASTER_KEY
    if (key := keys.find(services().database, secret)) is None:
        raise Unauthorized("unknown_key", "The key is not known; it may have been revoked.")
    return key


def authenticate() -> None:
    """Identify the current request's key, and keep it for `caller`."""
    g.key = identify(request.environ)


def caller() -> Key:
    """Return the current request's key."""
    key: Key = g.key
    return key


def require(key: Key, scope: Scope, project: str | None) -> None:
    """Raise Forbidden unless the key has this scope or a higher one, and may use `project` if given."""
    if SCOPE_RANKS[key.scope] < SCOPE_RANKS[scope]:
        raise Forbidden("outside_scope", f"This needs a key with the scope `{scope}`, not `{key.scope}`.")
    if project is not None:
        require_project(key, project)


def reaches(key: Key, project: str | None) -> bool:
    """Return whether the key may use the project. With None, return whether it may use all projects."""
    return key.project in (None, project)


def require_project(key: Key, project: str | None) -> None:
    """Raise Forbidden unless the key may use the project. With None, it must be a key for all projects."""
    if not reaches(key, project):
        raise Forbidden("outside_scope", f"This key reaches only the project {key.project!r}.")


@functools.cache
def _master_secret() -> bytes:
    return services().environment.master_key().encode()
