"""Renews a worker's lease while it makes progress, and ends the worker when it does not."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator, Sequence

import structlog

from classmark.server.ledger import queues
from classmark.server.ledger.connection import LedgerConnection
from classmark.server.ledger.job_spec import Chunk
from classmark_worker.heartbeat import heartbeat_thread
from classmark_worker.jobs import deadline

CLAIM_SECONDS = 600  # room to download a model and to compile, on a busy machine
_FROZEN_SECONDS = 120

log = structlog.get_logger()


class Watchdog:
    """A thread that renews a worker's lease, and ends the process if a claim or a page takes too long."""

    def __init__(self, ledger: LedgerConnection) -> None:
        self._ledger = ledger
        self._held: tuple[Sequence[Chunk], float] = ((), 0)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Run the thread while the block runs."""
        try:
            with heartbeat_thread(self._beat, queues.LEASE_SECONDS / 6):
                yield
        finally:
            signal.alarm(0)

    def hold(self, chunks: Sequence[Chunk]) -> None:
        """Note the chunks that the worker now has leased."""
        self._held = chunks, time.monotonic()

    def _beat(self) -> None:
        signal.alarm(_FROZEN_SECONDS)  # if even this thread hangs, SIGALRM ends the process
        deadline.enforce()
        chunks, since = self._held
        if chunks and time.monotonic() - since > CLAIM_SECONDS:
            log.error("a claim is stuck, so this process ends", jobs=[chunk.job for chunk in chunks])
            os._exit(1)
        queues.renew(self._ledger, "assign", chunks)
