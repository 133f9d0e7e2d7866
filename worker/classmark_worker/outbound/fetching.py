"""The fetcher's loop: lease URLs as slots come free, fetch them concurrently, and pass the pages on."""

import asyncio
import time
from typing import Any, Generic, TypeVar

import structlog

from classmark.messages.jobs import Failure
from classmark.server.ledger.job_spec import FetchedPage
from classmark.server.services import Services, is_outage
from classmark_worker import shutdown
from classmark_worker.outbound.backlogs import AddedUrls, Backlog, JobUrls, LeasedUrl
from classmark_worker.outbound.concurrency import RequestSlots
from classmark_worker.outbound.content import PageFetcher
from classmark_worker.outbound.http import exchange, robots
from classmark_worker.outbound.http.downloads import Downloader
from classmark_worker.outbound.http.urls import host_of
from classmark_worker.outbound.storage import retry_through_outages

T = TypeVar("T")
LINGER_SECONDS = 10
UNREADABLE = Failure("bad_response", "The server's answer could not be read.", False)

log = structlog.get_logger()
_robots_cache = robots.new_cache()  # kept between calls of `drain`, which never overlap in a process


def drain(services: Services) -> None:
    """Fetch waiting URLs until none has come for a while. This is the `fetch` task."""
    asyncio.run(_drain(services))


async def _drain(services: Services) -> None:
    async with exchange.open_pool(services.environment.fetch_allow) as pool:
        downloader = Downloader(services.ledger, pool)
        source = PageFetcher(downloader, robots.Robots(downloader, _robots_cache))
        # Separate loops, so that a slow database cannot delay the renewal of leases in Redis.
        loops: list[FetchLoop[Any]] = [
            FetchLoop(JobUrls(services.ledger), source),
            FetchLoop(AddedUrls(services), source),
        ]
        await asyncio.gather(*(loop.run(loops) for loop in loops))


class FetchLoop(Generic[T]):
    """Fetches the URLs of one backlog."""

    def __init__(self, backlog: Backlog[T], source: PageFetcher) -> None:
        self._backlog, self._source = backlog, source
        self._in_flight: dict[asyncio.Task[FetchedPage | None], LeasedUrl[T]] = {}
        self._last_renewed = self._last_busy = time.monotonic()
        self._ended = False

    async def run(self, loops: list["FetchLoop[Any]"]) -> None:
        """Fetch until all of `loops` have been idle for a while, one of them has ended, or shutdown.

        They must end together: the `fetch` task ignores wake-ups while it runs, so a loop that ended alone
        would not be restarted.
        """
        try:
            while not shutdown.requested() and not any(loop._ended for loop in loops):
                await self._step()
                if all(time.monotonic() > loop._last_busy + LINGER_SECONDS for loop in loops):
                    break
                await asyncio.sleep(self._backlog.pause_seconds)
        finally:
            self._ended = True
            for task in self._in_flight:
                task.cancel()
            await asyncio.gather(*self._in_flight, return_exceptions=True)
            await self._settle_finished()

    async def _step(self) -> None:
        await self._settle_finished()
        for leased in await retry_through_outages(self._renew_and_take, list(self._in_flight.values())):
            self._in_flight[asyncio.create_task(self._fetch(leased))] = leased
        if self._in_flight:
            self._last_busy = time.monotonic()

    async def _settle_finished(self) -> None:
        outcomes = [
            (self._in_flight.pop(task).lease, None if task.cancelled() else task.result())
            for task in list(self._in_flight)
            if task.done()
        ]
        if outcomes:
            await retry_through_outages(self._backlog.settle, outcomes)

    def _renew_and_take(self, held: list[LeasedUrl[T]]) -> list[LeasedUrl[T]]:
        """Renew the leases in flight, then lease and return more URLs.

        Both are retried as one call. Otherwise, after an outage, the fetcher could find its own leases
        expired and take the same URLs again.
        """
        now = time.monotonic()
        if held and now > self._last_renewed + self._backlog.lease_seconds / 6:
            self._backlog.renew([leased.lease for leased in held])
            self._last_renewed = now
        return self._backlog.take(RequestSlots((leased.project_id, host_of(leased.url)) for leased in held))

    async def _fetch(self, leased: LeasedUrl[T]) -> FetchedPage | None:
        try:
            return await self._source.fetch(leased.url)
        except Exception as error:
            if is_outage(error):
                return None
            log.exception("a fetch failed unexpectedly", project_id=leased.project_id)
            return FetchedPage(error=UNREADABLE)
