"""A worker's in-memory caches, and the thread that evicts deleted projects and model versions from them."""

import functools
import gc
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from classmark.server.services import Services, suppress_outages
from classmark.server.store import projects
from classmark.server.store.training import versions

T = TypeVar("T")
SWEEP_SECONDS = 10


class CacheKey(NamedTuple):
    """A project, and one of its model versions if the cached thing belongs to one."""

    project_id: str
    version: int | None = None


_caches: list["ProjectCache[Any]"] = []


class ProjectCache(Generic[T]):
    """A least-recently-used cache whose items also go when their project or model version does.

    The items' sizes, each 1 by default, add up to `capacity` at most. An item larger than that is kept alone.
    """

    def __init__(self, capacity: int, size: Callable[[T], int] = lambda _: 1) -> None:
        self._items = LRUCache[CacheKey, T](capacity, lambda item: min(size(item), capacity))
        self._lock = threading.Lock()
        _caches.append(self)

    def get(self, key: CacheKey) -> T | None:
        with self._lock:
            return self._items.get(key)

    def put(self, key: CacheKey, item: T) -> None:
        with self._lock:
            self._items[key] = item

    def pop(self, key: CacheKey) -> T | None:
        with self._lock:
            return self._items.pop(key, None)

    def keys(self) -> set[CacheKey]:
        with self._lock:
            return set(self._items)


@functools.cache
def start_sweeping(services: Services) -> None:
    """Start the thread that calls `sweep`, once per process, so that even an idle worker frees memory."""

    def keep_sweeping() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            with suppress_outages():
                sweep(services)

    threading.Thread(target=keep_sweeping, name="cache sweeper", daemon=True).start()


def sweep(services: Services) -> None:
    """Evict the items of deleted projects and removed versions.

    A deleted model file keeps its disk space for as long as a cached model has it memory-mapped.
    """
    if not (cached := {key for cache in _caches for key in cache.keys()}):  # noqa: SIM118 (it is no dict)
        return
    with services.database.connect() as db:
        alive = {CacheKey(project.id) for project in projects.list_all(db)}
        for project_id in {key.project_id for key in cached if key.version}:
            alive |= {CacheKey(project_id, row.version) for row in versions.retained(db, project_id)}
    if gone := cached - alive:
        for cache in _caches:
            for key in gone:
                cache.pop(key)
        gc.collect()  # an idle process would never free a model that is part of a reference cycle
