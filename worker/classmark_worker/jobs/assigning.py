"""The worker's loop: lease what is waiting, answer it, publish."""

import itertools
import secrets
import time
from collections.abc import Sequence

import structlog

from classmark.server.ledger import queues
from classmark.server.ledger.job_spec import Chunk
from classmark.server.services import Services, is_outage, waiting_out_outages
from classmark_worker import shutdown
from classmark_worker.jobs.batch import Batch
from classmark_worker.jobs.watchdog import Watchdog

LINGER_SECONDS = 10  # a wake-up through Celery costs a job several milliseconds
PAUSE_SECONDS = 0.5
GATHER_SECONDS = 0.04  # a batch costs as much as thirty documents, so a trickle of small jobs is let gather
BRIEF_SECONDS = 0.003  # a batch
QUICK_SECONDS = 0.000_15  # a document; even a small page takes longer

log = structlog.get_logger()


def drain(services: Services) -> None:
    link, watchdog = services.ledger, Watchdog(services.ledger)
    worked, recruited = time.monotonic(), 0.0
    resting: dict[str, float] = {}  # projects whose storage is away, and until when
    idle, name, found_quick = False, secrets.token_hex(4), ""
    with watchdog.watching():
        while not shutdown.requested():
            staying = time.monotonic() < worked + LINGER_SECONDS
            resting = {project: until for project, until in resting.items() if until > time.monotonic()}
            chunks, more, previous = queues.claim(
                link,
                "assign",
                taker=name,
                found_quick=found_quick,
                passing_over=resting,
                staying=staying,
                wait=PAUSE_SECONDS if staying and idle else 0,
            )
            if idle := not chunks:
                if not staying:
                    return
                continue
            began, order = time.monotonic(), chunks[0].order
            if more and began > recruited + 1:
                services.wake("assign")
                recruited = began
            watchdog.hold(chunks)
            for _, together in itertools.groupby(
                chunks, lambda chunk: chunk.entry if chunk.deaths else chunk.order
            ):
                if not _work(services, list(together)):
                    resting[order.project_id] = time.monotonic() + PAUSE_SECONDS
            watchdog.hold(())

            took, documents = time.monotonic() - began, sum(len(chunk.documents) for chunk in chunks)
            found_quick = order.project_id if took < documents * QUICK_SECONDS else ""
            # What comes later rings the bell, but a story's ring is spent on a worker that may not take it.
            idle = not more and order.kind != "stories"
            # Workers that take turns at brief jobs all have cold caches, so the one named last keeps them.
            spare = idle and took < BRIEF_SECONDS and previous > name
            if not more and began < worked + GATHER_SECONDS and (spare or _can_gather(chunks)):
                time.sleep(GATHER_SECONDS)
            worked = time.monotonic()


def _can_gather(chunks: Sequence[Chunk]) -> bool:
    return not any(chunk.order.awaited or len(chunk.documents) > 16 for chunk in chunks)


def _work(services: Services, chunks: Sequence[Chunk]) -> bool:
    """False if storage was away; the documents are then queued again, blameless."""
    try:
        Batch(services, chunks).run()
    except Exception as error:
        jobs = sorted({chunk.job for chunk in chunks})
        if is_outage(error):
            log.warning("storage is unavailable; the documents wait", jobs=jobs, error=str(error))
            _hand_back(services, chunks)
            return False
        log.exception("a batch failed; its documents will be retried singly", jobs=jobs)
    return True


def _hand_back(services: Services, chunks: Sequence[Chunk]) -> None:
    while not shutdown.requested():
        with waiting_out_outages():
            queues.hand_back(services.ledger, "assign", chunks)
            return
        time.sleep(PAUSE_SECONDS)
