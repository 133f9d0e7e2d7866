"""Erases an article from a project's stories: its id as an original, and its headline as a story's name.

The records' format is that of `classmark_engine.stories.record`, which the API may not import. A test holds
the two together.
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


class _Original(msgspec.Struct, array_like=True, gc=False):
    id: str
    story: int
    sketch: msgspec.Raw


class _Record(msgspec.Struct, array_like=True):
    version: tuple[int, Any]
    time: float
    free_id: int
    change: tuple[list[_Story], list[_Original]]


def erase_from_stories(services: Services, project: ProjectRecord, document_id: str) -> bool:
    """Remove every trace of an article from the stories, and return whether there was any.

    Call it before the stored document is erased, and outside a transaction. A story that the article named
    takes the headline of its earliest other collected article or, if it has none, of the next to join it.
    """
    if not project.capabilities.tracks_stories:
        return False
    erasure, rewritten, last_seen = _Erasure(services, project.id, document_id), [], story_log.START
    while True:  # workers may add records meanwhile, and those carry the name on
        for entry in story_log.read(services.ledger, project.id, last_seen):
            last_seen = entry.id
            if record := erasure.remove_from(entry.record):
                rewritten.append(entry._replace(record=record))
        if not rewritten or story_log.rewrite(services.ledger, project.id, rewritten, last_seen=last_seen):
            break
    names = erasure.final_names()
    with services.database.begin() as db:
        for story, name in names.items():
            stories.rename(db, project.id, story, name)
    return bool(rewritten)


class _Erasure:
    """Goes through a project's story records in order, and takes one article out of each."""

    def __init__(self, services: Services, project_id: str, document_id: str) -> None:
        self._database, self._project_id, self._document_id = services.database, project_id, document_id
        with self._database.connect() as db:
            story = stories.story_of(db, project_id, document_id)
        # The stories that the article is known to be in, with their names in the newest record so far.
        self._own: dict[int, str | None] = {} if story is None else {story: None}
        self._replacements: dict[int, tuple[str, str]] = {}

    def remove_from(self, encoded: bytes) -> bytes | None:
        """The record without the article, or None if it has nothing of it."""
        record = msgspec.msgpack.decode(encoded, type=_Record)
        changed_stories, originals = record.change
        kept = [original for original in originals if original.id != self._document_id]
        changed = len(kept) < len(originals)
        for original in originals:
            if original.id == self._document_id:
                self._own.setdefault(original.story, None)
        for story in changed_stories:
            # Records of version 1 do not say which article named a story, so any of its own may have.
            if story.named_by == self._document_id or (not story.named_by and story.id in self._own):
                story.name, story.named_by = self._replacement(story.id)
                self._own[story.id], changed = story.name, True
            elif story.id in self._own:
                self._own[story.id] = story.name
        if not changed:
            return None
        record.version, record.change = (_RECORD_VERSION, record.version[1]), (changed_stories, kept)
        return msgspec.msgpack.encode(record)

    def final_names(self) -> dict[int, str]:
        """The names that the article's stories now have, also those that have left the log."""
        return {
            story: self._replacement(story)[0] if name is None else name for story, name in self._own.items()
        }

    def _replacement(self, story: int) -> tuple[str, str]:
        """A story's new name and the id of the article that gives it, or two empty strings."""
        if story not in self._replacements:
            with self._database.connect() as db:
                article = stories.first_article(db, self._project_id, story, other_than=self._document_id)
            self._replacements[story] = (_headline(article), article.id) if article else ("", "")
        return self._replacements[story]


def _headline(article: stories.Article) -> str:
    line = " ".join((article.title or article.text).lstrip().partition("\n")[0].split())
    return line if len(line) <= _NAME_LENGTH else line[:_NAME_LENGTH].rsplit(" ", 1)[0] + "…"
