"""Finding a free TCP port for the API or Redis."""

import secrets
import socket

# Below the ephemeral range, where an outgoing connection could take a port before the server binds it.
FOR_PRIVATE_API = range(10_000, 20_000)
FOR_REDIS = range(20_000, 30_000)


def is_free(host: str, port: int) -> bool:
    """Return whether a server could listen at this address."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


def choose_free(among: range) -> int:
    """Return a random port of the range that is free on loopback."""
    while not is_free("127.0.0.1", port := secrets.choice(among)):
        pass
    return port
