"""Many short texts split into words at once, which is several times faster than one by one."""

from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Lexicon = dict[str, float]


class Phrases:
    """Lower-cased words, each phrase's after a NUL: a character that the parser never passes on."""

    def __init__(self, separated: str) -> None:
        self.words = f"\0 {separated}".lower().split()
        self.starts = np.flatnonzero([word == "\0" for word in self.words])

    def scores(self, lexicon: Lexicon) -> NDArray[np.float64]:
        """The sum of each phrase's words."""
        values = np.fromiter(map(lexicon.get, self.words, repeat(0.0)), float, len(self.words))
        return np.add.reduceat(values, self.starts)

    def checksums(self) -> NDArray[np.float64]:
        """Equal for phrases with the same words."""
        return self.scores({word: crc32(word.encode()) for word in set(self.words)})
