"""The state of each polled feed, and the entries that it has given."""

from sqlalchemy import Connection, select

from classmark.messages.base import moment
from classmark.messages.projects import FeedState
from classmark.store.projects import ProjectRecord
from classmark.store.tables import feeds


def states(db: Connection, project: ProjectRecord) -> list[FeedState]:
    rows = {
        row.url: row
        for row in db.execute(
            select(feeds).where(feeds.c.project_id == project.id, feeds.c.polled.is_not(None))
        )
    }
    return [
        FeedState(url, moment(row.polled), row.failures, row.error)
        if (row := rows.get(url))
        else FeedState(url, None, 0, None)
        for url in project.settings.feeds
    ]
