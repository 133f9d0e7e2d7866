"""Exits with 0 if the named role works in this container: `python check_health.py ROLE`."""

import socket
import sys


def api_answers() -> bool:
    import http.client

    connection = http.client.HTTPConnection("127.0.0.1", 8000, timeout=5)
    connection.request("GET", "/healthz")
    return connection.getresponse().status == 200


def is_alive(role: str) -> bool:
    """Return whether this container's role has announced itself in Redis lately."""
    from classmark.environment import read_environment
    from classmark.server.ledger import presence
    from classmark.server.ledger.connection import LedgerConnection

    environment = read_environment()
    ledger = LedgerConnection(environment.redis_url or "", environment.project_memory, wake=lambda _: None)
    return presence.alive(ledger, socket.gethostname())[role] > 0


if __name__ == "__main__":
    role = sys.argv[1]
    sys.exit(0 if (api_answers() if role == "api" else is_alive(role)) else f"The {role} does not answer.")
