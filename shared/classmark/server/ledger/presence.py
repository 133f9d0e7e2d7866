"""Which roles are alive, by Redis's clock so that machines need not agree on the time."""

import collections
import os
import socket

from classmark.server.ledger.connection import Link, key

SILENCE_SECONDS = 6


def announce(link: Link, role: str) -> None:
    """Record that this process is alive. Each role does so every second."""
    process = f"{role} {socket.gethostname()} {os.getpid()}"
    link.run("announce", {"process": process, "silence_seconds": SILENCE_SECONDS})


def forget_all(link: Link) -> None:
    """Forget every process. Those that still live announce themselves again within a second."""
    link.redis.delete(key("roles"))


def alive(link: Link, host: str | None = None) -> collections.Counter[str]:
    """Count the living processes of each role, on one host or on all."""
    now, _ = link.redis.time()
    members = [
        member.decode().split()
        for member in link.redis.zrangebyscore(key("roles"), now - SILENCE_SECONDS, "+inf")
    ]
    return collections.Counter(role for role, where, _ in members if host in (None, where))
