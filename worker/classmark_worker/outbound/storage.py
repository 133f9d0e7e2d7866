"""Calls to Redis and the database from coroutines, each in a thread and retried through outages."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable
from typing import TypeVar, TypeVarTuple

import structlog
from sqlalchemy import Connection, Engine

from classmark.server.ledger import rate_limits
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.services import is_outage
from classmark_worker import shutdown

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
PAUSE_SECONDS = 0.5

log = structlog.get_logger()


async def retry_through_outages(call: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Run a storage call in a thread, and again for as long as storage is away. A shutdown ends the wait."""
    reported = False
    while True:
        try:
            return await asyncio.to_thread(call, *arguments)
        except Exception as error:
            if not is_outage(error) or shutdown.requested():
                raise
            if not reported:
                log.warning("storage is unavailable; the work waits", error=str(error))
            reported = True
        await asyncio.sleep(PAUSE_SECONDS)


async def transact(
    database: Engine, call: Callable[[Connection, *Arguments], T], *arguments: *Arguments
) -> T:
    """Run a call in a database transaction, and again for as long as the database is away."""

    def run() -> T:
        with database.begin() as db:
            return call(db, *arguments)

    return await retry_through_outages(run)


class RateLimitSlot:
    """Permission to run under a rate limit that all fetchers share in Redis. Call `request`, then `held`."""

    def __init__(self, ledger: LedgerConnection, limit: rate_limits.RateLimit) -> None:
        self._arguments = ledger, limit, secrets.token_hex(8)

    async def request(self) -> float:
        """Ask for the slot. Return 0 if it is granted, else the seconds to wait before asking again."""
        return await retry_through_outages(rate_limits.request, *self._arguments)

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Renew a granted slot while the block runs, and then release it."""
        renewing = asyncio.create_task(self._renew())
        try:
            yield
        finally:
            renewing.cancel()
            await retry_through_outages(rate_limits.release, *self._arguments)

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(rate_limits.LEASE_SECONDS / 4)
            await retry_through_outages(rate_limits.renew, *self._arguments)
