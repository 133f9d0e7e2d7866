"""A project's stories in the database: the next free id, and their names in collected documents."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, cast, func, select, update

from classmark.server.store.documents.collection import with_ids
from classmark.server.store.tables import collected, projects


class Article(NamedTuple):
    """A collected document of a story."""

    id: str
    title: str
    text: str


def next_free_id(db: Connection, project_id: str) -> int:
    """The lowest id that no story has had. The story log counts too, but Redis can be lost."""
    free = db.scalar(select(projects.c.free_cluster_id).where(projects.c.id == project_id)) or 1
    if free > 1:
        return free
    highest = func.max(cast(collected.c.label, BigInteger))  # of stories from before the count was kept here
    return int(db.scalar(select(highest).where(collected.c.project_id == project_id)) or 0) + 1


def use_ids(db: Connection, project_id: str, below: int) -> None:
    """Record that all story ids below this one are taken."""
    behind = (projects.c.id == project_id) & (projects.c.free_cluster_id < below)
    db.execute(update(projects).where(behind).values(free_cluster_id=below))


def story_of(db: Connection, project_id: str, document_id: str) -> int | None:
    """The id of the story that a collected document was put in."""
    label = db.scalar(select(collected.c.label).where(with_ids(collected, project_id, [document_id])))
    return None if label is None else int(label)


def first_article(db: Connection, project_id: str, story: int, *, other_than: str) -> Article | None:
    """The earliest collected document of a story, passing over the one with the given id."""
    row = db.execute(
        select(collected.c.id, collected.c.title, func.substr(collected.c.text, 1, 1000))
        .where(collected.c.project_id == project_id, collected.c.label == str(story))
        .where(collected.c.id != other_than)
        .order_by(collected.c.time, collected.c.seq)
        .limit(1)
    ).first()
    return Article(*row) if row else None


def rename(db: Connection, project_id: str, story: int, name: str) -> None:
    """Give a story another name in all its collected documents."""
    members = (collected.c.project_id == project_id) & (collected.c.label == str(story))
    db.execute(update(collected).where(members, collected.c.story != name).values(story=name))
