"""An inverted index of keywords that is updated in place, and whose searches cost the same at any size.

Each item is a row of cells of fixed width. The cells that hold one term form its posting list, which is
doubly linked with the newest first.
"""

import math
from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.text.idf import term_idf
from classmark_engine.text.keywords import Keywords
from classmark_engine.text.tokenizer import Keys

_Name = TypeVar("_Name", bound=Hashable)
_Records = NDArray[np.void]

Span = tuple[float, float]
"""A first and a last time."""

_ALWAYS = (-math.inf, math.inf)
_BUCKETS = 1 << 20
_END = 0  # ends a posting list; row 0 holds no item, so writes to this cell are harmless
_CELL = np.dtype([("key", "u4"), ("older", "i4"), ("newer", "i4"), ("weight", "u1")])
_BUCKET = np.dtype([("newest", "i4"), ("frequency", "i4")])
_PRIOR_DOCUMENTS = 30  # added to the count, so that the terms of the first few already have a high IDF


class KeywordIndex(Generic[_Name]):
    """Finds the items whose keywords are most like a query's, by TF-IDF cosine."""

    def __init__(self, width: int) -> None:
        """`width` is the most keywords that an item may have."""
        self._width = width
        self._cells = np.zeros(width, _CELL)
        self._buckets = np.zeros(_BUCKETS, _BUCKET)
        self._votes = np.zeros(1, np.float32)
        self._spans = np.zeros((1, 2))
        self._rows: dict[_Name, int] = {}
        self._counts: dict[_Name, int] = {}
        self._size = _PRIOR_DOCUMENTS
        self._names: dict[int, _Name] = {}
        self._free_rows: list[int] = []

    def put(self, name: _Name, keywords: Keywords, count: int = 1, span: Span = _ALWAYS) -> None:
        """Add an item, or replace the one of that name. `count` is how many documents it stands for."""
        self.discard(name)
        if not self._free_rows:
            self._grow()
        row = self._rows[name] = self._free_rows.pop()
        self._names[row] = name
        self._counts[name] = count
        self._spans[row] = span
        self._size += count
        _link(self._cells, self._buckets, row * self._width, *keywords, count)

    def discard(self, name: _Name) -> None:
        """Remove an item, if it is there."""
        if row := self._rows.pop(name, None):
            count = self._counts.pop(name)
            self._size -= count
            _unlink(self._cells, self._buckets, row * self._width, self._width, count)
            del self._names[row]
            self._free_rows.append(row)

    def search(
        self, keywords: Keywords, candidates: int, max_postings: int, within: Span = _ALWAYS
    ) -> list[tuple[_Name, float]]:
        """Return up to `candidates` approximate nearest neighbours with their TF-IDF cosines, best first.

        At most `max_postings` postings are read, so a common term finds only recent items. Only items whose
        span overlaps `within` are found.
        """
        rows = self._best_rows(keywords, candidates, max_postings, within)
        cosines = _cosines(self._cells, self._buckets, self._width, self._size, *keywords, rows)
        found = zip(rows.tolist(), cosines.tolist(), strict=True)
        return sorted(((self._names[row], cosine) for row, cosine in found), key=lambda pair: -pair[1])

    def candidates(self, keywords: Keywords, count: int, max_postings: int) -> list[_Name]:
        """Return the items that `search` would, in rough order and without the cost of their cosines."""
        return [self._names[row] for row in self._best_rows(keywords, count, max_postings, _ALWAYS).tolist()]

    def idf(self, keys: Keys) -> NDArray[np.float64]:
        """Return each term's IDF among the documents that the items stand for."""
        return _idfs(self._buckets, self._size, keys)

    def _best_rows(
        self, keywords: Keywords, count: int, max_postings: int, within: Span
    ) -> NDArray[np.int32]:
        idfs = self.idf(keywords.keys)
        order = (-idfs).argsort(kind="stable")  # rarest first
        arrays = self._cells, self._buckets, self._width, *keywords, idfs, order
        return _vote(*arrays, max_postings, self._votes, self._spans, *within, count)

    def _grow(self) -> None:
        rows = len(self._votes)
        more = rows // 4 + 256
        self._cells.resize((rows + more) * self._width, refcheck=False)
        self._votes = np.zeros(rows + more, np.float32)
        self._spans.resize((rows + more, 2), refcheck=False)
        self._free_rows += range(rows + more - 1, rows - 1, -1)


@compiled
def _document_frequency(weight: np.uint8, count: int) -> int:
    """Estimate how many of an item's `count` documents contain a term, from the term's weight.

    The heaviest terms are taken to be in nearly all of them. If each item counted once, a footer that drew
    many articles into one story would keep a high IDF, and draw in the rest.
    """
    return 1 + int((count - 1) * (weight / 255) ** 1.5)


@compiled
def _link(
    cells: _Records, buckets: _Records, first: int, keys: Keys, weights: NDArray[np.uint8], count: int
) -> None:
    """Write an item's keywords to the cells from `first`, and put each at the head of its posting list."""
    for place in range(len(keys)):
        cell, bucket = cells[first + place], buckets[keys[place] % _BUCKETS]
        cell["key"], cell["weight"] = keys[place], weights[place]
        cell["older"], cell["newer"] = bucket["newest"], _END
        cells[bucket["newest"]]["newer"] = first + place
        bucket["newest"] = first + place
        bucket["frequency"] += _document_frequency(cell["weight"], count)


@compiled
def _unlink(cells: _Records, buckets: _Records, first: int, width: int, count: int) -> None:
    """Take an item's cells out of their posting lists, and mark them empty."""
    for at in range(first, first + width):
        cell = cells[at]
        if cell["weight"]:
            bucket = buckets[cell["key"] % _BUCKETS]
            cells[cell["older"]]["newer"] = cell["newer"]
            cells[cell["newer"]]["older"] = cell["older"]
            if bucket["newest"] == at:
                bucket["newest"] = cell["older"]
            bucket["frequency"] -= _document_frequency(cell["weight"], count)
            cell["weight"] = 0


@compiled
def _idf(buckets: _Records, size: int, key: np.uint32) -> float:
    return term_idf(size, buckets[key % _BUCKETS]["frequency"])


@compiled
def _idfs(buckets: _Records, size: int, keys: Keys) -> NDArray[np.float64]:
    idfs = np.empty(len(keys))
    for place in range(len(keys)):
        idfs[place] = _idf(buckets, size, keys[place])
    return idfs


@compiled
def _vote(
    cells: _Records, buckets: _Records, width: int,
    keys: Keys, weights: NDArray[np.uint8], idfs: NDArray[np.float64], order: NDArray[np.intp],
    max_postings: int, votes: NDArray[np.float32],
    spans: NDArray[np.float64], earliest: float, latest: float, candidates: int,
) -> NDArray[np.int32]:  # fmt: skip
    """Return the rows with the best rough scores for a query. `votes` is zeroed scratch space."""
    rows = np.empty(max_postings, np.int32)
    found, places, cursors = 0, order.copy(), np.empty(len(order), np.int32)
    for turn, place in enumerate(order):
        cursors[turn] = buckets[keys[place] % _BUCKETS]["newest"]
    # The lists are read in turns, a posting of each, so that the reads from main memory overlap.
    unfinished = len(order)
    while unfinished and max_postings:
        lists, unfinished = unfinished, 0
        for turn in range(lists):
            at, place = cursors[turn], places[turn]
            if at == _END or not max_postings:
                continue
            max_postings -= 1
            cursors[unfinished], places[unfinished] = cells[at]["older"], place
            unfinished += 1
            if cells[at]["key"] == keys[place]:
                rows[found] = row = at // width
                found += votes[row] == 0
                votes[row] += weights[place] * idfs[place] ** 2 * cells[at]["weight"]
    best, totals, kept = np.empty(candidates + 1, np.int32), np.empty(candidates + 1, np.float32), 0
    for row in rows[:found]:
        total, votes[row] = votes[row], 0
        if kept == candidates and total <= totals[kept - 1]:
            continue
        if spans[row, 1] >= earliest and spans[row, 0] <= latest:
            place = kept
            while place and totals[place - 1] < total:
                best[place], totals[place] = best[place - 1], totals[place - 1]
                place -= 1
            best[place], totals[place], kept = row, total, min(kept + 1, candidates)
    return best[:kept]


@compiled
def _cosines(
    cells: _Records, buckets: _Records, width: int, size: int,
    keys: Keys, weights: NDArray[np.uint8], rows: NDArray[np.int32],
) -> NDArray[np.float64]:  # fmt: skip
    """Return the exact TF-IDF cosine of the query with each of the rows."""
    query, query_square = np.empty(len(keys)), 0.0
    for place in range(len(keys)):
        query[place] = weights[place] * _idf(buckets, size, keys[place])
        query_square += query[place] ** 2
    cosines = np.empty(len(rows))
    for turn, row in enumerate(rows):
        product = square = 0.0
        place = 0
        for cell in cells[row * width : (row + 1) * width]:
            if not cell["weight"]:
                break
            value = cell["weight"] * _idf(buckets, size, cell["key"])
            square += value * value
            while place < len(keys) - 1 and keys[place] < cell["key"]:
                place += 1
            product += value * query[place] * (keys[place] == cell["key"])
        cosines[turn] = product / np.sqrt(square * query_square)
    return cosines
