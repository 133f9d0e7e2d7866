"""Length, word density, punctuation and capitals."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats
from classmark_engine.features.measure_view import MeasureView
from classmark_engine.text.alphabet import PUNCTUATION, alphabet
from classmark_engine.text.tokenizer import batches, words

MEASURES = ("characters", "words", "characters_per_word", "punctuation_percent", "capitals_percent")


class View(MeasureView):
    """The `MEASURES` of a text."""

    @staticmethod
    def measure(texts: Sequence[str]) -> Floats:
        rows = np.empty((len(texts), len(MEASURES)), np.float32)
        for first, batch in batches(texts):
            lengths, word_counts = np.array(list(map(len, batch))), np.diff(words(batch).bounds)
            codes = np.frombuffer(" ".join([*batch, ""]).encode("utf-32-le", "replace"), np.uint32)
            starts = (lengths + 1).cumsum() - lengths - 1
            marked = [
                np.add.reduceat(table.take(codes, mode="clip"), starts, dtype=int)
                for table in _character_tables()
            ]
            columns = [
                lengths,
                word_counts,
                lengths / word_counts.clip(1),
                *(100 * np.array(marked) / lengths.clip(1)),
            ]
            rows[first : first + len(batch)] = np.transpose(columns)
        return rows


fit = View.fit


@functools.cache
def _character_tables() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each code point is punctuation, and whether it is a capital."""
    kinds = alphabet().kinds
    return kinds == PUNCTUATION, np.strings.isupper(np.arange(len(kinds), dtype=np.uint32).view("U1"))
