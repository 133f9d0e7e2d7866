"""A worker's copy of a stories project's state, kept in step with the story log in Redis."""

import contextlib
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from classmark.server.ledger import story_log
from classmark.server.ledger.job_spec import JobSpec
from classmark.server.services import Services
from classmark.server.store import stories
from classmark_worker.jobs.caches import CacheKey, ProjectCache

if TYPE_CHECKING:
    from classmark_engine.stories.tracker import StoryTracker

MAX_CACHED = 32


@dataclass
class StoryState:
    """A project's story tracker, and the last entry of the log that it reflects."""

    tracker: "StoryTracker"
    log_end: str | None  # None if the tracker holds changes that the log does not


_states = ProjectCache[StoryState](MAX_CACHED)


@contextlib.contextmanager
def current_state(services: Services, spec: JobSpec) -> Iterator[StoryState]:
    """Yield the up-to-date state, which is cached again unless the caller fails or clears `log_end`."""
    key = CacheKey(spec.project_id)
    state = _states.pop(key)
    if not (state and state.tracker.window == spec.story_window and _catch_up(services, spec, state)):
        state = _replay_log(services, spec)
    with services.database.connect() as db:
        state.tracker.free_id = max(state.tracker.free_id, stories.next_free_id(db, spec.project_id))
    yield state
    if state.log_end:
        _states.put(key, state)


def use_ids(services: Services, project_id: str, below: int) -> None:
    """Record in the database that these story ids are taken, so that a loss of Redis cannot reuse them."""
    with services.database.begin() as db:
        stories.use_ids(db, project_id, below)


def _catch_up(services: Services, spec: JobSpec, state: StoryState) -> bool:
    """Apply the records that other workers have added. Return False if the log has been rewritten or lost."""
    if not (state.log_end and story_log.contains(services.ledger, spec.project_id, state.log_end)):
        return False
    for entry in story_log.read(services.ledger, spec.project_id, state.log_end):
        if entry.position != entry.id:
            return False
        state.tracker.apply(entry.record)
        state.log_end = entry.id
    return True


def _replay_log(services: Services, spec: JobSpec) -> StoryState:
    from classmark_engine.encoder.model import choose_encoder
    from classmark_engine.stories.tracker import StoryTracker

    tracker = StoryTracker(spec.story_window, choose_encoder(spec.profile))
    entries = list(story_log.read(services.ledger, spec.project_id))
    # An erasure during the read leaves a record in both its forms, of which the later counts.
    newest = {entry.position: entry for entry in entries}
    for entry in sorted(newest.values(), key=operator.attrgetter("replay_order")):
        tracker.apply(entry.record)
    return StoryState(tracker, entries[-1].id if entries else story_log.START)
