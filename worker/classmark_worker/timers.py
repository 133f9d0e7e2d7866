"""The timer of each Celery worker role.

Once a second it announces that the role is alive, and wakes the role's task if work is waiting. That recovers
work whose Celery message was lost, or whose process died.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import celery.bootsteps
import celery.worker.state

from classmark.server.ledger import presence, queues
from classmark.server.services import Services, services, suppress_outages
from classmark.server.store.documents import pending
from classmark.server.store.training import leases, reviews


def _worker_has_work(services: Services) -> bool:
    return queues.has_work(services.ledger, "assign")


def _trainer_has_work(services: Services) -> bool:
    with services.database.connect() as db:
        return bool(
            pending.any_claimable(db, "unread")
            or leases.any_claimable(db)
            or reviews.requested_project_ids(db)
        )


def _fetcher_has_work(services: Services) -> bool:
    with services.database.connect() as db:
        return queues.has_work(services.ledger, "fetch") or pending.any_claimable(db, "unfetched")


class _Poll(NamedTuple):
    has_work: Callable[[Services], bool]
    task: str  # what is woken if there is work


_POLLS = {
    "worker": _Poll(_worker_has_work, task="assign"),
    "trainer": _Poll(_trainer_has_work, task="train"),
    "fetcher": _Poll(_fetcher_has_work, task="fetch"),
}


def _tick(role: str, concurrency: int) -> None:
    with suppress_outages():
        presence.announce(services().ledger, role)
        if len(celery.worker.state.reserved_requests) < concurrency and _POLLS[role].has_work(services()):
            services().wake(_POLLS[role].task)


def install(app: Any, role: str) -> None:
    """Add the timer to the event loop of Celery's main process, where a thread would make forks unsafe."""

    class RoleTimer(celery.bootsteps.StartStopStep):
        requires = ("celery.worker.components:Timer",)

        def start(self, parent: Any) -> None:
            parent.timer.call_after(0.01, _tick, (role, parent.concurrency))
            parent.timer.call_repeatedly(1.0, _tick, (role, parent.concurrency))

    app.steps["worker"].add(RoleTimer)
