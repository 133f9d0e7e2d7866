"""Each document's mix of LDA topics."""

from collections.abc import Sequence

from classmark_engine.arrays import Floats
from classmark_engine.contract import Arrays
from classmark_engine.decomposition.factorization import fit_lda, infer_topic_mixes
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.options import WORD_OPTIONS, ViewOptions
from classmark_engine.features.view import BaseView
from classmark_engine.text.sampling import even_sample
from classmark_engine.text.segmentation import needs_dictionary

_SAMPLE = 10_000
_TOPICS = 40


class View(BaseView):
    """A text's shares of the LDA topics."""

    supported_options = WORD_OPTIONS
    weight = 0.5

    def __init__(self, stored: Arrays) -> None:
        self._lexicon, self._factors = Lexicon.load(stored), stored["factors"]
        self.libraries = self._lexicon.splitter.libraries + ("icu4py",) * stored["segmented"]

    def transform(self, texts: Sequence[str]) -> Floats:
        return infer_topic_mixes(self._factors, self._lexicon.count(texts))


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    sample = even_sample(texts, _SAMPLE)
    lexicon = options.lexicon(sample, "words", max_terms=20_000, topical=True)
    factors = fit_lda(lexicon.count(sample), _TOPICS, restarts=1)
    return {**lexicon.stored, "factors": factors, "segmented": needs_dictionary(sample)}
