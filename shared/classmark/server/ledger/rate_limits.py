"""Rate limits shared by all fetchers: on requests to a host, and on who polls a feed or calls a webhook."""

import math
from typing import NamedTuple

from classmark.server.ledger.connection import LedgerConnection, key

LEASE_SECONDS = 5


class RateLimit(NamedTuple):
    """A rate limit: a number of slots, each leased to one holder, and a least time between two grants."""

    name: str
    max_holders: int = 1
    gap: float = 0  # in seconds


def request(ledger: LedgerConnection, limit: RateLimit, holder: str) -> float:
    """Ask for a slot. Return 0 if it is granted, else the seconds to wait before asking again."""
    parameters = {
        "name": limit.name,
        "holder": holder,
        "max_holders": limit.max_holders,
        "gap_ms": math.ceil(limit.gap * 1000),
        "lease_ms": LEASE_SECONDS * 1000,
    }
    return int(ledger.run("rate_limit", parameters)) / 1000


def renew(ledger: LedgerConnection, limit: RateLimit, holder: str) -> None:
    """Extend a slot's lease. This does nothing if the holder no longer has the slot."""
    request(ledger, limit._replace(max_holders=0), holder)


def release(ledger: LedgerConnection, limit: RateLimit, holder: str) -> None:
    """Give a slot back."""
    ledger.redis.zrem(key("permits", limit.name), holder)


def pause(ledger: LedgerConnection, limit: RateLimit, seconds: float) -> None:
    """Grant no slot for at least this long."""
    ledger.run("pause_rate_limit", {"name": limit.name, "ms": math.ceil(seconds * 1000)})
