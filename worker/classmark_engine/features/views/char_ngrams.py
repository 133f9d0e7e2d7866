"""Character n-grams of two to five characters. The more documents there are, the less of each is read."""

from collections.abc import Sequence

from scipy.sparse import csr_array

from classmark_engine.contract import Arrays
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import TermView, fit_terms
from classmark_engine.features.weightings import WEIGHTINGS

_CHARACTERS = 25_000_000  # of all the documents together; each character starts four n-grams


class View(TermView):
    """Weighted counts of the character n-grams in a text's opening."""

    supported_options = frozenset({*WEIGHTINGS, "hashed"})

    def __init__(self, stored: Arrays) -> None:
        super().__init__(stored)
        self._opening = stored["opening"]

    def transform(self, texts: Sequence[str]) -> csr_array:
        return super().transform([text[: self._opening] for text in texts])

    def terms(self, text: str) -> dict[int, str]:
        return super().terms(text[: self._opening])


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    opening = _CHARACTERS // len(texts)
    texts = [text[:opening] for text in texts]
    return {
        **fit_terms(texts, options, options.lexicon(texts, "characters", max_terms=300_000)),
        "opening": opening,
    }
