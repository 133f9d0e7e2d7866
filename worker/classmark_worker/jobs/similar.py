"""The nearest stored documents, from an index that each worker keeps in step with the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import TTLCache
from sqlalchemy import Connection

from classmark.messages.jobs import Neighbour
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.database import slices
from classmark.server.store.documents import corpus, pending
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
    revision: int = -1
    last_added: int = 0
    last_collected: int = 0

    def catch_up(self, db: Connection, project_id: str) -> None:
        revision = projects.by_id(db, project_id).revision
        if revision != self.revision:
            settled = not pending.any_in(db, project_id)  # else earlier rows are still to come
            newest = self._add(corpus.added(db, project_id, after=self.last_added), self.last_added)
            self.revision, self.last_added = revision, newest if settled else self.last_added
        self.last_collected = self._add(
            corpus.brought(db, project_id, after=self.last_collected), self.last_collected
        )

    def _add(self, rows: Iterable[corpus.Stored], newest: int) -> int:
        for part in slices(rows, 1000):
            self.neighbours.add([row.id for row in part], [pages.restore(row) for row in part])
            newest = max(newest, *(row.seq for row in part))
        return newest


_indexes = TTLCache[str, _Index](PROJECTS_KEPT, REBUILD_SECONDS)


def nearest(
    services: Services, project_id: str, documents: Sequence[tuple[str, Content]]
) -> list[list[Neighbour]]:
    from classmark_engine.similar import Neighbours

    if (index := _indexes.get(project_id)) is None:
        index = _indexes[project_id] = _Index(Neighbours())
    with services.database.connect() as db:
        index.catch_up(db, project_id)
        found = index.neighbours.nearest([content for _, content in documents], 2 * COUNT)
        stored = corpus.existing(db, project_id, {other for near in found for other, _ in near})
    return [
        [
            Neighbour(id=other, score=round(score, 4))
            for other, score in near
            if other != own and other in stored
        ][:COUNT]
        for (own, _), near in zip(documents, found, strict=True)
    ]
