"""Finds the nearest stored documents, in an index that each worker keeps in step with the database."""

import functools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from classmark.messages.jobs import Neighbour
from classmark.messages.projects import Settings
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import corpus, pending
from classmark_engine.page import Content
from classmark_worker import pages
from classmark_worker.jobs.caches import CacheKey, ProjectCache

if TYPE_CHECKING:
    from classmark_engine.similar import SimilarityIndex

COUNT = 5
MAX_CACHED_DOCUMENTS = 1_000_000  # of all projects together, at about a kilobyte each
REBUILD_SECONDS = 600  # a rebuild drops deleted documents, and picks up new content under a known id
_EMBEDDED_SIZE = 3  # a document with an embedding takes the memory of this many without
_EMPTY_INDEX_DOCUMENTS = 8000  # an empty index takes the memory of this many documents


@dataclass
class _Index:
    """One project's similarity index, with the last rows of added and collected documents that it holds."""

    neighbours: "SimilarityIndex"
    encoder_settings: tuple[str, str]  # the profile and the encoder that it was built for
    built: float = field(default_factory=time.monotonic)
    size: int = _EMPTY_INDEX_DOCUMENTS
    revision: int = -1
    last_added: int = 0
    last_collected: int = 0

    def catch_up(self, db: Connection, project_id: str) -> None:
        revision = projects.by_id(db, project_id).revision
        if revision != self.revision:
            complete = not pending.any_in_project(db, project_id)  # else earlier rows are still to come
            newest = self._add(corpus.added(db, project_id, after=self.last_added), self.last_added)
            self.revision, self.last_added = revision, newest if complete else self.last_added
        self.last_collected = self._add(
            corpus.collected_only(db, project_id, after=self.last_collected), self.last_collected
        )

    def _add(self, rows: Iterable[corpus.CorpusDocument], newest: int) -> int:
        for part in in_clause_slices(rows, 1000):
            self.neighbours.add([row.id for row in part], [pages.from_stored(row) for row in part])
            self.size += len(part) * (_EMBEDDED_SIZE if self.encoder_settings[0] == "accurate" else 1)
            newest = max(newest, *(row.seq for row in part))
        return newest


_indexes = ProjectCache[_Index](MAX_CACHED_DOCUMENTS, size=lambda index: index.size)


def _take_index(project_id: str, settings: Settings) -> _Index:
    """Take the project's index out of the cache, or start a new one if it is old or its encoder changed."""
    from classmark_engine.encoder.model import choose_encoder
    from classmark_engine.similar import SimilarityIndex

    index, wanted = _indexes.pop(CacheKey(project_id)), (settings.profile, settings.encoder)
    if index and index.encoder_settings == wanted and time.monotonic() <= index.built + REBUILD_SECONDS:
        return index
    choose = functools.partial(choose_encoder, *wanted) if settings.profile == "accurate" else None
    return _Index(SimilarityIndex(choose), wanted)


def nearest(
    services: Services, project_id: str, documents: Sequence[tuple[str, Content]]
) -> list[list[Neighbour]]:
    """For each document, given with its id, list the project's most similar other documents, best first."""
    with services.database.connect() as db:
        index = _take_index(project_id, projects.by_id(db, project_id).settings)
        index.catch_up(db, project_id)
        _indexes.put(CacheKey(project_id), index)
        found = index.neighbours.nearest([content for _, content in documents], 2 * COUNT)
        stored = corpus.existing_ids(db, project_id, {other for near in found for other, _ in near})
    return [
        [
            Neighbour(id=other, score=round(score, 4))
            for other, score in near
            if other != own and other in stored
        ][:COUNT]
        for (own, _), near in zip(documents, found, strict=True)
    ]
