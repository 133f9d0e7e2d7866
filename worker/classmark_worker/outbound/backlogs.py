"""The two queues of URLs to fetch: those of jobs, in Redis, and those of added documents, in the database."""

import collections
from typing import Generic, NamedTuple, Protocol, TypeVar

from classmark.messages import validation
from classmark.server.ledger import hosts, queues, retention
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.ledger.job_spec import Chunk, FetchedPage, Requeue
from classmark.server.services import Services
from classmark.server.store.documents import pending
from classmark.server.store.documents.pending import PendingContent
from classmark_worker.outbound.concurrency import RequestSlots
from classmark_worker.outbound.http.urls import host_of

T = TypeVar("T")
URLS_PER_READ = 256
URLS_PER_SETTLE = 8  # each page may have 8 MiB, and Redis does nothing else meanwhile


class LeasedUrl(NamedTuple, Generic[T]):
    """A URL to fetch, with the lease that its backlog holds on it."""

    lease: T
    project_id: str
    url: str


class Backlog(Protocol[T]):
    """A source of URLs to fetch, which leases them out."""

    pause_seconds: float  # between polls for new URLs
    lease_seconds: float

    def take(self, slots: RequestSlots) -> list[LeasedUrl[T]]:
        """Lease as many URLs as there are free slots for."""

    def renew(self, leases: list[T]) -> None:
        """Extend these leases."""

    def settle(self, outcomes: list[tuple[T, FetchedPage | None]]) -> None:
        """Store each fetched page or error, and end its lease. None queues the URL again. Safe to repeat."""


class JobUrls:
    """The backlog of jobs' URLs, in the ledger's fetch queue."""

    pause_seconds = 0.05
    lease_seconds: float = queues.LEASE_SECONDS

    def __init__(self, ledger: LedgerConnection) -> None:
        self._ledger = ledger

    def take(self, slots: RequestSlots) -> list[LeasedUrl[Chunk]]:
        if arrived := self._worth_fetching(
            queues.claim(self._ledger, "fetch", max_documents=URLS_PER_READ).chunks
        ):
            hosts.queue_by_host(self._ledger, arrived, [host_of(_url(chunk)) for chunk in arrived])
        if not (waiting := hosts.waiting_projects(self._ledger)):
            return []
        limits = retention.fetch_limits(self._ledger)
        return [url for project_id in waiting for url in self._claim_urls(project_id, slots, limits)]

    def renew(self, leases: list[Chunk]) -> None:
        queues.renew(self._ledger, "fetch", sorted(leases, key=lambda chunk: chunk.spec.project_id))

    def settle(self, outcomes: list[tuple[Chunk, FetchedPage | None]]) -> None:
        by_project = collections.defaultdict(list)
        for chunk, page in outcomes:
            by_project[chunk.spec.project_id].append((chunk, page))
        for own in by_project.values():
            for start in range(0, len(own), URLS_PER_SETTLE):
                self._settle_together(own[start : start + URLS_PER_SETTLE])

    def _settle_together(self, outcomes: list[tuple[Chunk, FetchedPage | None]]) -> None:
        """Settle some URLs of one project in one Redis call. If a lost lease fails it, settle each alone."""
        steps = [Requeue("assign", page) if page else Requeue("fetch") for _, page in outcomes]
        settled = queues.settle(self._ledger, "fetch", [chunk for chunk, _ in outcomes], steps)
        if settled is None and len(outcomes) > 1:
            for outcome in outcomes:
                self._settle_together([outcome])

    def _claim_urls(
        self, project_id: str, slots: RequestSlots, limits: retention.FetchLimits
    ) -> list[LeasedUrl[Chunk]]:
        taken = []
        for _ in range(URLS_PER_READ // 8):  # bounded, since cancelled URLs take no slot
            free = slots.left_for(project_id)
            claimed = (
                hosts.claim_urls(self._ledger, project_id, free, slots.full_hosts(project_id), limits)
                if free
                else []
            )
            if not claimed:
                break
            for chunk in self._worth_fetching(claimed):
                taken.append(LeasedUrl(chunk, project_id, _url(chunk)))
                slots.take(project_id, host_of(taken[-1].url))
        return taken

    def _worth_fetching(self, chunks: list[Chunk]) -> list[Chunk]:
        """Return the chunks whose URLs should be fetched.

        Those that were cancelled, or whose lease ran out too often, go to a worker, which publishes their
        errors.
        """
        if ended := [chunk for chunk in chunks if _is_ended(chunk)]:
            queues.settle(self._ledger, "fetch", ended, [Requeue("assign")] * len(ended))
        return [chunk for chunk in chunks if not _is_ended(chunk)]


class AddedUrls:
    """The backlog of added documents' URLs, in the database."""

    pause_seconds = 0.2
    lease_seconds: float = 10

    def __init__(self, services: Services) -> None:
        self._services = services
        self._scanned_up_to: dict[str, str] = {}  # by project, the content hash at which to resume the scan

    def take(self, slots: RequestSlots) -> list[LeasedUrl[PendingContent]]:
        chosen, scanned_up_to = [], {}
        with self._services.database.begin() as db:
            for project_id in pending.unfetched_projects(db):
                found = pending.unfetched(
                    db, project_id, self._scanned_up_to.get(project_id, ""), URLS_PER_READ
                )
                chosen += [
                    (project_id, key) for key, url in found if slots.try_take(project_id, host_of(url))
                ]
                if len(found) == URLS_PER_READ:
                    scanned_up_to[project_id] = found[-1][0]
            leased = pending.lease(db, "unfetched", chosen, self.lease_seconds) if chosen else []
        self._scanned_up_to = scanned_up_to
        return [LeasedUrl(content, content.project_id, content.url) for content in leased]

    def renew(self, leases: list[PendingContent]) -> None:
        with self._services.database.begin() as db:
            pending.renew(db, leases, self.lease_seconds)

    def settle(self, outcomes: list[tuple[PendingContent, FetchedPage | None]]) -> None:
        with self._services.database.begin() as db:
            for content, page in sorted(outcomes, key=lambda outcome: outcome[0].project_id):  # lock order
                if page is None:
                    pending.release(db, content)
                elif page.error:
                    pending.fail(db, content, f"{page.error.code}: {page.error.message}")
                else:
                    pending.store_fetched(db, content, page.html)
            more = pending.any_claimable(db, "unfetched")
        if not more:  # while URLs remain, the trainer's own timer finds the pages soon enough
            self._services.wake("train")


def _url(chunk: Chunk) -> str:
    return validation.parse(chunk.documents[0]).url


def _is_ended(chunk: Chunk) -> bool:
    return chunk.cancelled or chunk.deaths > queues.MAX_DEATHS
