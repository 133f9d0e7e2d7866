"""A worker's copy of a stories project's state, kept in step with the ledger's log of it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import LRUCache

from classmark.server.ledger import queues
from classmark.server.ledger.connection import Link
from classmark.server.ledger.job_spec import Order

if TYPE_CHECKING:
    from classmark_engine.stories.tracker import StoryTracker

PROJECTS_KEPT = 32


@dataclass
class State:
    tracker: "StoryTracker"
    position: str | None  # in the log; None if the tracker holds changes that the log does not


_states = LRUCache[tuple[str, float], State](PROJECTS_KEPT)


@contextlib.contextmanager
def tracking(link: Link, order: Order) -> Iterator[State]:
    """The up-to-date state. It is kept for the next batch unless the caller fails, or clears its position."""
    from classmark_engine.stories.tracker import StoryTracker

    key = order.project_id, order.story_window  # the profile never changes
    state = _states.pop(key, None) or State(StoryTracker(order.story_window, order.profile), "0-0")
    while records := queues.story_records(link, order.project_id, state.position or "0-0"):
        for state.position, record in records:
            state.tracker.apply(record)
    yield state
    if state.position:
        _states[key] = state
