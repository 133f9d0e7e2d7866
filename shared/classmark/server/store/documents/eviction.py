"""Keeping each project's collected documents within their age, count and bytes."""

import math
import threading
import time
from typing import Any

from cachetools import TTLCache, cached
from sqlalchemy import Connection, Engine, bindparam, delete, func, select

from classmark import limits
from classmark.server.store import driver
from classmark.server.store.tables import collected

EVICTED_AT_ONCE = 2000  # short transactions, since SQLite has one writer at a time
_HORIZON_SECONDS = 0.3

_MINE = collected.c.project_id == bindparam("project")
_LAST_KEPT = (
    select(collected.c.time)
    .where(_MINE)
    .order_by(collected.c.time.desc())
    .offset(bindparam("newer"))
    .limit(1)
)
_TOO_OLD = select(collected.c.seq).where(_MINE, collected.c.time < bindparam("horizon"))
_DROP = delete(collected).where(
    collected.c.seq.in_(_TOO_OLD.order_by(collected.c.time).limit(bindparam("most")).correlate(None))
)


def oldest_time(db: Connection, project_id: str) -> float:
    return (
        db.scalar(select(func.min(collected.c.time)).where(collected.c.project_id == project_id)) or math.inf
    )


def evict(engine: Engine, project_id: str, keep_seconds: float) -> None:
    """Drop the oldest until the rest are within the age, the count and the bytes allowed."""
    mine = collected.c.project_id == project_id
    oldest = (
        select(collected.c.seq, collected.c.time, collected.c.size).where(mine).order_by(collected.c.time)
    )
    with engine.connect() as db:
        count, size = db.execute(select(func.count(), func.sum(collected.c.size)).where(mine)).one()
    cutoff = time.time() - keep_seconds
    while count:
        doomed = []
        with engine.begin() as db:
            for seq, arrived, length in db.execute(oldest.limit(EVICTED_AT_ONCE)).all():
                if (
                    arrived >= cutoff
                    and count <= limits.COLLECTED_DOCUMENTS
                    and size <= limits.COLLECTED_BYTES
                ):
                    break
                doomed.append(seq)
                count, size, newest = count - 1, size - length, arrived
            if doomed:  # the time spares a document that a job has brought again meanwhile
                db.execute(delete(collected).where(collected.c.seq.in_(doomed), collected.c.time <= newest))
        if len(doomed) < EVICTED_AT_ONCE:
            return


@cached(TTLCache(math.inf, _HORIZON_SECONDS), lock=threading.Lock())
def horizon(engine: Engine, project_id: str) -> float | None:
    """The time before which a project's documents are too many. Finding it takes milliseconds."""
    row = driver.first_row(engine, _LAST_KEPT, project=project_id, newer=limits.COLLECTED_DOCUMENTS - 1)
    return row[0] if row else None


def making_way(engine: Engine, project_id: str, most: int) -> tuple[str, list[Any]] | None:
    """A statement that drops some of what `evict` would drop later; None while the project has room."""
    before = horizon(engine, project_id)
    return driver.bound(engine, _DROP, project=project_id, horizon=before, most=most) if before else None
