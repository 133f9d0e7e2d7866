"""The fetcher's loop: lease URLs as there is room for them, fetch them side by side, pass them on."""

import asyncio
import time
from typing import Any, Generic, TypeVar

import structlog

from classmark.messages.jobs import Failure
from classmark.server.ledger.job_spec import Fetched
from classmark.server.services import Services, is_outage
from classmark_worker import shutdown
from classmark_worker.outbound.backlogs import AddedUrls, Backlog, JobUrls, Wanted
from classmark_worker.outbound.concurrency import Room
from classmark_worker.outbound.content import PageSource
from classmark_worker.outbound.http import exchange, robots
from classmark_worker.outbound.http.downloads import Downloader
from classmark_worker.outbound.http.urls import host_of
from classmark_worker.outbound.storage import patiently

T = TypeVar("T")
LINGER_SECONDS = 10
UNREADABLE = Failure("bad_response", "The server's answer could not be read.", False)

log = structlog.get_logger()
_rules = robots.new_cache()  # outlasts a drain; a process runs one drain at a time


def drain(services: Services) -> None:
    asyncio.run(_drain(services))


async def _drain(services: Services) -> None:
    async with exchange.open_pool(services.environment.fetch_allow) as pool:
        downloader = Downloader(services.ledger, pool)
        source = PageSource(downloader, robots.Robots(downloader, _rules))
        # Apart, so that a busy database lets no lease in Redis run out.
        crews: list[Crew[Any]] = [Crew(JobUrls(services.ledger), source), Crew(AddedUrls(services), source)]
        await asyncio.gather(*(crew.work(crews) for crew in crews))


class Crew(Generic[T]):
    """The fetches in hand from one backlog."""

    def __init__(self, backlog: Backlog[T], source: PageSource) -> None:
        self._backlog, self._source = backlog, source
        self._in_hand: dict[asyncio.Task[Fetched | None], Wanted[T]] = {}
        self._renewed = self._busy = time.monotonic()
        self._left = False

    async def work(self, crews: list["Crew[Any]"]) -> None:
        """All crews leave together: while one stays, a wake-up for another is turned away."""
        try:
            while not shutdown.requested() and not any(crew._left for crew in crews):
                await self._turn()
                if all(time.monotonic() > crew._busy + LINGER_SECONDS for crew in crews):
                    break
                await asyncio.sleep(self._backlog.pause_seconds)
        finally:
            self._left = True
            for task in self._in_hand:
                task.cancel()
            await asyncio.gather(*self._in_hand, return_exceptions=True)
            await self._pass_on()

    async def _turn(self) -> None:
        await self._pass_on()
        for wanted in await patiently(self._renew_and_take, list(self._in_hand.values())):
            self._in_hand[asyncio.create_task(self._fetch(wanted))] = wanted
        if self._in_hand:
            self._busy = time.monotonic()

    async def _pass_on(self) -> None:
        outcomes = [
            (self._in_hand.pop(task).lease, None if task.cancelled() else task.result())
            for task in list(self._in_hand)
            if task.done()
        ]
        if outcomes:
            await patiently(self._backlog.settle, outcomes)

    def _renew_and_take(self, held: list[Wanted[T]]) -> list[Wanted[T]]:
        """In one call, so that after an outage no fetcher takes its own leases for abandoned ones."""
        now = time.monotonic()
        if held and now > self._renewed + self._backlog.lease_seconds / 6:
            self._backlog.renew([wanted.lease for wanted in held])
            self._renewed = now
        return self._backlog.take(Room((wanted.project_id, host_of(wanted.url)) for wanted in held))

    async def _fetch(self, wanted: Wanted[T]) -> Fetched | None:
        try:
            return await self._source.fetch(wanted.url)
        except Exception as error:
            if is_outage(error):
                return None
            log.exception("a fetch failed unexpectedly", project_id=wanted.project_id)
            return Fetched(error=UNREADABLE)
