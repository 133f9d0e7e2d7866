"""Each role's clock. It finds the work whose wake-up was lost, or whose holder died."""

import time
from collections.abc import Callable
from typing import Any

import celery.beat
import celery.bootsteps
import celery.signals
import celery.worker.state

from classmark.server.ledger import presence, queues
from classmark.server.services import Services, services, waiting_out_outages
from classmark.server.store.documents import pending
from classmark.server.store.training import leases, reviews
from classmark_worker import shutdown

FETCHER_THREADS = 8  # one for each of its tasks, and some to turn away repeated wake-ups
TIDY_SECONDS = 2


def _worker_tasks(services: Services) -> list[str]:
    return ["assign"] if queues.has_work(services.ledger, "assign") else []


def _trainer_tasks(services: Services) -> list[str]:
    with services.database.connect() as db:
        return (
            ["train"]
            if pending.waiting(db, "unread") or leases.any_claimable(db) or reviews.wanted(db)
            else []
        )


def _fetcher_tasks(services: Services) -> list[str]:
    with services.database.connect() as db:
        waiting = queues.has_work(services.ledger, "fetch") or pending.waiting(db, "unfetched")
    return ["fetch"] * waiting + ["tidy"] * (int(time.monotonic()) % TIDY_SECONDS == 0)


DUE: dict[str, Callable[[Services], list[str]]] = {
    "worker": _worker_tasks,
    "trainer": _trainer_tasks,
    "fetcher": _fetcher_tasks,
}


def _tick(role: str, *, has_room: bool) -> None:
    with waiting_out_outages():
        presence.announce(services().ledger, role)
        for task in DUE[role](services()) if has_room else []:
            services().wake(task)


def install(app: Any, role: str) -> None:
    """Tick in the event loop of Celery's parent process, where a thread would be unsafe to fork from."""

    class Clock(celery.bootsteps.StartStopStep):
        requires = ("celery.worker.components:Timer",)

        def start(self, parent: Any) -> None:
            def tick() -> None:
                _tick(role, has_room=len(celery.worker.state.reserved_requests) < parent.concurrency)

            parent.timer.call_after(0.01, tick)
            parent.timer.call_repeatedly(1.0, tick)

    app.steps["worker"].add(Clock)
    celery.signals.worker_shutting_down.connect(lambda **_: shutdown.request(), weak=False)


class _Scheduler(celery.beat.Scheduler):
    """Keeps no file: what is due is decided from the database, so any number of these may run."""

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        _tick("scheduler", has_room=False)
        services().wake(entry.task)


def run_beat(app: Any) -> None:
    app.conf.beat_schedule = {"schedule": {"task": "schedule", "schedule": 1.0}}
    app.Beat(scheduler_cls=_Scheduler, max_interval=1, quiet=True, redirect_stdouts=False).run()
