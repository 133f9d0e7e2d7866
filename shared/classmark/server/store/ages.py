"""How old each project's expiring rows are, in one query, so that the cleanup can pass over idle projects."""

import math
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, func, select

from classmark.server.store.tables import analyses, collected, projects, stories, versions


class Ages(NamedTuple):
    """The Unix times of a project's oldest and newest rows. Each is infinity if there is no such row."""

    oldest_collected: float = math.inf
    newest_collected: float = math.inf
    oldest_analysis: float = math.inf  # when it finished
    oldest_retirement: float = math.inf  # of a model version
    oldest_story: float = math.inf  # when its last article arrived


def _per_project(aggregate: Any, column: Column[Any]) -> Any:
    return select(aggregate(column)).where(column.table.c.project_id == projects.c.id).scalar_subquery()


_AGES = select(
    projects.c.id,
    _per_project(func.min, collected.c.time).label("oldest_collected"),
    _per_project(func.max, collected.c.time).label("newest_collected"),
    _per_project(func.min, analyses.c.finished).label("oldest_analysis"),
    _per_project(func.min, versions.c.retired).label("oldest_retirement"),
    select(func.min(stories.c.updated))
    .where(stories.c.project_id == projects.c.id, stories.c.merged_into.is_(None))
    .scalar_subquery()
    .label("oldest_story"),
)


def by_project(db: Connection) -> dict[str, Ages]:
    """Return the ages of every project, by its id."""
    return {
        row["id"]: Ages(**{name: row[name] for name in Ages._fields if row[name] is not None})
        for row in db.execute(_AGES).mappings()
    }
