"""The worker's loop: claim waiting documents, answer them and publish the results.

A chunk is a run of one job's documents. A claim is the chunks that a worker leases at one time.
"""

import itertools
import time
from collections.abc import Sequence

import structlog

from classmark.server.ledger import queues
from classmark.server.ledger.job_spec import Chunk
from classmark.server.services import Services, is_outage, suppress_outages
from classmark_worker import shutdown
from classmark_worker.jobs import caches
from classmark_worker.jobs.models import AwaitingRebuild
from classmark_worker.jobs.pipeline import Pipeline
from classmark_worker.jobs.watchdog import Watchdog

# How long an idle worker keeps waiting for work, since waking it through Celery adds milliseconds to a job.
LINGER_SECONDS = 10
PAUSE_SECONDS = 0.5
REBUILD_PAUSE_SECONDS = 2
QUICK_SECONDS = 0.000_15  # CPU time per document, below which a project gets larger claims
# A pause that lets small jobs pile up into one claim, since a claim's overhead equals thirty documents.
GATHER_SECONDS = 0.04

log = structlog.get_logger()


def drain(services: Services) -> None:
    """Answer waiting documents until none has come for a while. This is the `assign` task."""
    ledger, watchdog = services.ledger, Watchdog(services.ledger)
    caches.start_sweeping(services)
    last_worked, last_woke_another, idle = time.monotonic(), 0.0, False
    paused: dict[str, float] = {}  # projects that wait for their storage or their model, and until when
    found_quick: set[str] = set()  # projects whose documents were quick to answer, and get larger claims
    with watchdog.watching():
        while not shutdown.requested():
            staying = time.monotonic() < last_worked + LINGER_SECONDS
            paused = {project: until for project, until in paused.items() if until > time.monotonic()}
            wait = PAUSE_SECONDS if staying and idle else 0
            chunks, more = queues.claim(
                ledger, "assign", skip=paused, found_quick=found_quick, staying=staying, wait=wait
            )
            if idle := not chunks:
                if not staying:
                    return
                continue
            began, cpu_before, spec = time.monotonic(), time.process_time(), chunks[0].spec
            if more and began > last_woke_another + 1:
                services.wake("assign")
                last_woke_another = began
            watchdog.hold(chunks)
            if pause := _answer_claim(services, chunks):
                paused[spec.project_id] = time.monotonic() + pause
            watchdog.hold(())
            if time.process_time() - cpu_before < QUICK_SECONDS * sum(
                len(chunk.documents) for chunk in chunks
            ):
                found_quick.add(spec.project_id)
            elif more:  # only a full claim shows slowness: a small one's time is mostly overhead
                found_quick.discard(spec.project_id)

            # When idle, the next claim blocks until new work is signalled. For a stories project, the signal
            # may go to a worker that cannot lease the work, so this one claims again without blocking.
            idle = not more and not spec.tracks_stories
            if not more and began < last_worked + GATHER_SECONDS and _can_gather(chunks):
                time.sleep(GATHER_SECONDS)
            last_worked = time.monotonic()


def _can_gather(chunks: Sequence[Chunk]) -> bool:
    return not any(chunk.spec.awaited or len(chunk.documents) > 16 for chunk in chunks)


def _answer_claim(services: Services, chunks: Sequence[Chunk]) -> float:
    """Answer a claim's chunks, and return the seconds for which to skip their project.

    That is 0 unless some were queued again, because storage is down or the model is being rebuilt.
    """
    groups = itertools.groupby(chunks, lambda chunk: chunk.entry if chunk.deaths else chunk.spec)
    return max(_answer_together(services, list(group)) for _, group in groups)


def _answer_together(services: Services, chunks: Sequence[Chunk]) -> float:
    try:
        Pipeline(services, chunks).run()
    except Exception as error:
        jobs, rebuilding = sorted({chunk.job for chunk in chunks}), isinstance(error, AwaitingRebuild)
        if rebuilding or is_outage(error):
            cause = "a model is being rebuilt" if rebuilding else "storage is unavailable"
            log.warning(f"{cause}; the documents wait", jobs=jobs, error=str(error))
            _hand_back(services, chunks)
            return REBUILD_PAUSE_SECONDS if rebuilding else PAUSE_SECONDS
        log.exception("a claim failed; its documents will be retried singly", jobs=jobs)
    return 0


def _hand_back(services: Services, chunks: Sequence[Chunk]) -> None:
    while not shutdown.requested():
        with suppress_outages():
            queues.hand_back(services.ledger, "assign", chunks)
            return
        time.sleep(PAUSE_SECONDS)
