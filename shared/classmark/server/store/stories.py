"""A project's stories in the database: what workers report of them, their names, and their merges.

Workers match articles against the story log in Redis. These rows are what people see, and they outlive it.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, case, delete, func, select, update

from classmark.errors import Invalid, NotFound
from classmark.server.store.database import in_clause_slices, upsert
from classmark.server.store.documents.collection import stored_labels, with_ids
from classmark.server.store.outbound import webhook_events
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.tables import collected, projects, stories


class Article(NamedTuple):
    """A collected document of a story."""

    id: str
    title: str
    text: str


def with_story_ids(project_id: str, ids: Collection[int]) -> ColumnElement[bool]:
    """Build the condition for a project's stories that have these ids."""
    return (stories.c.project_id == project_id) & stories.c.id.in_(ids)


def next_free_id(db: Connection, project_id: str) -> int:
    """Return the next unused story id. The story log has this counter too, but Redis can lose its data."""
    return db.scalar(select(projects.c.free_cluster_id).where(projects.c.id == project_id)) or 1


def use_ids(db: Connection, project_id: str, below: int) -> None:
    """Record that all story ids below this one are taken."""
    behind = (projects.c.id == project_id) & (projects.c.free_cluster_id < below)
    db.execute(update(projects).where(behind).values(free_cluster_id=below))


def save(db: Connection, project_id: str, job: str, changed: Sequence[dict[str, Any]]) -> None:
    """Store stories that a job started or joined, each with id, name, named_by, terms, size, first and last.

    Terms of None leave the stored ones. This is safe to repeat.
    """
    if not changed:
        return
    new = upsert(db, stories)
    statement = new.on_conflict_do_update(
        index_elements=["project_id", "id"],
        set_={name: new.excluded[name] for name in ("name", "named_by", "size", "updated")}
        | {
            "terms": func.coalesce(new.excluded.terms, stories.c.terms),
            "first": case((new.excluded.first < stories.c.first, new.excluded.first), else_=stories.c.first),
            "last": case((new.excluded.last > stories.c.last, new.excluded.last), else_=stories.c.last),
        },
        where=stories.c.merged_into.is_(None),
    )
    shared = {"project_id": project_id, "job": job, "updated": time.time()}
    db.execute(statement, [story | shared for story in changed])


def discard_unpublished(db: Connection, project_id: str, from_id: int, jobs: Collection[str]) -> None:
    """Delete the stories that these jobs started in a failed attempt: those with ids from `from_id` up."""
    mine = stories.c.project_id == project_id
    for some in in_clause_slices(jobs):
        db.execute(delete(stories).where(mine, stories.c.id >= from_id, stories.c.job.in_(some)))


def current_id(db: Connection, project_id: str, story: int) -> int:
    """The id of the story that this one has been merged into, or else its own."""
    return db.scalar(select(stories.c.merged_into).where(with_story_ids(project_id, [story]))) or story


def find(db: Connection, project: ProjectRecord, story: int) -> Row[Any]:
    """The row of a story, or of the one that it has been merged into. Raise NotFound if there is none."""
    current = current_id(db, project.id, story)
    if row := db.execute(select(stories).where(with_story_ids(project.id, [current]))).first():
        return row
    raise NotFound("unknown_cluster", f"{project.name!r} has no story {story}.")


def names(db: Connection, project_id: str, ids: Collection[int]) -> dict[int, str]:
    """The names under which these stories are listed."""
    query = select(stories.c.id, func.coalesce(stories.c.given_name, stories.c.name))
    return dict(db.execute(query.where(with_story_ids(project_id, ids))).all())


def given_names(db: Connection, project_id: str, ids: Collection[int]) -> dict[int, str]:
    """The names that people have given to any of these stories."""
    named = select(stories.c.id, stories.c.given_name).where(stories.c.given_name.is_not(None))
    return {
        row.id: row.given_name
        for some in in_clause_slices(ids)
        for row in db.execute(named.where(with_story_ids(project_id, some)))
    }


def give_name(db: Connection, project: ProjectRecord, story: int, name: str | None) -> None:
    """Store the name that a person gave a story. None brings back its headline."""
    _set(db, project.id, find(db, project, story).id, given_name=name)


def merge(db: Connection, project: ProjectRecord, ids: Collection[int]) -> int:
    """Merge stories into the oldest of them, tell the webhook, and return its id.

    The caller holds the project's lock. Workers learn of the merge from `pending_merges`.
    """
    if len(set(ids)) < 2:
        raise Invalid("invalid_request", "Give the ids of at least two stories to merge.")
    rows = sorted({row.id: row for row in (find(db, project, story) for story in ids)}.items())
    (target, _), sources = rows[0], [story for story, _ in rows[1:]]
    if not sources:
        return int(target)
    merged = [row for _, row in rows]
    _set(
        db,
        project.id,
        target,
        size=sum(row.size for row in merged),
        first=min(row.first for row in merged),
        last=max(row.last for row in merged),
        updated=max(row.updated for row in merged),
        alerted=any(row.alerted for row in merged),
        given_name=next((row.given_name for row in merged if row.given_name), None),
    )
    mine = stories.c.project_id == project.id
    db.execute(update(stories).where(mine, stories.c.merged_into.in_(sources)).values(merged_into=target))
    db.execute(
        update(stories)
        .where(with_story_ids(project.id, sources))
        .values(merged_into=target, merge_pending=True, name="", named_by="", terms=None, given_name=None)
    )
    move_articles(db, project, sources, target)
    webhook_events.enqueue(db, project, {"type": "merge", "ids": sources, "into": target})
    return int(target)


def move_articles(db: Connection, project: ProjectRecord, sources: Collection[int], target: int) -> None:
    """Put the collected documents of some stories into another."""
    values: dict[str, Any] = {"story": str(target)}
    if not project.capabilities.uses_labels:  # the story's id is then the answer
        values |= {"label": str(target), "label_bits": stored_labels(str(target))[1]}
    members = (collected.c.project_id == project.id) & collected.c.story.in_(list(map(str, sources)))
    db.execute(update(collected).where(members).values(values))


def pending_merges(db: Connection, project_id: str) -> Sequence[Row[Any]]:
    """Return the merges that the story log may still lack.

    Each row has the columns of the story that was merged into, plus `source`, the id of the story that was
    merged.
    """
    source = stories.alias("source")
    into = (stories.c.project_id == source.c.project_id) & (stories.c.id == source.c.merged_into)
    query = select(source.c.id.label("source"), stories).join_from(source, stories, into)
    return db.execute(
        query.where(source.c.project_id == project_id, source.c.merge_pending.is_not(None))
    ).all()


def finish_merges(db: Connection, project_id: str, sources: Collection[int]) -> None:
    """Record that the story log has the merges of these stories."""
    for some in in_clause_slices(sources):
        db.execute(update(stories).where(with_story_ids(project_id, some)).values(merge_pending=None))


def expire(db: Connection, project_id: str, before: float) -> None:
    """Delete the stories that no article has arrived for since this time, and those merged into them."""
    mine = stories.c.project_id == project_id
    expired = select(stories.c.id).where(mine, stories.c.merged_into.is_(None), stories.c.updated < before)
    for column in stories.c.merged_into, stories.c.id:
        db.execute(delete(stories).where(mine, column.in_(expired.correlate(None))))


def stories_of(db: Connection, project_id: str, document_id: str) -> set[int]:
    """Return the ids of the story that a collected document is in, and of any named after its headline."""
    member = db.scalar(select(collected.c.story).where(with_ids(collected, project_id, [document_id])))
    named = select(stories.c.id).where(stories.c.project_id == project_id, stories.c.named_by == document_id)
    return {*db.scalars(named), *([int(member)] if member else [])}


def first_article(db: Connection, project_id: str, story: int, *, other_than: str) -> Article | None:
    """The earliest collected document of a story, passing over the one with the given id."""
    row = db.execute(
        select(collected.c.id, collected.c.title, func.substr(collected.c.text, 1, 1000))
        .where(collected.c.project_id == project_id)
        .where(collected.c.story == str(current_id(db, project_id, story)), collected.c.id != other_than)
        .order_by(collected.c.time + 0, collected.c.seq)  # an expression, or SQLite would walk the project
        .limit(1)
    ).first()
    return Article(*row) if row else None


def remove_article(
    db: Connection, project_id: str, story: int, document_id: str, replacement: Article | None, headline: str
) -> None:
    """Take an erased article out of a story's size, name and terms. A story that is left empty is deleted.

    `replacement` is another article of the story, and `headline` is that one's.
    """
    this = with_story_ids(project_id, [story])
    if not (row := db.execute(select(stories).where(this)).first()):
        return
    if row.size <= 1:
        db.execute(delete(stories).where(this))
        _update_waiting_alerts(db, project_id, story)
        return
    other_text = f"{replacement.title} {replacement.text}".lower() if replacement else ""
    _set(db, project_id, story, size=row.size - 1, terms=[t for t in row.terms or () if t in other_text])
    if row.named_by in (document_id, ""):  # the first release did not record which article named a story
        _set(db, project_id, story, name=headline, named_by=replacement.id if replacement else "")
    _update_waiting_alerts(db, project_id, story)


def _update_waiting_alerts(db: Connection, project_id: str, story: int) -> None:
    """Give a story's undelivered alerts its present name and terms, or drop them if the story is gone."""
    row = db.execute(select(stories).where(with_story_ids(project_id, [story]))).first()
    merged = select(stories.c.id).where(stories.c.project_id == project_id, stories.c.merged_into == story)
    ids = {story, *db.scalars(merged)}
    for event in webhook_events.waiting(db, project_id):
        body = msgspec.json.decode(event.body)
        if body["type"] != "story" or body["story"]["id"] not in ids:
            continue
        if row is None:
            webhook_events.remove(db, project_id, event)
            continue
        typical = [row.named_by] if row.named_by else []
        body["story"] |= {"name": row.given_name or row.name, "terms": row.terms or [], "typical": typical}
        webhook_events.replace(db, project_id, event._replace(body=msgspec.json.encode(body).decode()))


def _set(db: Connection, project_id: str, story: int, **values: Any) -> None:
    db.execute(update(stories).where(with_story_ids(project_id, [story])).values(values))
