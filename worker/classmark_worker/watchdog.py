"""Renews a worker's lease while it makes progress, and ends the worker when it does not."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence

import structlog

from classmark.ledger import lanes
from classmark.ledger.link import Link
from classmark.ledger.orders import Chunk
from classmark_worker.heartbeat import beating

DOCUMENT_SECONDS = 10
BATCH_SECONDS = 600  # room to download a model and to compile, on a busy machine
_FROZEN_SECONDS = 120

log = structlog.get_logger()


class Watchdog:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._held: tuple[Sequence[Chunk], float] = ((), 0)
        self._document: tuple[Callable[[], None], float] | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            with beating(self._beat, lanes.LEASE_SECONDS / 6):
                yield
        finally:
            signal.alarm(0)

    def hold(self, chunks: Sequence[Chunk]) -> None:
        self._held = chunks, time.monotonic()

    @contextlib.contextmanager
    def deadline(self, give_up: Callable[[], None]) -> Iterator[None]:
        """Around the work on one document. CPU time counts, so that a busy machine fails none."""
        self._document = give_up, time.process_time()
        try:
            yield
        finally:
            self._document = None

    def _beat(self) -> None:
        signal.alarm(_FROZEN_SECONDS)  # the kernel ends a process in which not even this thread runs
        (chunks, since), document = self._held, self._document
        if document and time.process_time() - document[1] > DOCUMENT_SECONDS:
            document[0]()
            self._end(chunks)
        elif chunks and time.monotonic() - since > BATCH_SECONDS:
            self._end(chunks)
        elif chunks:
            lanes.renew(self._link, "assign", chunks)

    def _end(self, chunks: Sequence[Chunk]) -> None:
        log.error("a deadline passed, so this process ends", jobs=[chunk.job for chunk in chunks])
        os._exit(1)  # compiled code cannot be interrupted; Celery starts another process
