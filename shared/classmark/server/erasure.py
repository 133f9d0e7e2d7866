"""Erases an article from a project's stories: its entry for duplicate detection, and its headline as a name.

The structs here copy the format of `classmark_engine.stories.record`, which the API may not import. A test
checks that the two agree.
"""

from typing import Any

import msgspec

from classmark.server.ledger import story_log
from classmark.server.services import Services
from classmark.server.store import stories
from classmark.server.store.projects import ProjectRecord

_RECORD_VERSION = 2
_NAME_LENGTH = 80


class _Story(msgspec.Struct, array_like=True, gc=False):
    id: int
    name: str
    size: int
    keys: msgspec.Raw
    weights: msgspec.Raw
    embedding: msgspec.Raw
    named_by: str = ""
    articles: int = 0
    span: Any = (0.0, 0.0)
    language: Any = None
    merged: Any = ()
    cohesion: float = 1.0


class _Original(msgspec.Struct, array_like=True, gc=False):
    id: str
    story: int
    sketch: msgspec.Raw


class _Change(msgspec.Struct, array_like=True):
    stories: list[_Story]
    originals: list[_Original]
    encoder: Any = None


class _Record(msgspec.Struct, array_like=True):
    version: tuple[int, Any]
    time: float
    free_id: int
    change: _Change


def erase_from_stories(services: Services, project: ProjectRecord, document_id: str) -> bool:
    """Remove every trace of an article from the stories, and return whether there was any.

    Call it before the stored document is erased, and outside a transaction. A story that the article named
    takes the headline of its earliest other collected article or, if it has none, of the next to join it.
    """
    had_stories = project.capabilities.uses_labels and project.free_cluster_id > 1
    if not (project.capabilities.tracks_stories or had_stories):
        return False
    erasure, rewritten, last_seen = _Erasure(services, project.id, document_id), [], story_log.START
    while True:  # repeat if workers added records meanwhile, which may hold the headline too
        for entry in story_log.read(services.ledger, project.id, last_seen):
            last_seen = entry.id
            if record := erasure.remove_from(entry.record):
                rewritten.append(entry._replace(record=record))
        if not rewritten or story_log.rewrite(services.ledger, project.id, rewritten, last_seen=last_seen):
            break
    erasure.remove_from_database()
    return bool(rewritten or erasure.own)


class _Erasure:
    """Goes through a project's story records in order, and takes one article out of each."""

    def __init__(self, services: Services, project_id: str, document_id: str) -> None:
        self._database, self._project_id, self._document_id = services.database, project_id, document_id
        with self._database.connect() as db:
            # The ids of the stories that the article is known to be in.
            self.own = stories.stories_of(db, project_id, document_id)
        self._replacements: dict[int, stories.Article | None] = {}

    def remove_from(self, encoded: bytes) -> bytes | None:
        """The record without the article, or None if it has nothing of it."""
        record = msgspec.msgpack.decode(encoded, type=_Record)
        change = record.change
        self.own.update(original.story for original in change.originals if original.id == self._document_id)
        kept = [original for original in change.originals if original.id != self._document_id]
        changed, change.originals = len(kept) < len(change.originals), kept
        for story in change.stories:
            if story.named_by == self._document_id or not self.own.isdisjoint(story.merged):
                self.own.add(story.id)
            if story.id not in self.own:
                continue
            changed, story.articles = True, max(story.articles - 1, 0)
            # Records of version 1 do not say which article named a story, so assume that this one did.
            if story.named_by in (self._document_id, ""):
                article = self._replacement(story.id)
                story.name, story.named_by = _headline(article), article.id if article else ""
        if not changed:
            return None
        record.version = (_RECORD_VERSION, record.version[1])
        return msgspec.msgpack.encode(record)

    def remove_from_database(self) -> None:
        """Take the article out of its stories' database rows, even for stories no longer in the story log."""
        with self._database.connect() as db:
            current = {stories.current_id(db, self._project_id, story) for story in self.own}
        for story in current:
            article = self._replacement(story)
            with self._database.begin() as db:
                stories.remove_article(
                    db, self._project_id, story, self._document_id, article, _headline(article)
                )

    def _replacement(self, story: int) -> stories.Article | None:
        """The article that is to name a story in place of the erased one, if it has another."""
        if story not in self._replacements:
            with self._database.connect() as db:
                article = stories.first_article(db, self._project_id, story, other_than=self._document_id)
            self._replacements[story] = article
        return self._replacements[story]


def _headline(article: stories.Article | None) -> str:
    text = article.title or article.text if article else ""
    line = " ".join(text.lstrip().partition("\n")[0].split())
    return line if len(line) <= _NAME_LENGTH else line[:_NAME_LENGTH].rsplit(" ", 1)[0] + "…"
