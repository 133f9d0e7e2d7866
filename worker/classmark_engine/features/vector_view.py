"""The base of the views that give each word a vector."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.contract import Arrays
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.term_view import TermView
from classmark_engine.features.view import BaseView

DIMENSIONS = 100
MAX_WORDS = 30_000
WINDOW = 5  # the words on each side that count as neighbours


class VectorView(BaseView):
    """A view in which a document is the weighted mean of its words' vectors, at unit length."""

    supported_options = TermView.supported_options - {"hashed"}

    def __init__(self, stored: Arrays) -> None:
        self._words, self._vectors = TermView(stored), stored["vectors"]
        self.libraries = self._words.libraries

    def transform(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self._words.transform(texts) @ self._vectors)


def sequences(lexicon: Lexicon, texts: Sequence[str]) -> Iterator[NDArray[np.int32]]:
    """Yield the columns of each text's known words, in order."""
    for terms, columns in lexicon.read(texts):
        yield from (text_columns[text_columns >= 0] for text_columns in np.split(columns, terms.bounds[1:-1]))


def centred(vectors: Any) -> Floats:
    """Return unit vectors without the direction that all words share, which would swamp a mean."""
    vectors = unit_rows(vectors)
    return unit_rows(vectors - vectors.mean(axis=0))
