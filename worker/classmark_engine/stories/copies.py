"""Near-duplicate detection: recognises copies of recent articles by MinHash sketches of their word pairs."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from classmark_engine.compiled import compiled
from classmark_engine.stories.record import Original
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import Keywords
from classmark_engine.text.tokenizer import Keys, batches, word_pairs, words

_SKETCH = 48  # hashes in a sketch; with fewer, formulaic texts match as copies by chance
_INDEXED = 24  # how many of a sketch's hashes are indexed; records of version 1 have no more
_ONES = np.ones(_INDEXED, np.uint8)
_SHARED = 0.7  # the least share of word pairs that a copy has in common with its original
_CANDIDATES, _MAX_POSTINGS = 3, 128


def minhash_sketches(texts: Sequence[str]) -> Iterator[bytes]:
    """Yield each text's bottom-k MinHash sketch: its `_SKETCH` smallest word-pair hashes, as bytes."""
    for _, batch in batches(texts):
        terms = word_pairs(words(batch))
        yield from (
            _smallest(terms.keys[start:end]).tobytes() for start, end in pairwise(terms.bounds.tolist())
        )


class Originals:
    """An index of recent articles. All can be found by id, and those that are not copies by sketch too."""

    def __init__(self) -> None:
        self._index = KeywordIndex[Original](_INDEXED)
        self._arrivals = deque[tuple[float, Original]]()
        self._latest: dict[str, Original] = {}

    def add(self, original: Original, time: float) -> None:
        if original.sketch:
            self._index.put(original, _keywords(original.sketch))
        self._arrivals.append((time, original))
        self._latest[original.id] = original

    def replace_newest(self, originals: Sequence[Original], time: float) -> None:
        """Replace the last `len(originals)` articles that were added with these updated entries for them."""
        for _ in originals:
            self._index.discard(self._arrivals.pop()[1])
        for original in originals:
            self.add(original, time)

    def with_id(self, article_id: str) -> Original | None:
        """Return the last article to arrive under an id."""
        return self._latest.get(article_id)

    def expire(self, before: float) -> None:
        """Forget the articles that arrived before this time."""
        while self._arrivals and self._arrivals[0][0] < before:
            _, original = self._arrivals.popleft()
            self._index.discard(original)
            if self._latest.get(original.id) is original:
                del self._latest[original.id]

    def find(self, sketch: bytes) -> Iterator[Original]:
        """Yield the articles of which the one with this sketch is a near-copy."""
        for original in self._index.candidates(_keywords(sketch), _CANDIDATES, _MAX_POSTINGS):
            if (
                _resemblance(np.frombuffer(sketch, np.uint32), np.frombuffer(original.sketch, np.uint32))
                >= _SHARED
            ):
                yield original


def _keywords(sketch: bytes) -> Keywords:
    keys = np.frombuffer(sketch, np.uint32)[:_INDEXED]
    return Keywords(keys, _ONES[: len(keys)])


@compiled
def _resemblance(one: Keys, other: Keys) -> float:
    """Estimate the share of the longer text's word pairs that both have, from where the sketches overlap."""
    shared = at = other_at = 0
    while at < len(one) and other_at < len(other):
        key, other_key = one[at], other[other_at]
        shared += key == other_key
        at += key <= other_key
        other_at += other_key <= key
    return shared / max(at, other_at, min(max(len(one), len(other)), _INDEXED))


@compiled
def _smallest(keys: Keys) -> Keys:
    """Return the `_SKETCH` smallest distinct keys, in order."""
    kept, count = np.empty(_SKETCH + 1, np.uint32), 0
    for key in keys:
        if count == _SKETCH and key >= kept[count - 1]:
            continue
        place = 0
        while place < count and kept[place] < key:
            place += 1
        if place == count or kept[place] != key:
            for at in range(count, place, -1):
                kept[at] = kept[at - 1]
            kept[place], count = key, min(count + 1, _SKETCH)
    return kept[:count]
