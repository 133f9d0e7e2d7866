"""An index of stories' embeddings, which matches an article to a story in another language."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats
from classmark_engine.compiled import compiled
from classmark_engine.text.keyword_index import Span

_ROW = np.dtype([("id", "i8"), ("first", "f8"), ("last", "f8"), ("language", "i8")])
_Signs = NDArray[np.uint64]


class EmbeddingIndex:
    """Holds the signs of each story's embedding, a bit a dimension, and searches by Hamming distance."""

    def __init__(self) -> None:
        self._places: dict[int, int] = {}
        self._languages: dict[str, int] = {}
        self._rows = np.zeros(0, _ROW)
        self._signs = np.zeros((0, 0), np.uint64)

    def put(self, story: int, embedding: bytes, language: str, span: Span) -> None:
        """Add a story, or replace the one with that id. Its embedding is in signed bytes."""
        place = self._places.setdefault(story, len(self._places))
        signs = _signs_of(np.frombuffer(embedding, np.int8))
        if place == len(self._rows):
            self._rows = np.resize(self._rows, place + place // 4 + 256)
            self._signs = np.resize(self._signs, (len(self._rows), len(signs)))
        self._rows[place] = story, *span, self._languages.setdefault(language, len(self._languages))
        self._signs[place] = signs

    def discard(self, story: int) -> None:
        """Remove a story, if it is there. The last row takes its place."""
        if (place := self._places.pop(story, None)) is not None and place < (last := len(self._places)):
            self._rows[place], self._signs[place] = self._rows[last], self._signs[last]
            self._places[int(self._rows["id"][place])] = place

    def search(self, embedding: Floats, language: str, within: Span, count: int) -> list[int]:
        """Return the ids of up to `count` stories nearest to an embedding, by Hamming distance.

        Only stories that are not in `language`, and whose time span overlaps `within`, are considered.
        """
        rows, own = self._rows[: len(self._places)], self._languages.get(language, -1)
        ids: list[int] = _nearest(rows, self._signs, _signs_of(embedding), own, *within, count).tolist()
        return ids


def _signs_of(embedding: NDArray[Any]) -> _Signs:
    bits = np.packbits(embedding > 0).tobytes()
    return np.frombuffer(bits + bytes(-len(bits) % 8), np.uint64)


@compiled
def _nearest(
    rows: NDArray[np.void], signs: _Signs, query: _Signs,
    language: int, earliest: float, latest: float, count: int,
) -> NDArray[np.int64]:  # fmt: skip
    """Return the ids of the `count` eligible rows nearest by Hamming distance. Ties go to the lower id."""
    best, kept = np.empty(count + 1, np.int64), 0  # each a distance in the high bits, and an id in the low
    for at in range(len(rows)):
        row = rows[at]
        if row["language"] == language or row["last"] < earliest or row["first"] > latest:
            continue
        distance = 0
        for word in range(len(query)):
            distance += _count_bits(signs[at, word] ^ query[word])
        entry, place = distance << 48 | row["id"], kept
        if kept < count or entry < best[kept - 1]:
            while place and best[place - 1] > entry:
                best[place] = best[place - 1]
                place -= 1
            best[place], kept = entry, min(kept + 1, count)
    return best[:kept] & (1 << 48) - 1


@compiled
def _count_bits(word: np.uint64) -> int:
    """Count a word's set bits. The compiler turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
