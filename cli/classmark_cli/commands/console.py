"""`classmark console`, and the link that `classmark up` prints."""

import sys
import threading
import time
from typing import TYPE_CHECKING

from classmark.errors import ClassmarkError
from classmark_cli.output import terminal

if TYPE_CHECKING:
    from classmark.client.client import Client


def console() -> None:
    """Print a link that signs in to the web console, once and within an hour."""
    from classmark.client.client import Client

    with Client() as client:
        terminal.line(_sign_in_link(client))


def announce(url: str) -> None:
    """Print the console's address at start-up: as a sign-in link on a terminal, else as a plain URL.

    A sign-in link grants access, so it must not end up in a log.
    """
    if sys.stderr.isatty():
        threading.Thread(target=_announce_when_ready, args=[url], daemon=True).start()
    else:
        terminal.note(f"The console is at {url}/; `classmark console` prints a link that signs in.")


def _announce_when_ready(url: str) -> None:
    from classmark.client.client import Client

    with Client(url) as client:
        while True:
            try:
                terminal.note(f"Open the console: {_sign_in_link(client)}")
                return
            except ClassmarkError:
                time.sleep(0.2)


def _sign_in_link(client: "Client") -> str:
    return f"{client.url}/#ticket={client.call(dict[str, str], 'POST', '/v1/tickets')['ticket']}"
