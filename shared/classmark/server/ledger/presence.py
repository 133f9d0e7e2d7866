"""Which roles are alive, by Redis's clock so that machines need not agree on the time."""

import collections
import os
import socket

from classmark.server.ledger.connection import LedgerConnection, key

SILENCE_SECONDS = 6


def announce(ledger: LedgerConnection, role: str) -> None:
    """Record that this process is alive. Each role does so every second."""
    process = f"{role} {socket.gethostname()} {os.getpid()}"
    ledger.run("announce", {"process": process, "silence_seconds": SILENCE_SECONDS})


def forget_all(ledger: LedgerConnection) -> None:
    """Forget every process. Those that still live announce themselves again within a second."""
    ledger.redis.delete(key("roles"))


def alive(ledger: LedgerConnection, host: str | None = None) -> collections.Counter[str]:
    """Count the living processes of each role, on one host or on all."""
    now, _ = ledger.redis.time()
    members = [
        member.decode().split()
        for member in ledger.redis.zrangebyscore(key("roles"), now - SILENCE_SECONDS, "+inf")
    ]
    return collections.Counter(role for role, where, _ in members if host in (None, where))
