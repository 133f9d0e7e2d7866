"""Polls the projects' feeds, and submits each new entry once."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

import structlog

from classmark.errors import Conflict, Full, Unavailable
from classmark.messages import validation
from classmark.messages.jobs import JobOptions
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.outbound import feed_entries, feeds
from classmark.server.store.outbound.feed_entries import ListedEntry
from classmark.server.store.outbound.feeds import Feed
from classmark.server.store.projects import ProjectRecord
from classmark.server.submission import submit
from classmark_worker.outbound import parsers
from classmark_worker.outbound.http import exchange, urls
from classmark_worker.outbound.http.downloads import Download, Downloader, DownloadOptions
from classmark_worker.outbound.http.failures import FetchError
from classmark_worker.outbound.periodic import PeriodicTask, run_periodic
from classmark_worker.outbound.sandbox import SandboxedParser
from classmark_worker.outbound.storage import retry_through_outages

JOB_BYTES = 1 << 20
_ACCEPT = "application/atom+xml,application/rss+xml,application/xml;q=0.9,*/*;q=0.1"
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_CUT_OFF = "The feed is cut off in the middle of its XML. Only its whole entries were read."
_PAUSED = "Polling is paused while so many entries wait for a model, or for room in the project."

log = structlog.get_logger()


def run(services: Services) -> None:
    """Poll feeds until no project has any, or until shutdown."""

    async def poll_all() -> None:
        async with exchange.open_pool(services.environment.fetch_allow) as pool:
            await run_periodic(services.ledger, Poller(services, Downloader(services.ledger, pool)).due)

    asyncio.run(poll_all())


class Poller:
    """Downloads feeds, stores their new entries, and submits those as jobs."""

    def __init__(self, services: Services, downloader: Downloader) -> None:
        self._services, self._database, self._downloader = services, services.database, downloader
        self._parser = SandboxedParser("feed", parsers.feed)
        self._most_bytes = services.ledger.project_memory // 4  # a larger job might never find room

    def due(self) -> list[PeriodicTask] | None:
        """List the polls and submissions that are due, and forget removed feeds.

        Return None if no project has a feed.
        """
        tasks = []
        with self._database.begin() as db:
            waiting = feed_entries.waiting_projects(db)
            subscribed = [project for project in projects.list_all(db) if project.settings.feeds]
            listed, removed = feeds.of_all(db, subscribed)
            for project, own in zip(subscribed, listed, strict=True):
                if project.id in waiting and (project.checksum or not project.capabilities.trains):
                    submitting = functools.partial(retry_through_outages, self.submit_some, project)
                    tasks.append(PeriodicTask(f"entries:{project.id}", project.id, "", submitting))
                for feed in sorted(own, key=lambda feed: feed.polled):
                    if feed.is_due(project.settings.feeds_every):
                        polling = functools.partial(self.poll, project, feed)
                        tasks.append(
                            PeriodicTask(f"feed:{feed.id}", project.id, urls.host_of(feed.url), polling)
                        )
            feeds.forget(db, removed)
        return tasks if subscribed else None

    async def poll(self, project: ProjectRecord, feed: Feed) -> None:
        """Download a feed, and record its entries or its failure."""
        if not await retry_through_outages(self._is_wanted, feed):
            return
        try:
            terms = DownloadOptions({"Accept": _ACCEPT, **feed.validators}, attempts=1)
            download = await self._downloader.get(urls.parse(feed.url), terms)
            if download.response.status_code == 304:
                await retry_through_outages(self._record, feed, feed.validators)
                return
            listed, is_cut_off = await self._entries(project, download)
        except FetchError as error:
            log.warning("a feed failed", project=project.name, feed=feed.id, code=error.failure.code)
            await retry_through_outages(self._record_failure, feed, str(error))
        else:
            # A feed that was cut off keeps no validators, or a 304 would hide its missing entries.
            validators, problem = ({}, _CUT_OFF) if is_cut_off else (_validators(download), None)
            await retry_through_outages(self._record, feed, validators, listed, _base_url(download), problem)

    def submit_some(self, project: ProjectRecord) -> bool:
        """Submit one job of waiting entries, and return whether it did.

        The idempotency key is stored first, so a job that is sent again after a kill is not run twice.
        """
        with self._database.begin() as db:
            projects.lock(db, project.id)
            job = feed_entries.next_job(db, project.id, min(JOB_BYTES, self._most_bytes))
        if job is None:
            return False
        key, documents = job
        try:
            submit(self._services, project.name, JobOptions(), documents, key)
        except (Full, Unavailable):
            return False
        except Conflict as error:
            # An idempotency conflict means that the job was accepted before, and that a feed's entries have
            # since been removed from it. It counts as submitted.
            if error.code != "idempotency_conflict":
                return False
        with self._database.begin() as db:
            feed_entries.mark_submitted(db, project.id, key)
        return True

    def _is_wanted(self, feed: Feed) -> bool:
        """Say whether the feed still needs this poll, and has room for more entries."""
        with self._database.connect() as db:
            if feeds.refreshed(db, feed) != feed:  # another fetcher was quicker
                return False
            backed_up = feed_entries.too_many_wait(db, feed)
        if backed_up:
            self._record_failure(feed, _PAUSED)
        return not backed_up

    async def _entries(self, project: ProjectRecord, download: Download) -> tuple[list[ListedEntry], bool]:
        """Parse a feed into its entries, oldest first, and say whether it is cut off."""
        content_type = download.response.headers.get("content-type", "")
        found, is_cut_off = await self._parser.parse(download.body, _base_url(download), content_type)
        if len(found) > feed_entries.MOST_WAITING:
            raise FetchError("page_too_large", f"The feed lists over {feed_entries.MOST_WAITING:,} entries.")
        return [
            ListedEntry(entry["id"], feed_entries.fingerprint(entry), self._encode(project, entry))
            for entry in reversed(found)  # feeds list their newest first
        ], is_cut_off

    def _encode(self, project: ProjectRecord, entry: dict[str, Any]) -> bytes:
        """Encode an entry as a job's document."""
        if project.settings.feeds_full_text and "url" in entry:  # only a document with no content is fetched
            entry = {name: value for name, value in entry.items() if name not in ("title", "html")}
        document = validation.encode(entry)
        if len(document) > self._most_bytes:
            return validation.unreadable(
                f"A feed's entry has {len(document):,} bytes, too many for this project."
            )
        return document

    def _record(
        self,
        feed: Feed,
        validators: dict[str, str],
        listed: Sequence[ListedEntry] = (),
        base_url: str = "",
        error: str | None = None,
    ) -> None:
        with self._database.begin() as db:
            projects.lock(db, feed.project_id)
            feeds.record_poll(db, feed, validators, error)
            if listed:
                feed_entries.record(db, feed, listed, base_url)

    def _record_failure(self, feed: Feed, error: str) -> None:
        with self._database.begin() as db:
            projects.lock(db, feed.project_id)
            feeds.record_poll(db, feed, feed.validators, error)


def _base_url(download: Download) -> str:
    """Return the URL that relative links start from, which must not pass a password on to them."""
    return str(download.response.url.copy_with(userinfo=b""))


def _validators(download: Download) -> dict[str, str]:
    """Return the headers that make the next request for this feed conditional."""
    given = {ask: download.response.headers.get(name, "") for name, ask in _VALIDATORS.items()}
    return {ask: value for ask, value in given.items() if value and value.isascii()}
