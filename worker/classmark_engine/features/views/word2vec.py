"""Word vectors by gensim's skip-gram word2vec."""

from collections.abc import Sequence

import numpy as np

from classmark_engine import lookup
from classmark_engine.contract import Arrays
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

_CHARACTERS = 12_000_000
_WORDS_READ = 3_000_000  # a small collection is read more often, to come near this
_EPOCHS = (3, 20)

View = VectorView


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    gensim = lookup.imported("gensim", "word2vec")  # serving needs only the vectors
    sample = sample_by_length(texts, _CHARACTERS)
    lexicon = options.lexicon(sample, "words", MAX_WORDS)
    names = np.array(list(map(str, range(lexicon.width))), object)
    sentences = [names[columns].tolist() for columns in sequences(lexicon, sample)]
    epochs = int(np.clip(_WORDS_READ // sum(map(len, sentences)), *_EPOCHS))
    model = gensim.models.Word2Vec(
        sentences, vector_size=DIMENSIONS, window=WINDOW, min_count=1, sg=1, epochs=epochs, workers=1, seed=0
    )
    return {**fit_terms(texts, options, lexicon), "vectors": centred(model.wv[names.tolist()])}
