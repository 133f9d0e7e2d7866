"""The one place where the database, the ledger, the registry and Celery are wired together."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

import redis
import structlog

from classmark.environment import Environment, read_environment
from classmark.errors import Invalid
from classmark.server import broker
from classmark.server.ledger import connection
from classmark.server.registry import Registry, StoreUnavailable
from classmark.server.store import database

_ROLES = {"assign": "worker", "train": "trainer"}  # by task; every other is the fetcher's

log = structlog.get_logger()


def is_outage(error: BaseException) -> bool:
    """Whether an error means that storage is unavailable or full, so the work should be retried later."""
    refusing = isinstance(error, redis.ResponseError) and str(error).startswith(("MISCONF", "BUSY "))
    return refusing or isinstance(error, (*connection.OUTAGES, *database.OUTAGES, OSError))


def is_lasting(error: BaseException) -> bool:
    """Whether only a person can end this outage, as with a full disk. Jobs wait, but a training fails."""
    return isinstance(error, OSError) and not isinstance(
        error, (StoreUnavailable, ConnectionError, TimeoutError)
    )


@contextlib.contextmanager
def suppress_outages(**context: Any) -> Iterator[None]:
    """Log an outage and go on, for work that will be tried again."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        log.warning("storage is unavailable", error=str(error), **context)


class Services:
    """One process's connections to the database, the ledger, the model registry and Celery."""

    def __init__(self, environment: Environment) -> None:
        if not environment.redis_url:
            raise Invalid(
                "invalid_environment", "Set CLASSMARK_REDIS_URL, or use `classmark up`, which brings a Redis."
            )
        self.environment = environment
        self.database = database.connect(environment)
        self.ledger = connection.LedgerConnection(
            environment.redis_url, environment.project_memory, self.wake
        )
        # A child must not talk over its parent's connections.
        os.register_at_fork(after_in_child=lambda: self.database.dispose(close=False))

    @functools.cached_property
    def registry(self) -> Registry:
        return Registry(self.environment)

    @functools.cached_property
    def celery(self) -> Any:
        return broker.make_app(self.environment.redis_url or "")

    def wake(self, task: str) -> None:
        """Ask a task's role to run it now. If the message is lost, its periodic check finds the work."""
        try:
            broker.send_wake_up(self.ledger, _ROLES.get(task, "fetcher"), task)
        except (redis.RedisError, OSError) as error:
            log.warning("wake-up not sent", task=task, error=str(error))

    def has_wake_up(self, role: str) -> bool:
        return broker.has_wake_up(self.ledger, role)


@functools.cache
def services() -> Services:
    """Return this process's Services, which are made from the environment on first use."""
    return Services(read_environment())
