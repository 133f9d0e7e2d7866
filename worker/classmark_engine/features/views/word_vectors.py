"""Word vectors from an SVD of the positive pointwise mutual information (PPMI) of neighbouring words."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

from classmark_engine.contract import Arrays
from classmark_engine.decomposition.svd import truncated_svd
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import fit_terms
from classmark_engine.features.vector_view import (
    DIMENSIONS,
    MAX_WORDS,
    WINDOW,
    VectorView,
    centred,
    sequences,
)
from classmark_engine.text.sampling import sample_by_length

_CHARACTERS = 20_000_000
_SMOOTHING = 0.75  # as in word2vec, it keeps rare neighbours from seeming the most telling

View = VectorView


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    sample = sample_by_length(texts, _CHARACTERS)
    lexicon = options.lexicon(sample, "words", MAX_WORDS)
    cooccurrences = _cooccurrences(lexicon, sample).tocoo()
    totals = cooccurrences.sum(axis=0)
    chance = totals[cooccurrences.col] * totals[cooccurrences.row] ** _SMOOTHING / (totals**_SMOOTHING).sum()
    cooccurrences.data = np.log(cooccurrences.data / chance).clip(0)
    vectors = centred(truncated_svd(cooccurrences.tocsr(), DIMENSIONS))
    return {**fit_terms(texts, options, lexicon), "vectors": vectors}


def _cooccurrences(lexicon: Lexicon, texts: Sequence[str]) -> csr_array:
    """Return a symmetric word-by-word matrix of how often two words occur within `WINDOW` words."""
    gap = np.full(WINDOW, -1, np.int32)
    words = np.concatenate([part for columns in sequences(lexicon, texts) for part in (columns, gap)])
    shape = (lexicon.width, lexicon.width)
    cooccurrences = csr_array(shape, dtype=np.float32)
    for distance in range(1, WINDOW + 1):
        left, right = words[:-distance], words[distance:]
        both = (left >= 0) & (right >= 0)
        cooccurrences += coo_array((np.ones(both.sum(), np.float32), (left[both], right[both])), shape=shape)
    return cooccurrences + cooccurrences.T
