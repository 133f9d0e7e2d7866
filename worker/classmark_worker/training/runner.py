"""The trainer's loop, which takes turns between its kinds of work."""

import time

from classmark.server.services import Services
from classmark_worker import shutdown
from classmark_worker.training import analyses, page_extraction, pipeline, review_queue

LINGER_SECONDS = 30  # idle time before the process ends; its successor must import the libraries again
MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.05, 0.5

_STEPS = (
    page_extraction.extract_pending_pages,
    review_queue.build_wanted_queues,
    pipeline.run_next_training,
    analyses.run_next_analysis,
)


def drain(services: Services) -> None:
    """Do the trainer's work until there has been none for a while."""
    last_worked = time.monotonic()
    while not shutdown.requested() and (idle := time.monotonic() - last_worked) < LINGER_SECONDS:
        if any([step(services) for step in _STEPS]):  # noqa: C419 (each gets its turn, so that none starves)
            last_worked = time.monotonic()
        else:  # more work is likeliest just after the last
            time.sleep(min(MIN_POLL_SECONDS + idle / 20, MAX_POLL_SECONDS))
