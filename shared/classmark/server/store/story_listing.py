"""Describes a project's stories, with their growth and section, for the API and for the webhook's alerts."""

import collections
import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select, update

from classmark.messages.base import utc_datetime
from classmark.messages.clusters import Cluster
from classmark.messages.projects import DAY
from classmark.schemes import SEPARATOR, fold
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents.rename_log import RenameLog
from classmark.server.store.outbound import webhook_events
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.stories import find, merge, with_story_ids
from classmark.server.store.tables import collected, stories

RUNNING_LISTED = 500
_HOUR = 3600

_Growth = dict[int, tuple[int, int]]  # a story's articles of the last hour, and of the last day


def list_stories(
    db: Connection, project: ProjectRecord, since: float | None = None, limit: int | None = None
) -> list[Cluster]:
    """List stories, fastest growing first.

    These are the running stories, which got an article within `story_window`. With `since`, they are all
    those with an article dated then or later.
    """
    if since is None:
        limit = limit or RUNNING_LISTED
    growth = _growth(db, project.id)
    sizes = db.execute(select(stories.c.id, stories.c.size).where(_listed(project, since)))
    ranked = sorted(((growth.get(story, (0, 0)), size, story) for story, size in sizes), reverse=True)
    return _describe(db, project, [story for _, _, story in ranked[:limit]], growth)


def count_stories(db: Connection, project: ProjectRecord, since: float | None = None) -> int:
    """Count the stories that `list_stories` would give with no limit."""
    return db.execute(select(func.count()).where(_listed(project, since))).scalar_one()


def describe(db: Connection, project: ProjectRecord, story: int) -> Cluster:
    """Describe one story, or the one that it has been merged into."""
    ids = [find(db, project, story).id]
    return _describe(db, project, ids, _growth(db, project.id, ids))[0]


def merge_and_describe(db: Connection, project: ProjectRecord, ids: Collection[int]) -> Cluster:
    """Merge stories as a person asked, and send the alert if together they reach `story_alert`."""
    target = merge(db, project, ids)
    send_alerts(db, project, [target])
    return describe(db, project, target)


def send_alerts(db: Connection, project: ProjectRecord, ids: Collection[int]) -> None:
    """Queue a webhook event for each of these stories that has reached `story_alert` and has had none."""
    if not (project.settings.story_alert and project.settings.webhook):
        return
    due = (
        stories.c.merged_into.is_(None)
        & ~stories.c.alerted
        & (stories.c.size >= project.settings.story_alert)
    )
    for some in in_clause_slices(ids):
        marking = update(stories).where(with_story_ids(project.id, some), due).values(alerted=True)
        if marked := sorted(db.scalars(marking.returning(stories.c.id))):
            for story in _describe(db, project, marked, _growth(db, project.id, marked)):
                webhook_events.enqueue(db, project, {"type": "story", "story": story})


def _listed(project: ProjectRecord, since: float | None) -> ColumnElement[bool]:
    is_running = stories.c.updated >= time.time() - project.settings.story_window
    mine = (stories.c.project_id == project.id) & stories.c.merged_into.is_(None)
    return mine & (is_running if since is None else stories.c.last >= since)


def _growth(db: Connection, project_id: str, ids: Collection[int] | None = None) -> _Growth:
    """Count the stories' collected articles of the last hour and day, by their dates."""
    now = time.time()

    def within(seconds: float) -> Any:
        dated = func.coalesce(collected.c.date, collected.c.time)
        return func.count().filter(collected.c.time >= now - seconds, dated >= now - seconds)

    chosen = collected.c.time >= now - DAY if ids is None else collected.c.story.in_(list(map(str, ids)))
    query = select(collected.c.story, within(_HOUR), within(DAY)).group_by(collected.c.story)
    rows = db.execute(query.where(collected.c.project_id == project_id, chosen))
    return {int(story): (hour, day) for story, hour, day in rows if story}


def _describe(db: Connection, project: ProjectRecord, ids: Sequence[int], growth: _Growth) -> list[Cluster]:
    rows: dict[int, Row[Any]] = {}
    merged = collections.defaultdict[int, list[int]](list)
    for some in in_clause_slices(ids):
        rows |= {row.id: row for row in db.execute(select(stories).where(with_story_ids(project.id, some)))}
        sources = select(stories.c.id, stories.c.merged_into).where(stories.c.project_id == project.id)
        for source, target in db.execute(sources.where(stories.c.merged_into.in_(some))):
            merged[target].append(source)
    sections = _sections(db, project, ids) if project.capabilities.uses_labels else {}
    return [
        Cluster(
            id=row.id,
            name=row.given_name or row.name,
            terms=row.terms or [],
            size=row.size,
            typical=[row.named_by] if row.named_by else [],
            named=row.given_name is not None,
            recent=growth.get(row.id, (0, 0))[0],
            today=growth.get(row.id, (0, 0))[1],
            first=utc_datetime(row.first),
            last=utc_datetime(row.last),
            section=sections.get(row.id),
            merged=sorted(merged[row.id]),
        )
        for row in (rows[story] for story in ids)
    ]


def _sections(db: Connection, project: ProjectRecord, ids: Sequence[int]) -> dict[int, str]:
    """Return the top-level category that most of each story's collected articles were given."""
    renames = RenameLog(db, project.id)
    votes = collections.defaultdict[int, collections.Counter[str]](collections.Counter)
    for some in in_clause_slices(map(str, ids)):
        answers = db.execute(
            select(collected.c.story, collected.c.label, func.max(collected.c.time), func.count())
            .where(collected.c.project_id == project.id, collected.c.story.in_(some))
            .group_by(collected.c.story, collected.c.label)
            .order_by(collected.c.story, collected.c.label)
        )
        for story, label, answered, count in answers:
            present = renames.since_time(answered).get(fold(label), label)
            votes[int(story)][present.partition(SEPARATOR)[0]] += count
    return {story: counts.most_common(1)[0][0] for story, counts in votes.items()}
