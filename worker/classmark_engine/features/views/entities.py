"""The named entities in a text's opening. "Blair" also matches "Tony Blair"."""

from collections.abc import Sequence

from scipy.sparse import csr_array

from classmark_engine.contract import Arrays, EngineError
from classmark_engine.features.ner import load_recognizer
from classmark_engine.features.options import ViewOptions
from classmark_engine.features.term_view import TermView, fit_terms
from classmark_engine.features.weightings import WEIGHTINGS


class View(TermView):
    """Weighted counts of the words, and pairs of words, in a text's named entities."""

    supported_options = frozenset({*WEIGHTINGS, "hashed"})
    weight = 0.5
    slow = True

    def __init__(self, stored: Arrays) -> None:
        super().__init__(stored)
        self._fingerprint = stored["recognizer"]

    def transform(self, texts: Sequence[str]) -> csr_array:
        return super().transform(_names(texts, self._fingerprint))

    def terms(self, text: str) -> dict[int, str]:
        return super().terms(*_names([text], self._fingerprint))


def fit(texts: Sequence[str], options: ViewOptions) -> Arrays:
    if not any(names := _names(texts)):
        raise EngineError("The documents name no people, places or organisations. Leave out `entities`.")
    terms = fit_terms(names, options, options.lexicon(names, "phrases", max_terms=100_000))
    return {**terms, "recognizer": load_recognizer().fingerprint}


def _names(texts: Sequence[str], fingerprint: str | None = None) -> list[str]:
    """Return each text's entities, one on each line."""
    recognizer = load_recognizer(fingerprint)
    return ["\n".join(recognizer.entities(text)) for text in texts]
