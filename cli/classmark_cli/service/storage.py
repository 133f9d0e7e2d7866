"""Getting the database and Redis ready before any role starts."""

import contextlib
import sys
import time
from collections.abc import Callable

import redis

from classmark.environment import Environment
from classmark.errors import Unavailable
from classmark.server.addresses import AddressRules
from classmark.server.services import Services, is_outage
from classmark.server.store import database

PATIENCE_SECONDS = 60  # for a server that does not answer at all
PROGRESS_SECONDS = 5


class RedisLoadWatch:
    """Tells whether Redis is still loading its data from disk, and prints its progress now and then."""

    def __init__(self, url: str) -> None:
        self._redis = redis.Redis.from_url(url, protocol=2, socket_timeout=15, retry=None)
        self._next_report = time.monotonic() + 1  # a brief load is not worth a line

    def is_loading(self) -> bool:
        with contextlib.suppress(redis.RedisError):
            state = self._redis.info("persistence")
            if state["loading"] and time.monotonic() > self._next_report:
                self._next_report = time.monotonic() + PROGRESS_SECONDS
                print(f"Redis is loading its data: {state['loading_loaded_perc']:.0f}%", file=sys.stderr)
            return bool(state["loading"])
        return False


def prepare_storage(environment: Environment, keep_waiting: Callable[[], bool] = lambda: True) -> None:
    """Migrate the database and check the ledger's format, waiting for servers that are still starting."""
    services = Services(environment)
    # A mistake in either setting is reported now, and not when a role first needs it.
    AddressRules.parse(environment.fetch_allow)
    _ = services.registry
    _retry("The database", lambda: database.migrate(environment), keep_waiting)
    watch = RedisLoadWatch(environment.redis_url or "")
    _retry("Redis", services.ledger.check_format, keep_waiting, is_loading=watch.is_loading)
    services.ledger.redis.close()


def _retry(
    server: str,
    step: Callable[[], None],
    keep_waiting: Callable[[], bool],
    is_loading: Callable[[], bool] = lambda: False,
) -> None:
    """Repeat a step until its server answers. The time that the server spends loading does not count."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return step()
        except Exception as error:
            if not is_outage(error):
                raise
            if is_loading():
                deadline = time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > deadline or not keep_waiting():
                cause = str(error).partition("\n")[0]
                raise Unavailable("storage_unavailable", f"{server} does not answer: {cause}") from None
            time.sleep(0.05)
