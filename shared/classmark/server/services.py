"""The one place where the database, the ledger, the registry and Celery are wired together."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

import celery
import kombu.exceptions
import redis
import structlog

from classmark.environment import Environment, read_environment
from classmark.errors import Invalid
from classmark.server.ledger import connection
from classmark.server.registry import Away, Registry
from classmark.server.store import database

_ROLES = {"assign": "worker", "train": "trainer"}  # by task; every other is the fetcher's
WAKE_UPS_KEPT = 64

log = structlog.get_logger()


def is_outage(error: BaseException) -> bool:
    """Whether storage is away or full, which is waited out and never blamed on a document."""
    refusing = isinstance(error, redis.ResponseError) and str(error).startswith(("MISCONF", "BUSY "))
    return refusing or isinstance(error, (*connection.OUTAGES, *database.OUTAGES, OSError))


def is_lasting(error: BaseException) -> bool:
    """Whether only a person can end this outage, as with a full disk. Jobs wait, but a training fails."""
    return isinstance(error, OSError) and not isinstance(error, (Away, ConnectionError, TimeoutError))


@contextlib.contextmanager
def waiting_out_outages(**context: Any) -> Iterator[None]:
    """Log an outage and go on, for work that will be tried again."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        log.warning("storage is unavailable", error=str(error), **context)


class Services:
    def __init__(self, environment: Environment) -> None:
        if not environment.redis_url:
            raise Invalid(
                "invalid_environment", "Set CLASSMARK_REDIS_URL, or use `classmark up`, which brings a Redis."
            )
        self.environment = environment
        self.database = database.connect(environment)
        self.ledger = connection.Link(environment.redis_url, environment.project_memory, self.wake)
        self.celery = _celery(environment.redis_url)
        # A child must not talk over its parent's connections.
        os.register_at_fork(after_in_child=lambda: self.database.dispose(close=False))

    @functools.cached_property
    def registry(self) -> Registry:
        return Registry(self.environment)

    def wake(self, task: str) -> None:
        """A message is only a wake-up. If it is lost, the role's own tick finds the work."""
        queue = _ROLES.get(task, "fetcher")  # each role has a queue of its name
        try:
            self.celery.send_task(task, queue=queue, expires=10, retry=False)
            # Celery drops an expired message only on receipt, and a busy or absent role receives none.
            self.ledger.redis.ltrim(connection.key("celery", queue), 0, WAKE_UPS_KEPT - 1)
        except (kombu.exceptions.KombuError, redis.RedisError, OSError) as error:
            log.warning("wake-up not sent", task=task, error=str(error))

    def has_wake_up(self, role: str) -> bool:
        return bool(self.ledger.redis.exists(connection.key("celery", role)))

    def await_wake_up(self, task: str, seconds: float) -> None:
        """For a task that is running, and so takes its own wake-ups in Celery's place."""
        self.ledger.send(("BLPOP", connection.key("celery", _ROLES[task]), seconds))


@functools.cache
def services() -> Services:
    return Services(read_environment())


def _celery(redis_url: str) -> Any:
    app = celery.Celery("classmark", broker=redis_url, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue="fetcher",
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,  # else a busy process takes the wake-up meant for an idle one
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
        broker_connection_max_retries=None,
        broker_transport_options={
            "global_keyprefix": connection.key("celery", ""),
            "socket_timeout": 15,
            "socket_connect_timeout": 3,
            "max_retries": 0,
        },
    )
    return app
