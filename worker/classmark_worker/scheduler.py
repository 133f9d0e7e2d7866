"""The `scheduler` role: Celery beat, running the schedule and the cleanup in its own process."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import celery.beat

from classmark.server.ledger import presence
from classmark.server.services import services, waiting_out_outages

INTERVAL_SECONDS = {"schedule": 1.0, "tidy": 2.0}  # by task


class _LocalScheduler(celery.beat.Scheduler):
    """Runs each due task in a thread. A full Redis would refuse a message, just when cleanup is needed.

    It keeps no file. What is due is decided from the database, so any number of schedulers may run.
    """

    # One more than the tasks, to turn away those that are still running.
    _threads = ThreadPoolExecutor(len(INTERVAL_SECONDS) + 1)
    producer: Any = None  # it sends no message, so it needs no connection to the broker

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        self._threads.submit(self.app.tasks[entry.task].apply)
        if entry.task == "schedule":
            with waiting_out_outages():
                presence.announce(services().ledger, "scheduler")


def run(app: Any) -> None:
    """Run the periodic tasks until the process is told to stop."""
    app.conf.beat_schedule = {
        task: {"task": task, "schedule": seconds} for task, seconds in INTERVAL_SECONDS.items()
    }
    app.Beat(scheduler_cls=_LocalScheduler, max_interval=1, quiet=True, redirect_stdouts=False).run()
