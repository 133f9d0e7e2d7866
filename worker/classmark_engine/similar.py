"""Similarity search: finds the stored documents that are most like a given one."""

import itertools
import time
from collections.abc import Callable, Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import MAX_KEYWORDS, extract_keywords

MAX_EMBEDDED = 50_000
"""How many of the newest documents are compared by their embeddings too."""

_SPARE_CANDIDATES = 100
_MAX_POSTINGS = 8000
_EMBEDDING_SHARE = 0.7  # of a score
_EMBEDDED_CHARACTERS = 2048
_EMBEDDING_SECONDS = 3.0  # that one search may spend on embedding stored documents

ChooseEncoder = Callable[[Sequence[Content]], Encoder | None]


class SimilarityIndex:
    """An in-memory index of documents by their keywords. It needs no model, and is not thread-safe.

    With `choose_encoder`, it also compares embeddings. That function is called once, at the first search
    after documents were added, with their texts. It returns the encoder to use, or None.
    """

    def __init__(self, choose_encoder: ChooseEncoder | None = None) -> None:
        self._index = KeywordIndex[str](MAX_KEYWORDS)
        self._embeddings = _EmbeddingIndex(choose_encoder) if choose_encoder else None

    def add(self, ids: Sequence[str], documents: Sequence[Content]) -> None:
        """Index the documents, replacing any with the same ids."""
        texts = list(map(body, documents))
        for id_, text, keywords in zip(ids, texts, extract_keywords(texts), strict=True):
            self._index.put(id_, keywords)
            if self._embeddings:
                self._embeddings.put(id_, text)

    def nearest(self, documents: Sequence[Content], count: int) -> list[list[tuple[str, float]]]:
        """Return, for each document, up to `count` of the most similar ids and their scores, best first."""
        texts = list(map(body, documents))
        if self._embeddings:
            self._embeddings.catch_up()
        results = []
        for text, keywords in zip(texts, extract_keywords(texts), strict=True):
            found = self._index.search(keywords, count + _SPARE_CANDIDATES, _MAX_POSTINGS)
            if self._embeddings:
                found = self._embeddings.rescore(text, dict(found), count)
            results.append([(id_, round(score, 4)) for id_, score in found[:count]])
        return results


class _EmbeddingIndex:
    """The embeddings of the newest documents.

    Embedding a large project takes far longer than a job may wait. So each search embeds for a few seconds,
    the newest documents first, and the rest keep the score of their keywords until their turn comes.
    """

    def __init__(self, choose_encoder: ChooseEncoder) -> None:
        self._choose_encoder: ChooseEncoder | None = choose_encoder  # None once it has been asked
        self._encoder: Encoder | None = None
        self._arrivals = itertools.count()
        self._waiting: dict[str, tuple[int, str]] = {}  # by id, the number of its arrival and its text
        self._arrived = np.zeros(MAX_EMBEDDED, np.int64)  # by row
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._matrix: Floats = np.zeros((0, 0), np.float32)

    def put(self, id_: str, text: str) -> None:
        """Queue a document to be embedded."""
        if self._choose_encoder or self._encoder:
            self._waiting.pop(id_, None)  # so that the newest always comes last
            self._waiting[id_] = next(self._arrivals), text[:_EMBEDDED_CHARACTERS]
            if len(self._waiting) >= 2 * MAX_EMBEDDED:
                self._waiting = dict(list(self._waiting.items())[-MAX_EMBEDDED:])

    def catch_up(self) -> None:
        """Embed waiting documents, until none is left or the time is up."""
        if self._choose_encoder and self._waiting:
            texts = [text for _, text in self._waiting.values()]
            encoder, self._choose_encoder = self._choose_encoder(texts), None
            if encoder and encoder.suits(texts):
                self._encoder = encoder
                self._matrix = np.zeros((MAX_EMBEDDED, encoder.dimensions), np.float32)
        end = time.monotonic() + _EMBEDDING_SECONDS
        while self._encoder and self._waiting and time.monotonic() < end:
            id_, (arrival, text) = self._waiting.popitem()
            if (row := self._row_for(id_, arrival)) is not None:
                self._matrix[row], self._arrived[row] = self._encoder.embed([text])[0], arrival
        if not self._encoder:
            self._waiting.clear()

    def _row_for(self, id_: str, arrival: int) -> int | None:
        """Return the document's row, evicting the oldest if the matrix is full, or None if all are newer."""
        if id_ in self._rows:
            return self._rows[id_]
        if (row := len(self._ids)) < MAX_EMBEDDED:
            self._ids.append(id_)
        elif self._arrived[row := int(self._arrived.argmin())] < arrival:
            del self._rows[self._ids[row]]
            self._ids[row] = id_
        else:
            return None
        self._rows[id_] = row
        return row

    def rescore(self, text: str, by_keywords: dict[str, float], count: int) -> list[tuple[str, float]]:
        """Return ids and scores, best first, for the keyword matches and the `count` nearest embeddings.

        `by_keywords` has the keyword matches' cosines, by id. A score is a weighted mean of the keyword
        cosine and the embedding cosine, or only the former where there is no embedding.
        """
        scores = dict(by_keywords)
        if self._encoder and self._encoder.suits([text]):
            [embedding] = self._encoder.embed([text[:_EMBEDDED_CHARACTERS]])
            cosines = np.minimum(self._matrix[: len(self._ids)] @ embedding, 1)
            nearest = np.argpartition(-cosines, min(count, len(cosines) - 1))[:count].tolist()
            for row in sorted({*nearest, *(self._rows[id_] for id_ in by_keywords if id_ in self._rows)}):
                keywords = by_keywords.get(self._ids[row], 0.0)
                scores[self._ids[row]] = keywords + _EMBEDDING_SHARE * (float(cosines[row]) - keywords)
        return sorted(((id_, score) for id_, score in scores.items() if score > 0), key=lambda one: -one[1])
