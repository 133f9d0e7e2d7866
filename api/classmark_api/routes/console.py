"""Serves the web console's files and figures, and the one-time tickets of its sign-in links.

These views have no docstrings, which keeps them out of the OpenAPI document.
"""

import hashlib
import importlib.resources
import secrets
from pathlib import Path
from typing import Annotated

from flask import Response, request, send_from_directory

from classmark.errors import Conflict, Gone
from classmark.figures import drawing
from classmark.figures.elements import Element
from classmark.messages.analyses import Analysis
from classmark.messages.base import Reply, Request, matching
from classmark.server.ledger.connection import key
from classmark.server.services import services
from classmark.server.store.training import analyses
from classmark_api.routing import project_transaction, route

FILES = Path(__file__).parent.parent / "console"
TICKET_SECONDS = 3600
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Ticket(Request, frozen=True):
    """The one-time token in a sign-in link."""

    ticket: Annotated[str, matching("[0-9a-f]{32}", "the ticket of a sign-in link")]


class SignIn(Request, frozen=True):
    """The API key that a ticket is exchanged for."""

    secret: str


class Figures(Reply, frozen=True):
    """An analysis's figures, as elements for the console to build."""

    sections: list[Element]


class Page(Reply, frozen=True):
    """An analysis as a standalone HTML page."""

    html: str


@route("GET", "/", None)
def get_console() -> Response:
    return get_console_file("index.html")


@route("GET", "/console/<path:file>", None)
def get_console_file(file: str) -> Response:
    response = send_from_directory(drawing.STYLES if file == "plots.css" else FILES, file)
    response.headers.update(SECURITY_HEADERS)
    return response


@route("GET", "/console/general.csv", None)
def get_ready_made_categories() -> Response:
    # The file is in the CLI's package, because the CLI needs it before any service is running.
    return send_from_directory(str(importlib.resources.files("classmark_cli") / "sample"), "general.csv")


@route("GET", "/v1/projects/<name>/analyses/<token:analysis_id>/figures", "teach")
def get_figures(name: str, analysis_id: str) -> Figures:
    return Figures(drawing.sections(_finished_analysis(name, analysis_id)))


@route("GET", "/v1/projects/<name>/analyses/<token:analysis_id>/page", "teach")
def get_page(name: str, analysis_id: str) -> Page:
    return Page(drawing.page(_finished_analysis(name, analysis_id)))


# A browser's history keeps even a link that is replaced at once, so a link must not hold the key itself.
@route("POST", "/v1/tickets", "submit", (201,))
def create_ticket() -> Ticket:
    ticket, secret = secrets.token_hex(16), request.headers["Authorization"].partition(" ")[2].strip()
    services().ledger.redis.set(
        _redis_key(ticket), _mask(secret.encode("latin-1"), ticket), ex=TICKET_SECONDS
    )
    return Ticket(ticket)


@route("POST", "/console/sign-in", None)
def redeem_ticket(body: Ticket) -> SignIn:
    masked = services().ledger.redis.getdel(_redis_key(body.ticket))
    if masked is None:
        raise Gone(
            "ticket_used", "This link has been used or has expired. `classmark console` prints a new one."
        )
    return SignIn(_mask(masked, body.ticket).decode("latin-1"))


def _finished_analysis(name: str, analysis_id: str) -> Analysis:
    with project_transaction(name) as (db, project):
        analysis = analyses.find(db, project, analysis_id)
    if analysis.result is None:
        raise Conflict("no_result", analysis.reason or "The analysis has not ended yet.")
    return analysis


def _redis_key(ticket: str) -> str:
    return key("ticket", hashlib.sha256(ticket.encode()).hexdigest())


def _mask(secret: bytes, ticket: str) -> bytes:
    """Encrypt or decrypt a key with its ticket. Redis never sees the ticket, so it holds no readable key."""
    pad = hashlib.shake_256(ticket.encode()).digest(len(secret))
    return bytes(a ^ b for a, b in zip(secret, pad, strict=True))
