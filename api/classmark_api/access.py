"""Who is asking, and what they may reach."""

import functools
import hmac

from flask import g, request

from classmark.errors import Forbidden, Unauthorized
from classmark.messages.operations import Key, Scope
from classmark.services import services
from classmark.store import keys

RANKS: dict[Scope, int] = {"consume": 0, "submit": 1, "teach": 2, "admin": 3}
MASTER = Key("master", "admin", None, "CLASSMARK_API_KEY")


def authenticate() -> None:
    scheme, _, secret = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("missing_key", "Send the header `Authorization: Bearer KEY`.")
    if hmac.compare_digest(secret.encode("latin-1"), _master_secret()):
        g.key = MASTER
        return
    g.key = keys.find(services().database, secret)
    if g.key is None:
        raise Unauthorized("unknown_key", "The key is not known; it may have been revoked.")


def caller() -> Key:
    key: Key = g.key
    return key


def require_scope(scope: Scope) -> None:
    if RANKS[caller().scope] < RANKS[scope]:
        raise Forbidden(
            "outside_scope", f"This needs a key with the scope `{scope}`, not `{caller().scope}`."
        )


def reaches(project: str | None) -> bool:
    """None stands for the service as a whole."""
    return caller().project in (None, project)


def require_project(project: str | None) -> None:
    if not reaches(project):
        raise Forbidden("outside_scope", f"This key reaches only the project {caller().project!r}.")


@functools.cache
def _master_secret() -> bytes:
    return services().environment.master_key().encode()
