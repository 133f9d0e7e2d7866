"""An exact index of stories' embeddings, which finds an article's story where they share no words."""

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats
from classmark_engine.compiled import compiled
from classmark_engine.text.keyword_index import Span

_ROW = np.dtype([("id", "i8"), ("first", "f8"), ("last", "f8"), ("norm", "f4"), ("language", "U2")])


class EmbeddingIndex:
    """Holds each story's embedding in signed bytes. A search reads all that are in another language."""

    def __init__(self) -> None:
        self._places: dict[int, int] = {}
        self._rows = np.zeros(0, _ROW)
        self._vectors = np.zeros((0, 0), np.int8)

    def put(self, story: int, embedding: bytes, language: str, span: Span) -> None:
        """Add a story, or replace the one with that id."""
        place, vector = self._places.setdefault(story, len(self._places)), np.frombuffer(embedding, np.int8)
        if place == len(self._rows):
            self._rows = np.resize(self._rows, place + place // 4 + 256)
            self._vectors = np.resize(self._vectors, (len(self._rows), len(vector)))
        self._rows[place] = story, *span, np.linalg.norm(vector), language
        self._vectors[place] = vector

    def discard(self, story: int) -> None:
        """Remove a story, if it is there. The last row takes its place."""
        if (place := self._places.pop(story, None)) is not None and place < (last := len(self._places)):
            self._rows[place], self._vectors[place] = self._rows[last], self._vectors[last]
            self._places[int(self._rows["id"][place])] = place

    def search(self, embedding: Floats, language: str, within: Span, count: int) -> list[tuple[int, float]]:
        """Return the nearest stories of other languages that overlap a span, and the cosines, best first."""
        rows = self._rows[: len(self._places)]
        overlapping = (rows["last"] >= within[0]) & (rows["first"] <= within[1])
        places = np.flatnonzero(overlapping & (rows["language"] != language))
        query = quantize(embedding)
        cosines = _products(self._vectors, places, query) / (rows["norm"][places] * np.linalg.norm(query))
        best = np.argpartition(-cosines, count)[:count] if len(places) > count else np.arange(len(places))
        found = zip(rows["id"][places[best]].tolist(), cosines[best].tolist(), strict=True)
        return sorted(found, key=lambda pair: (-pair[1], pair[0]))


def quantize(embedding: Floats) -> NDArray[np.int8]:
    """Return an embedding's direction in signed bytes."""
    return np.asarray(np.rint(embedding * (127 / abs(embedding).max())), np.int8)


@compiled
def _products(
    vectors: NDArray[np.int8], places: NDArray[np.intp], query: NDArray[np.int8]
) -> NDArray[np.int32]:
    products = np.empty(len(places), np.int32)
    for turn, place in enumerate(places):
        vector, total = vectors[place], np.int32(0)
        for dimension in range(len(query)):
            total = np.int32(total + vector[dimension] * query[dimension])
        products[turn] = total
    return products
