"""Identifies the language of a document, with py3langid."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from classmark_engine.page import Content
from classmark_engine.text.fields import body

_MAX_CHARACTERS = 500
_NO_LANGUAGE = "zxx"  # py3langid's class for numbers, markup and identifiers
_MIN_PROBABILITY = 0.1
_SURE_PROBABILITY = 0.5
_SAMPLE = 500


def language_of(document: Content, *, sure: bool = False) -> str | None:
    """Return the ISO 639-1 code of a document's language, or None if its text does not tell.

    With `sure`, the language must be more likely than all the others together.
    """
    language, probability = _identifier().classify(body(document)[:_MAX_CHARACTERS])
    known = language != _NO_LANGUAGE and probability >= (_SURE_PROBABILITY if sure else _MIN_PROBABILITY)
    return language if known else None


def language_shares(documents: Sequence[Content]) -> dict[str, float]:
    """Return each language's share of the documents whose language is sure, from a sample of them.

    The result does not depend on the order of the documents.
    """
    openings = sorted(body(document)[:_MAX_CHARACTERS] for document in documents)
    sample = openings[:: 1 + len(openings) // _SAMPLE]
    counts = Counter(filter(None, (language_of(text, sure=True) for text in sample)))
    return {language: count / counts.total() for language, count in counts.most_common()}


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # The languages that have no two-letter code are mostly varieties, which count as their nearest language.
    identifier.set_languages([_NO_LANGUAGE, *(code for code in identifier.labels if len(code) == 2)])
    return identifier
