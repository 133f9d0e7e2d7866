"""Similarity search: finds the stored documents that are most like a given one."""

from collections.abc import Sequence

from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import MAX_KEYWORDS, extract_keywords

_SPARE_CANDIDATES = 100
_MAX_POSTINGS = 8000


class SimilarityIndex:
    """An in-memory index of documents by their keywords. It needs no model, and is not thread-safe."""

    def __init__(self) -> None:
        self._index = KeywordIndex[str](MAX_KEYWORDS)

    def add(self, ids: Sequence[str], documents: Sequence[Content]) -> None:
        """Index the documents, replacing any with the same ids."""
        for id_, keywords in zip(ids, extract_keywords(list(map(body, documents))), strict=True):
            self._index.put(id_, keywords)

    def nearest(self, documents: Sequence[Content], count: int) -> list[list[tuple[str, float]]]:
        """Return, for each document, up to `count` of the most similar ids and their cosines, best first."""
        searches = (
            self._index.search(keywords, count + _SPARE_CANDIDATES, _MAX_POSTINGS)
            for keywords in extract_keywords(list(map(body, documents)))
        )
        return [[(id_, round(cosine, 4)) for id_, cosine in found[:count]] for found in searches]
