"""The `scheduler` role: Celery beat, running the schedule and the cleanup in its own process."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import celery.beat

from classmark.server.ledger import presence
from classmark.server.services import services, suppress_outages

INTERVAL_SECONDS = {"schedule": 1.0, "tidy": 2.0}  # by task


class _LocalScheduler(celery.beat.Scheduler):
    """A Celery beat scheduler that runs each due task in a local thread, not through the broker.

    The broker is Redis, which refuses messages when it is full, and that is when the cleanup must run. The
    scheduler saves no state: the tasks find their work in storage, so any number of schedulers may run.
    """

    # A thread per task, plus a spare in which a second call of a task that is still running returns at
    # once. Without the spare, such calls would pile up.
    _threads = ThreadPoolExecutor(len(INTERVAL_SECONDS) + 1)
    producer: Any = None  # it sends no message, so it needs no connection to the broker

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        self._threads.submit(self.app.tasks[entry.task].apply)
        if entry.task == "schedule":
            with suppress_outages():
                presence.announce(services().ledger, "scheduler")


def run(app: Any) -> None:
    """Run the periodic tasks until the process is told to stop."""
    app.conf.beat_schedule = {
        task: {"task": task, "schedule": seconds} for task, seconds in INTERVAL_SECONDS.items()
    }
    app.Beat(scheduler_cls=_LocalScheduler, max_interval=1, quiet=True, redirect_stdouts=False).run()
