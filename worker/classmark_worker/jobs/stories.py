"""Assigns claimed articles to news stories.

Each worker caches a story tracker per project. Trackers stay in sync by appending their changes to the
project's story log in Redis, and replaying the changes of others.
"""

import contextlib
import operator
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from classmark.errors import NotFound
from classmark.server.ledger import activity, story_log
from classmark.server.ledger.job_spec import JobSpec
from classmark.server.services import Services
from classmark.server.store import projects, stories, story_listing
from classmark_engine.contract import Answer, Membership
from classmark_worker.jobs.caches import CacheKey, ProjectCache
from classmark_worker.jobs.items import Item

if TYPE_CHECKING:
    from classmark_engine.stories.articles import Submitted
    from classmark_engine.stories.tracker import Assignment, RequestedMerge, StoryTracker

MAX_CACHED = 32


@dataclass
class StoryState:
    """A project's story tracker, and the last entry of the log that it reflects."""

    tracker: "StoryTracker"
    log_end: str | None  # None if the tracker holds changes that the log does not


_states = ProjectCache[StoryState](MAX_CACHED)


@dataclass
class StoryClaim:
    """Assigns the articles of one claim to stories.

    Call `answer`, store the documents, call `send_alerts`, publish the results, and then call `published`.
    """

    services: Services
    spec: JobSpec
    state: StoryState
    log_end: str  # the story log's last entry; publishing fails if another has been added since
    record: bytes = b""
    _grown: list[int] = field(default_factory=list)
    _merged: list[int] = field(default_factory=list)
    _first_new_id: int = 0

    def answer(self, items: Sequence[Item]) -> list[Answer]:
        """Return each article's story, under the name that a person gave it, if any."""
        from classmark_engine.stories.articles import Submitted

        tracker, project_id = self.state.tracker, self.spec.project_id
        articles = [Submitted(item.document.id, item.content, item.event_time) for item in items]
        _choose_encoder(tracker, self.spec, items)
        if self.spec.trial:
            answers = tracker.peek(articles, time.time())
        else:
            answers = self._assign(articles, job=items[0].chunk.job)
        memberships = [answer.cluster for answer in answers if answer.cluster]
        if self.spec.trial:
            self._follow_pending_merges(memberships)
        with self.services.database.connect() as db:
            names = stories.given_names(db, project_id, {story["id"] for story in memberships})
        for story in memberships if names else ():
            story["name"] = names.get(story["id"], story["name"])
        return answers

    def send_alerts(self) -> None:
        """Queue webhook alerts for the existing stories that have reached `story_alert` articles.

        Alerts for new stories wait for `published`, since those get other ids if the results are dropped.
        """
        self._alert([story for story in self._grown if story < self._first_new_id])

    def published(self, log_entry: str | None) -> None:
        """Complete the merges and alert on new stories, once the results have been published.

        `log_entry` is the id of the story log's last entry. If it is None, the results were dropped, and the
        tracker is only marked as out of sync with the log.
        """
        if self.spec.trial:
            return
        self.state.log_end = log_entry
        if log_entry and self._merged:
            with self.services.database.begin() as db:
                stories.finish_merges(db, self.spec.project_id, self._merged)
        if log_entry:
            self._alert([story for story in self._grown if story >= self._first_new_id])

    def _alert(self, ids: list[int]) -> None:
        if ids:
            with contextlib.suppress(NotFound), self.services.database.begin() as db:
                story_listing.send_alerts(db, projects.lock(db, self.spec.project_id), ids)

    def _follow_pending_merges(self, memberships: Sequence[Membership]) -> None:
        """Apply the requested merges to the answers of a trial (dry run), whose tracker does not merge."""
        with self.services.database.connect() as db:
            targets = {row.source: row for row in stories.pending_merges(db, self.spec.project_id)}
        for story in memberships:
            if target := targets.get(story["id"]):
                story["merged"] = [*story.get("merged", ()), story["id"]]
                story["id"], story["name"] = target.id, target.name

    def _assign(self, articles: Sequence["Submitted"], job: str) -> list[Answer]:
        from classmark_engine.stories.tracker import RequestedMerge

        tracker, project_id = self.state.tracker, self.spec.project_id
        with self.services.database.connect() as db:
            free_id, pending = stories.next_free_id(db, project_id), stories.pending_merges(db, project_id)
        if free_id > tracker.free_id:  # an earlier attempt was dropped, or Redis was lost
            # A dropped attempt goes to the back of the queue, so it may be another job's.
            unfinished = activity.open_jobs(self.services.ledger, project_id)
            with self.services.database.begin() as db:
                stories.discard_unpublished(db, project_id, tracker.free_id, unfinished)
            tracker.free_id = free_id
        requested = [
            RequestedMerge(
                source=row.source, target=row.id, name=row.name, named_by=row.named_by, articles=row.size
            )
            for row in pending
        ]
        self.state.log_end, self._first_new_id = None, tracker.free_id
        assignment = tracker.assign(articles, time.time(), requested)
        self.record, self._merged = assignment.record, [merge.source for merge in requested]
        with contextlib.suppress(NotFound):  # the project is gone
            self._save(assignment, requested, job)
        return assignment.answers

    def _save(self, assignment: "Assignment", requested: Sequence["RequestedMerge"], job: str) -> None:
        """Store what changed, before publishing, so that a story is listed once a result names it."""
        with self.services.database.begin() as db:
            project = projects.lock(db, self.spec.project_id)
            stories.use_ids(db, project.id, below=self.state.tracker.free_id)
            for merge in requested:  # a worker may have stored articles under the old id since the merge
                stories.move_articles(db, project, [merge.source], merge.target)
            for source, target in assignment.merges:
                with contextlib.suppress(NotFound):  # none of a story's articles was ever stored
                    stories.merge(db, project, [source, target])
                    self._merged.append(source)
            stories.save(db, project.id, job, list(map(msgspec.structs.asdict, assignment.stories)))
        if alert := project.settings.story_alert:
            self._grown = [story.id for story in assignment.stories if story.size >= alert]


@contextlib.contextmanager
def story_claim(services: Services, spec: JobSpec) -> Iterator[StoryClaim]:
    """Yield a `StoryClaim` whose tracker has caught up with the story log.

    Afterwards the tracker is cached again, unless it holds changes that were not published.
    """
    key = CacheKey(spec.project_id)
    state = _states.pop(key)
    if not (state and state.tracker.window == spec.story_window and _catch_up(services, spec, state)):
        state = _replay_log(services, spec)
    yield StoryClaim(services, spec, state, log_end=state.log_end or "")
    if state.log_end:
        _states.put(key, state)


def _choose_encoder(tracker: "StoryTracker", spec: JobSpec, items: Sequence[Item]) -> None:
    """Give the tracker the job's encoder. `auto` keeps that of the running stories, if there are any."""
    from classmark_engine.encoder.model import choose_encoder

    name = spec.encoder
    if name == "auto" and tracker.running_encoder in ("english", "multilingual"):
        name = tracker.running_encoder
    tracker.encoder = choose_encoder(spec.profile, name, [item.content for item in items])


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
    from classmark_engine.stories.tracker import StoryTracker

    tracker = StoryTracker(spec.story_window)
    entries = list(story_log.read(services.ledger, spec.project_id))
    # Erasing an article rewrites its records. If that happens during the read, keep the rewritten copy.
    newest = {entry.position: entry for entry in entries}
    for entry in sorted(newest.values(), key=operator.attrgetter("replay_order")):
        tracker.apply(entry.record)
    return StoryState(tracker, entries[-1].id if entries else story_log.START)
