"""Limits how many requests may wait or hold a large body, so that the API keeps threads and memory free."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from classmark import limits
from classmark.errors import Full

T = TypeVar("T")
THREADS = 48
STALL_SECONDS = 30  # a client that sends or reads nothing for this long is disconnected
LARGE_BODY_BYTES = 4 << 20
_waiters = threading.BoundedSemaphore(THREADS * 2 // 3)
_large_bodies = threading.BoundedSemaphore(4)


@contextlib.contextmanager
def wait_slot(seconds: float) -> Iterator[float]:
    """Yield the seconds that this request may wait, which is 0 if too many requests are waiting already."""
    if not seconds or not _waiters.acquire(blocking=False):
        yield 0
        return
    try:
        yield min(seconds, limits.WAIT_SECONDS)
    finally:
        _waiters.release()


def poll(read: Callable[[], T], unfinished: Callable[[T], bool], seconds: float) -> T:
    """Call `read` again while `unfinished(value)` is true, for up to `seconds`. Return the last value."""
    with wait_slot(seconds) as allowed:
        deadline = time.monotonic() + allowed
        while unfinished(found := read()) and time.monotonic() < deadline:
            time.sleep(0.05)
    return found


@contextlib.contextmanager
def large_body_slot() -> Iterator[None]:
    """Hold one of the few slots for a large body, which takes several times its size in memory."""
    if not _large_bodies.acquire(timeout=10):
        raise Full("too_busy", "Too many large requests are being read at once. Retry shortly.")
    try:
        yield
    finally:
        _large_bodies.release()
