"""Runs the fetcher's recurring tasks, which are feed polls and webhook calls.

They run concurrently, and a lease in Redis keeps each to one fetcher at a time.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import structlog

from classmark.errors import NotFound
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.ledger.rate_limits import RateLimit
from classmark.server.services import suppress_outages
from classmark_worker import shutdown
from classmark_worker.outbound.concurrency import RequestSlots
from classmark_worker.outbound.storage import RateLimitSlot, retry_through_outages

POLL_SECONDS = 0.5
SECONDS_AFTER_A_FAULT = 30

log = structlog.get_logger()


class PeriodicTask(NamedTuple):
    """A feed to poll or a webhook to call. `name` identifies its lease."""

    name: str
    project_id: str
    host: str
    perform: Callable[[], Awaitable[bool | None]]  # true if it should be performed again at once


async def run_periodic(ledger: LedgerConnection, due: Callable[[], list[PeriodicTask] | None]) -> None:
    """Start the tasks that `due` lists, twice a second, until it returns None or a shutdown is asked for."""
    running: dict[str, tuple[PeriodicTask, asyncio.Task[None]]] = {}
    try:
        while not shutdown.requested() and (duties := await retry_through_outages(due)) is not None:
            running = {name: (duty, task) for name, (duty, task) in running.items() if not task.done()}
            room = RequestSlots((duty.project_id, duty.host) for duty, _ in running.values())
            for duty in duties:
                if duty.name not in running and room.try_take(duty.project_id, duty.host):
                    running[duty.name] = duty, asyncio.create_task(_perform(ledger, duty))
            await asyncio.sleep(POLL_SECONDS)
    finally:
        tasks = [task for _, task in running.values()]
        if tasks:
            await asyncio.wait(tasks, timeout=2)  # a call that is cut off has to be made again
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _perform(ledger: LedgerConnection, duty: PeriodicTask) -> None:
    """Run a task under its lease, unless another fetcher holds that."""
    permit, again = RateLimitSlot(ledger, RateLimit(duty.name)), True
    try:
        with suppress_outages(duty=duty.name), contextlib.suppress(NotFound):  # the project is deleted
            while again and not shutdown.requested() and not await permit.request():
                async with permit.held():
                    again = bool(await duty.perform())
    except Exception:
        log.exception("a periodic task failed; it will be tried again", duty=duty.name)
        await asyncio.sleep(SECONDS_AFTER_A_FAULT)
