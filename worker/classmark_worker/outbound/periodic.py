"""Runs the fetcher's recurring tasks, which are feed polls and webhook calls.

They run concurrently, and a lease in Redis keeps each to one fetcher at a time.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import structlog

from classmark.errors import NotFound
from classmark.server.ledger.connection import Link
from classmark.server.ledger.rate_limits import Limit
from classmark.server.services import waiting_out_outages
from classmark_worker import shutdown
from classmark_worker.outbound.concurrency import Room
from classmark_worker.outbound.storage import Permit, patiently

POLL_SECONDS = 0.5
SECONDS_AFTER_A_FAULT = 30

log = structlog.get_logger()


class Duty(NamedTuple):
    """A feed to poll or a webhook to call. `name` identifies its lease."""

    name: str
    project_id: str
    host: str
    perform: Callable[[], Awaitable[bool | None]]  # true if it should be performed again at once


async def attend(link: Link, due: Callable[[], list[Duty] | None]) -> None:
    """Start the tasks that `due` lists, twice a second, until it returns None or a shutdown is asked for."""
    running: dict[str, tuple[Duty, asyncio.Task[None]]] = {}
    try:
        while not shutdown.requested() and (duties := await patiently(due)) is not None:
            running = {name: (duty, task) for name, (duty, task) in running.items() if not task.done()}
            room = Room((duty.project_id, duty.host) for duty, _ in running.values())
            for duty in duties:
                if duty.name not in running and room.admit(duty.project_id, duty.host):
                    running[duty.name] = duty, asyncio.create_task(_perform(link, duty))
            await asyncio.sleep(POLL_SECONDS)
    finally:
        tasks = [task for _, task in running.values()]
        if tasks:
            await asyncio.wait(tasks, timeout=2)  # a call that is cut off has to be made again
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _perform(link: Link, duty: Duty) -> None:
    """Run a task under its lease, unless another fetcher holds that."""
    permit, again = Permit(link, Limit(duty.name)), True
    try:
        with waiting_out_outages(duty=duty.name), contextlib.suppress(NotFound):  # the project is deleted
            while again and not shutdown.requested() and not await permit.request():
                async with permit.held():
                    again = bool(await duty.perform())
    except Exception:
        log.exception("a periodic task failed; it will be tried again", duty=duty.name)
        await asyncio.sleep(SECONDS_AFTER_A_FAULT)
