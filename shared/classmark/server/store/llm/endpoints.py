"""Stores the state of each project's LLM endpoint: its key, its budget and its failures.

Callers that change it hold the project's lock, so the budget holds with any number of processes.
"""

import time
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET
from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from classmark.messages.llm import LLM, LlmSettings, LlmState
from classmark.messages.projects import DAY
from classmark.server.store.database import upsert
from classmark.server.store.documents import collection, labellers
from classmark.server.store.tables import documents, llm_endpoints, llm_questions

SCHEDULE_PAUSE_SECONDS = 900  # after a round was abandoned, since failed calls use up the budget too


class Endpoint(NamedTuple):
    """A row of `llm_endpoints`, without the key."""

    day: int = 0
    calls: int = 0
    training: str | None = None
    waits_until: float = 0
    retry_at: float = 0
    failures: int = 0
    error: str | None = None
    gave_up: float | None = None
    exhausted: bool = False

    @property
    def calls_today(self) -> int:
        return self.calls if self.day == today() else 0

    def calls_left(self, llm: LlmSettings) -> int:
        return max(llm.daily_calls - self.calls_today, 0)

    @property
    def failed_recently(self) -> bool:
        """Whether a round was abandoned so recently that scheduled trainings should not call the LLM."""
        return self.gave_up is not None and time.time() < self.gave_up + SCHEDULE_PAUSE_SECONDS


def today() -> int:
    """Return the number of the present day in UTC."""
    return int(time.time() // DAY)


def find(db: Connection, project_id: str) -> Endpoint:
    row = db.execute(select(*llm_endpoints.c[Endpoint._fields]).filter_by(project_id=project_id)).first()
    return Endpoint(*row or ())


def key(db: Connection, project_id: str) -> str | None:
    """Return the key that the endpoint is called with."""
    found: str | None = db.scalar(select(llm_endpoints.c.key).filter_by(project_id=project_id))
    return found


def set_columns(db: Connection, project_id: str, **values: Any) -> None:
    db.execute(update(llm_endpoints).filter_by(project_id=project_id).values(values))


def apply_setting(
    db: Connection, project_id: str, before: LlmSettings | None, after: LlmSettings | None
) -> LlmSettings | None:
    """Store the key of a changed `llm` setting, and return the setting without it.

    If the URL changes, the old key is dropped. The count of today's calls is never reset.
    """
    if after == before:
        return after
    db.execute(upsert(db, llm_endpoints).values(project_id=project_id).on_conflict_do_nothing())
    set_columns(db, project_id, failures=0, error=None, gave_up=None, exhausted=False)
    if not (before and after and before.url == after.url):
        set_columns(db, project_id, key=None, retry_at=0)
    if not (before and after and (before.url, before.model) == (after.url, after.model)):
        db.execute(delete(llm_questions).filter_by(project_id=project_id))
        set_columns(db, project_id, waits_until=0)
    if after and after.key is not UNSET:
        set_columns(db, project_id, key=(after.key or "").strip() or None)
    return after and msgspec.structs.replace(after, key=UNSET)


def round_is_open(project_id: ColumnElement[str]) -> ColumnElement[bool]:
    """Build the condition that a project's training is waiting for the LLM's answers."""
    return exists().where(llm_endpoints.c.project_id == project_id, llm_endpoints.c.waits_until > time.time())


def open_rounds(db: Connection) -> dict[str, float]:
    """Map the id of each project that waits for answers to the time from which it may call."""
    query = select(*llm_endpoints.c["project_id", "retry_at"]).where(
        llm_endpoints.c.waits_until > time.time()
    )
    return {row.project_id: row.retry_at for row in db.execute(query)}


def may_ask(db: Connection, project_id: str, llm: LlmSettings, last_training: float) -> bool:
    """Whether a scheduled training would have calls to spend, and documents to spend them on."""
    endpoint = find(db, project_id)
    is_ready = endpoint.retry_at < time.time() and not endpoint.failed_recently
    if not (is_ready and endpoint.calls_left(llm)):
        return False
    return not endpoint.exhausted or collection.newest_time(db, project_id) > last_training


def describe(db: Connection, project_id: str) -> LlmState:
    """Return the state of a project's endpoint as the API shows it."""
    endpoint = find(db, project_id)
    labels = select(func.count()).where(
        documents.c.project_id == project_id, documents.c.current, labellers.given_by(project_id, LLM)
    )
    return LlmState(
        has_key=key(db, project_id) is not None,
        calls_today=endpoint.calls_today,
        labels=db.execute(labels).scalar_one(),
        error=endpoint.error if endpoint.gave_up else None,
    )
