"""Who is asking, and what they may reach."""

import functools
import hmac
from wsgiref.types import WSGIEnvironment

from flask import g, request

from classmark.errors import Forbidden, Unauthorized
from classmark.messages.operations import Key, Scope
from classmark.server.services import services
from classmark.server.store import keys

RANKS: dict[Scope, int] = {"consume": 0, "submit": 1, "teach": 2, "admin": 3}
MASTER = Key("master", "admin", None, "CLASSMARK_API_KEY")


def identify(environ: WSGIEnvironment) -> Key:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("missing_key", "Send the header `Authorization: Bearer KEY`.")
    if hmac.compare_digest(secret.encode("latin-1"), _master_secret()):
        return MASTER
    if (key := keys.find(services().database, secret)) is None:
        raise Unauthorized("unknown_key", "The key is not known; it may have been revoked.")
    return key


def authenticate() -> None:
    g.key = identify(request.environ)


def caller() -> Key:
    key: Key = g.key
    return key


def require(key: Key, scope: Scope, project: str | None) -> None:
    """None is for a request whose path names no project."""
    if RANKS[key.scope] < RANKS[scope]:
        raise Forbidden("outside_scope", f"This needs a key with the scope `{scope}`, not `{key.scope}`.")
    if project is not None:
        require_project(key, project)


def reaches(key: Key, project: str | None) -> bool:
    """None stands for the service as a whole."""
    return key.project in (None, project)


def require_project(key: Key, project: str | None) -> None:
    if not reaches(key, project):
        raise Forbidden("outside_scope", f"This key reaches only the project {key.project!r}.")


@functools.cache
def _master_secret() -> bytes:
    return services().environment.master_key().encode()
