"""Sends results and events to the projects' webhooks, at least once. `webhook_retries` times the retries."""

import asyncio
import contextlib
import functools
import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime

import httpx
import structlog
from standardwebhooks import Webhook

from classmark.errors import NotFound
from classmark.server import webhooks
from classmark.server.ledger import stream
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.outbound import webhook_events, webhook_retries
from classmark.server.store.outbound.webhook_retries import Subject
from classmark.server.store.projects import ProjectRecord
from classmark_worker.outbound.http import exchange, urls
from classmark_worker.outbound.http.failures import FetchError, status_error
from classmark_worker.outbound.periodic import PeriodicTask, run_periodic
from classmark_worker.outbound.storage import retry_through_outages, transact

CALL_RESULTS = 256
CALL_BYTES = 512 << 10  # many servers refuse a body over 1 MiB
CALL_SECONDS = 15

log = structlog.get_logger()


def run(services: Services) -> None:
    """Call webhooks until no project has one, or until shutdown."""

    async def send_all() -> None:
        async with exchange.open_pool(services.environment.fetch_allow) as pool:
            await run_periodic(services.ledger, WebhookSender(services, pool).due)

    asyncio.run(send_all())


class WebhookSender:
    """Makes the signed calls to each project's webhook, and records which failed."""

    def __init__(self, services: Services, pool: exchange.Pool) -> None:
        self._ledger, self._database, self._pool = services.ledger, services.database, pool

    def due(self) -> list[PeriodicTask] | None:
        """List the projects that have something to send now. Return None if none has a webhook."""
        with self._database.connect() as db:
            with_webhook = [project for project in projects.list_all(db) if project.settings.webhook]
            with_events = webhook_events.waiting_projects(db)
            ready = webhook_retries.ready_subjects(db, with_webhook)
        groups, tasks = webhooks.progress(self._ledger, [project.name for project in with_webhook]), []
        for project, subjects, group in zip(with_webhook, ready, groups, strict=True):
            if group == "missing":
                self._subscribe_again(project)
            if ("results" in subjects and group == "behind") or (
                "events" in subjects and project.id in with_events
            ):
                delivering = functools.partial(self.deliver, project.id)
                tasks.append(PeriodicTask(f"webhook:{project.id}", project.id, "", delivering))
        return tasks if with_webhook else None

    async def deliver(self, project_id: str) -> bool:
        """Send a project's next event and next results to its webhook.

        Return whether anything was delivered, in which case more may be waiting.
        """
        project, secret, subjects = await retry_through_outages(self._load, project_id)
        senders = {"events": self._send_event, "results": self._send_results}
        delivered = False
        for subject in subjects:
            try:
                if await senders[subject](project, secret):
                    await retry_through_outages(self._record, project, subject, None)
                    delivered = True
            except FetchError as error:
                log.warning("a webhook failed", project=project.name, subject=subject, cause=str(error))
                await retry_through_outages(self._record, project, subject, error)
        return delivered

    def _subscribe_again(self, project: ProjectRecord) -> None:
        """Recreate the webhook's consumer group, which a user may delete to drop the undelivered results.

        The project is locked, so that its `webhook` setting cannot change meanwhile.
        """
        with contextlib.suppress(NotFound), self._database.begin() as db:
            webhooks.subscribe(self._ledger, projects.lock(db, project.id))

    def _load(self, project_id: str) -> tuple[ProjectRecord, str, list[Subject]]:
        """Return the project, its signing secret, and which of "events" and "results" may be sent now."""
        with self._database.connect() as db:
            project = projects.by_id(db, project_id)
            subjects = webhook_retries.ready_subjects(db, [project])[0] if project.settings.webhook else []
            return project, projects.webhook_secret(db, project_id), subjects

    async def _send_event(self, project: ProjectRecord, secret: str) -> bool:
        event = await transact(self._database, webhook_events.oldest, project.id)
        if event:
            await self._call(project, secret, event.id, event.body.encode())
            await transact(self._database, webhook_events.remove, project.id, event)
        return bool(event)

    async def _send_results(self, project: ProjectRecord, secret: str) -> bool:
        """Send the next results. Unacknowledged ones are read first, so a retry makes the same call."""
        group = self._ledger, project.name, webhooks.GROUP
        read = await retry_through_outages(
            functools.partial(stream.read_group, *group, CALL_RESULTS, redelivery=0)
        )
        for entries in _split_into_calls(read):
            ids, results = zip(*entries, strict=True)
            call_id = hashlib.sha256(" ".join([project.id, *ids]).encode()).hexdigest()[:32]
            body = b'{"type":"results","project":"%b","results":[%b]}' % (
                project.name.encode(),
                b",".join(results),
            )
            await self._call(project, secret, call_id, body)
            await retry_through_outages(stream.acknowledge, *group, ids)
        return bool(read)

    async def _call(self, project: ProjectRecord, secret: str, call_id: str, body: bytes) -> None:
        """Post a body, signed as Standard Webhooks specifies. Raise `FetchError` unless the answer is 2xx."""
        now, message_id = datetime.now(UTC), f"msg_{call_id}"
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(message_id, now, body.decode()),
        }
        request = httpx.Request(
            "POST", urls.parse(project.settings.webhook or ""), headers=headers, content=body
        )
        async with exchange.send(self._pool, request, CALL_SECONDS) as response:
            if not response.is_success:
                raise status_error(response)

    def _record(self, project: ProjectRecord, subject: Subject, error: FetchError | None) -> None:
        with self._database.begin() as db:
            if error:
                projects.lock(db, project.id)
                webhook_retries.record_failure(db, project, subject, str(error), error.retry_after)
            else:
                webhook_retries.record_success(db, project, subject)


def _split_into_calls(read: stream.Entries) -> Iterator[stream.Entries]:
    """Split results into calls of at most `CALL_BYTES`. A larger result goes alone."""
    start = size = 0
    for end, (_, result) in enumerate(read):
        if size and size + len(result) > CALL_BYTES:
            yield read[start:end]
            start, size = end, 0
        size += len(result)
    if read:
        yield read[start:]
