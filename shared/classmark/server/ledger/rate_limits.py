"""Limits that all fetchers share: on the requests to a host, and on who polls a feed or calls a webhook."""

import math
from typing import NamedTuple

from classmark.server.ledger.connection import Link, key

LEASE_SECONDS = 5


class Limit(NamedTuple):
    name: str
    most: int = 1  # holders at a time
    gap: float = 0  # seconds between two grants


def request(link: Link, limit: Limit, holder: str) -> float:
    """0 if the permit is granted, else the seconds to wait before asking again."""
    gap = math.ceil(limit.gap * 1000)
    return int(link.run("permit", limit.name, holder, limit.most, gap, LEASE_SECONDS * 1000)) / 1000


def renew(link: Link, limit: Limit, holder: str) -> None:
    """A permit that has been released or has passed on is not taken again."""
    request(link, limit._replace(most=0), holder)


def release(link: Link, limit: Limit, holder: str) -> None:
    link.redis.zrem(key("permits", limit.name), holder)


def pause(link: Link, limit: Limit, seconds: float) -> None:
    """Grant nothing for at least this long."""
    rest, milliseconds = key("rest", limit.name), math.ceil(seconds * 1000)
    link.redis.pipeline().set(rest, 1, px=milliseconds, nx=True).pexpire(
        rest, milliseconds, gt=True
    ).execute()
