"""Which roles are alive, by Redis's clock so that machines need not agree on the time."""

import collections
import os
import socket

from classmark.server.ledger.connection import Link, key

SILENCE_SECONDS = 6


def announce(link: Link, role: str) -> None:
    now, _ = link.redis.time()
    beat = link.redis.pipeline(transaction=False)
    beat.zremrangebyscore(key("roles"), 0, now - SILENCE_SECONDS)
    beat.zadd(key("roles"), {f"{role} {socket.gethostname()} {os.getpid()}": now})
    beat.execute()


def forget_all(link: Link) -> None:
    """Those that still live announce themselves again within a second."""
    link.redis.delete(key("roles"))


def alive(link: Link, host: str | None = None) -> collections.Counter[str]:
    now, _ = link.redis.time()
    members = [
        member.decode().split()
        for member in link.redis.zrangebyscore(key("roles"), now - SILENCE_SECONDS, "+inf")
    ]
    return collections.Counter(role for role, where, _ in members if host in (None, where))
