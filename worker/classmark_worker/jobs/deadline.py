"""A limit on the CPU time that extracting one page may take, which a second thread enforces."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

import structlog

from classmark.messages.jobs import Failure

SECONDS = 10  # of CPU time, so that a busy machine fails no page
OVERDUE = Failure("deadline_passed", f"This page could not be read in {SECONDS} seconds.", False)

log = structlog.get_logger()
_running: tuple[Callable[[], None], float] | None = None


@contextlib.contextmanager
def limited(give_up: Callable[[], None]) -> Iterator[None]:
    """Limit the block to `SECONDS` of CPU time. Past that, `enforce` calls `give_up` and ends the process."""
    global _running
    _running = give_up, time.process_time()
    try:
        yield
    finally:
        _running = None


def enforce() -> None:
    """Record the failure of an overdue page and end the process, since compiled code cannot be stopped."""
    running = _running
    if running and time.process_time() - running[1] > SECONDS:
        running[0]()
        log.error("a page passed its deadline, so this process ends")
        os._exit(1)  # Celery starts another
