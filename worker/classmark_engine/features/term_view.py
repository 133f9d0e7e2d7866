"""What the views share that give each term a column."""

from collections.abc import Sequence

from scipy.sparse import csr_array

from classmark_engine.contract import Arrays
from classmark_engine.features.bag import Lexicon
from classmark_engine.features.choices import Choices
from classmark_engine.features.splitter import Unit
from classmark_engine.features.weightings import learn_factors, weigh


def fit_terms(texts: Sequence[str], choices: Choices, unit: Unit, most: int) -> Arrays:
    lexicon = choices.lexicon(texts, unit, most)
    if "hashed" in choices.names:
        lexicon = lexicon._replace(vocabulary=None)
    factors = learn_factors(choices.weighting, lexicon.count(texts), choices.truth)
    return {**lexicon.stored, "weighting": choices.weighting, "factors": factors}


class TermView:
    def __init__(self, stored: Arrays) -> None:
        self.lexicon = Lexicon.load(stored)
        self._weighting, self._factors = stored["weighting"], stored["factors"]

    def transform(self, texts: Sequence[str]) -> csr_array:
        return weigh(self._weighting, self.lexicon.count(texts), self._factors)

    def terms(self, text: str) -> dict[int, str]:
        [(terms, columns)] = self.lexicon.read([text])
        firsts = {column: place for place, column in reversed(list(enumerate(columns.tolist())))}
        return {column: terms.spelling(place) for column, place in firsts.items() if column >= 0}
