"""Near-duplicate detection: recognises copies of recent articles by MinHash sketches of their word pairs."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from classmark_engine.stories.record import Original
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import Keywords
from classmark_engine.text.tokenizer import batches, word_pairs, words

_SKETCH = 24
_SHARED = 0.7  # of the longer sketch
_CANDIDATES, _EFFORT = 3, 128


def minhash_sketches(texts: Sequence[str]) -> Iterator[bytes]:
    """Yield each text's smallest word-pair hashes: a sample that two texts draw alike."""
    for _, batch in batches(texts):
        terms = word_pairs(words(batch))
        yield from (np.unique(keys)[:_SKETCH].tobytes() for keys in np.split(terms.keys, terms.bounds[1:-1]))


class Originals:
    """An index of the recent articles that were no copies."""

    def __init__(self) -> None:
        self._index = KeywordIndex[Original](_SKETCH)
        self._arrivals = deque[tuple[float, Original]]()

    def __len__(self) -> int:
        return len(self._arrivals)

    def add(self, original: Original, time: float) -> None:
        self._index.put(original, _keywords(original.sketch))
        self._arrivals.append((time, original))

    def expire(self, before: float) -> None:
        """Forget the articles that arrived before this time."""
        while self._arrivals and self._arrivals[0][0] < before:
            self._index.discard(self._arrivals.popleft()[1])

    def find_original(self, sketch: bytes) -> Original | None:
        """The article of which the one with this sketch is a near-copy, if there is one."""
        own = memoryview(sketch).cast("I")
        for original, _ in self._index.search(_keywords(sketch), _CANDIDATES, _EFFORT):
            other = memoryview(original.sketch).cast("I")
            if len(set(own).intersection(other)) >= _SHARED * max(len(own), len(other)):
                return original
        return None


def _keywords(sketch: bytes) -> Keywords:
    keys = np.frombuffer(sketch, np.uint32)
    return Keywords(keys, np.ones(len(keys), np.uint8))
