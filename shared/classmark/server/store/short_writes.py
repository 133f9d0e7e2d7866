"""Large writes, made as a series of short transactions.

SQLite has one writer at a time, so one long transaction would hold up every project's jobs.
"""

import time
from collections.abc import Callable

from sqlalchemy import Connection, Engine

ROWS_A_STEP = 2000
_WRITE_SECONDS = 0.2
_PAUSE_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again every 0.1 s


def write_in_steps(engine: Engine, step: Callable[[Connection, int], int]) -> int:
    """Repeat `step`, each time in its own transaction, and return how many rows it wrote in all.

    `step` is given the most rows that it may write, and returns how many it wrote. The loop ends when that is
    fewer.
    """
    total, paused = 0, time.monotonic()
    while True:
        with engine.begin() as db:
            written = step(db, ROWS_A_STEP)
        total += written
        if written < ROWS_A_STEP:
            return total
        if time.monotonic() > paused + _WRITE_SECONDS:
            let_others_write(engine)
            paused = time.monotonic()


def let_others_write(engine: Engine) -> None:
    """Pause between two transactions, for long enough that a waiting writer gets SQLite's lock."""
    if engine.dialect.name == "sqlite":
        time.sleep(_PAUSE_SECONDS)
