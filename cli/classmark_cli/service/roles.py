"""The command of each role, and what must be ready before any of them starts."""

import os
import sys
import time
from collections.abc import Callable

from classmark.environment import Environment
from classmark.errors import Unavailable
from classmark.server.addresses import AddressRules
from classmark.server.ledger import activity, presence
from classmark.server.services import Services, is_outage, waiting_out_outages
from classmark.server.store import database, projects
from classmark.server.store.documents import pending
from classmark.server.store.training import trainings

PATIENCE_SECONDS = 60
# Has glibc reuse a job's buffers. Mapping them afresh for each job takes a third of the API's time.
_REUSING_MEMORY = (
    "/usr/bin/env",
    f"MALLOC_MMAP_THRESHOLD_={16 << 20}",
    f"MALLOC_TRIM_THRESHOLD_={32 << 20}",
    "MALLOC_ARENA_MAX=2",
)


def command(role: str, host: str, port: int, workers: int | None) -> list[str]:
    python = [sys.executable, "-P", "-m"]  # -P: no module in the current folder may stand in for ours
    if role in ("api", "worker"):
        python = [*_REUSING_MEMORY, *python]
    if role == "api":
        return [*python, "classmark_api", host, str(port)]
    processes = (workers or _cores()) if role == "worker" else 1
    return [*python, "classmark_worker", role, str(processes)]


def prepare_storage(environment: Environment, keep_waiting: Callable[[], bool] = lambda: True) -> None:
    """Migrate the database and check the ledger's format, waiting for servers that are still starting."""
    services, deadline = Services(environment), time.monotonic() + PATIENCE_SECONDS
    # A mistake in either setting is reported now, and not when a role first needs it.
    AddressRules.parse(environment.fetch_allow)
    _ = services.registry
    steps: dict[str, Callable[[], None]] = {
        "The database": lambda: database.migrate(environment),
        "Redis": services.ledger.check_format,
    }
    for name, step in steps.items():
        while True:
            try:
                step()
                break
            except Exception as error:
                if not is_outage(error):
                    raise
                if time.monotonic() > deadline or not keep_waiting():
                    cause = str(error).splitlines()[0]
                    raise Unavailable("storage_unavailable", f"{name} does not answer: {cause}") from None
                time.sleep(0.05)
    services.ledger.redis.close()


def forget_last_run(environment: Environment) -> None:
    """After a quick restart, its worker would make the service seem ready."""
    ledger = Services(environment).ledger
    presence.forget_all(ledger)
    ledger.redis.close()


def nothing_in_hand(environment: Environment) -> bool:
    services = Services(environment)
    with waiting_out_outages(), services.database.connect() as db:
        return not trainings.any_unfinished(db) and not any(
            pending.any_in(db, project.id) or activity.backlog(services.ledger, project.id).documents
            for project in projects.every(db)
        )
    return False


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
