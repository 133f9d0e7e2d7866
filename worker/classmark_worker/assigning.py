"""The worker's loop: lease what is waiting, answer it, publish."""

import itertools
import secrets
import time
from collections.abc import Sequence

import structlog

from classmark.ledger import lanes
from classmark.ledger.orders import Chunk
from classmark.services import Services, is_outage, waiting_out_outages
from classmark_worker import shutdown
from classmark_worker.batch import Batch
from classmark_worker.watchdog import Watchdog

LINGER_SECONDS = 10  # a wake-up through Celery costs a job several milliseconds
PAUSE_SECONDS = 0.5
GATHER_SECONDS = 0.04  # a batch costs as much as thirty documents, so a trickle of small jobs is let gather
BRIEF_SECONDS = 0.003

log = structlog.get_logger()


def drain(services: Services) -> None:
    link, watchdog = services.ledger, Watchdog(services.ledger)
    worked, recruited = time.monotonic(), 0.0
    resting: dict[str, float] = {}  # projects whose storage is away, and until when
    idle, name = False, secrets.token_hex(4)
    with watchdog.watching():
        while not shutdown.requested():
            staying = time.monotonic() < worked + LINGER_SECONDS
            resting = {project: until for project, until in resting.items() if until > time.monotonic()}
            wait = PAUSE_SECONDS if staying and idle else 0
            chunks, more, previous = lanes.claim(
                link, "assign", taker=name, passing_over=resting, staying=staying, wait=wait
            )
            # What comes later rings the bell, but a story's ring is spent on a worker that may not take it.
            idle = not chunks or not (more or chunks[0].order.kind == "stories")
            if not chunks:
                if not staying:
                    return
                continue
            now = time.monotonic()
            if more and now > recruited + 1:
                services.wake("assign")
                recruited = now
            watchdog.hold(chunks)
            for _, together in itertools.groupby(
                chunks, lambda chunk: chunk.entry if chunk.deaths else chunk.order
            ):
                if not _work(services, list(together)):
                    resting[chunks[0].order.project_id] = time.monotonic() + PAUSE_SECONDS
            watchdog.hold(())
            trickling = not more and now < worked + GATHER_SECONDS
            # Workers that take turns at brief jobs each find their caches cold, so all but one stand back.
            spare = previous > name and time.monotonic() < now + BRIEF_SECONDS
            if trickling and (spare or _can_gather(chunks)):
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
            lanes.hand_back(services.ledger, "assign", chunks)
            return
        time.sleep(PAUSE_SECONDS)
