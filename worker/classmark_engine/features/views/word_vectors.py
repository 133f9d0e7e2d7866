"""Word vectors from an SVD of how much more often than by chance two words are neighbours."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

from classmark_engine.contract import Arrays
from classmark_engine.decomposition.svd import main_axes
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.choices import Choices
from classmark_engine.features.term_view import fit_terms
from classmark_engine.features.vector_view import (
    DIMENSIONS,
    MOST_WORDS,
    WINDOW,
    VectorView,
    centred,
    sequences,
)
from classmark_engine.text.sampling import within

_CHARACTERS = 20_000_000
_SMOOTHING = 0.75  # as in word2vec, it keeps rare neighbours from seeming the most telling

View = VectorView


def fit(texts: Sequence[str], choices: Choices) -> Arrays:
    sample = within(texts, _CHARACTERS)
    lexicon = choices.lexicon(sample, "words", MOST_WORDS)
    meetings = _meetings(lexicon, sample).tocoo()
    totals = meetings.sum(axis=0)
    chance = totals[meetings.col] * totals[meetings.row] ** _SMOOTHING / (totals**_SMOOTHING).sum()
    meetings.data = np.log(meetings.data / chance).clip(0)
    vectors = centred(main_axes(meetings.tocsr(), DIMENSIONS))
    return {**fit_terms(texts, choices, lexicon), "vectors": vectors}


def _meetings(lexicon: Lexicon, texts: Sequence[str]) -> csr_array:
    """Word by word, how often the two are within a window."""
    gap = np.full(WINDOW, -1, np.int32)
    words = np.concatenate([part for its in sequences(lexicon, texts) for part in (its, gap)])
    shape = (lexicon.width, lexicon.width)
    meetings = csr_array(shape, dtype=np.float32)
    for distance in range(1, WINDOW + 1):
        left, right = words[:-distance], words[distance:]
        both = (left >= 0) & (right >= 0)
        meetings += coo_array((np.ones(both.sum(), np.float32), (left[both], right[both])), shape=shape)
    return meetings + meetings.T
