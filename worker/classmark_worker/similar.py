"""The nearest stored documents, from an index that each worker keeps in step with the database."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from classmark.messages.jobs import Neighbour
from classmark.services import Services
from classmark.store import corpus, projects
from classmark.store.database import slices
from classmark_engine.page import Content
from classmark_worker import pages

if TYPE_CHECKING:
    from classmark_engine.similar import Neighbours

COUNT = 5
PROJECTS_KEPT = 4
REBUILD_SECONDS = 600  # sheds evicted documents, and picks up new content under a known id


@dataclass
class _Index:
    neighbours: "Neighbours"
    revision: int
    built: float
    newest: int = 0  # the last collected row in it

    def add(self, rows: Iterable[corpus.Stored]) -> int:
        newest = 0
        for part in slices(rows, 1000):
            self.neighbours.add([row.id for row in part], [pages.restore(row) for row in part])
            newest = max(newest, *(row.seq for row in part))
        return newest


_indexes: dict[str, _Index] = {}


def nearest(
    services: Services, project_id: str, documents: Sequence[tuple[str, Content]]
) -> list[list[Neighbour]]:
    from classmark_engine.similar import Neighbours

    with services.database.connect() as db:
        revision, index = projects.by_id(db, project_id).revision, _indexes.pop(project_id, None)
        if index is None or index.revision != revision or time.monotonic() > index.built + REBUILD_SECONDS:
            index = _Index(Neighbours(), revision, time.monotonic())
            index.add(corpus.added(db, project_id))
        index.newest = max(index.newest, index.add(corpus.brought(db, project_id, after=index.newest)))
        found = index.neighbours.nearest([content for _, content in documents], 2 * COUNT)
        stored = corpus.existing(db, project_id, {other for near in found for other, _ in near})
    _indexes[project_id] = index
    if len(_indexes) > PROJECTS_KEPT:
        del _indexes[next(iter(_indexes))]
    return [
        [
            Neighbour(id=other, score=round(score, 4))
            for other, score in near
            if other != own and other in stored
        ][:COUNT]
        for (own, _), near in zip(documents, found, strict=True)
    ]
