"""Decides by a document's language whether it is scored by its terms, its embedding, or both.

A document in a language that the encoder lacks is answered from its terms alone, as in the `fast` profile.
One in a language that the encoder has but the examples lack is answered from its embedding alone.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.stored import Languages
from classmark_engine.page import Content
from classmark_engine.text.language import language_of

_MIN_EXAMPLE_SHARE = 0.02  # a language with a smaller share of the examples counts as missing from them
_MIN_NOVELTY = 0.3  # with a smaller share of unknown words, terms are used whatever language is detected


def survey_languages(documents: Sequence[Content], encoded: Collection[str]) -> tuple[Languages, Flags]:
    """Return the languages of a training's documents, and which documents the encoder can read."""
    found = [language_of(document, sure=True) for document in documents]
    counts = Counter(filter(None, found))
    common = [code for code, count in counts.most_common() if count >= _MIN_EXAMPLE_SHARE * counts.total()]
    languages = Languages(encoded=sorted(encoded), examples=common, calibration=None)
    return languages, np.array([_is_encoded(languages, code) for code in found], bool)


def readable(languages: Languages, documents: Sequence[Content]) -> Flags:
    """Return which documents are in a language that the encoder has."""
    return np.array([_is_encoded(languages, language_of(one, sure=True)) for one in documents], bool)


def other_languages(languages: Languages) -> set[str]:
    """Return the languages that the encoder has and the examples lack."""
    return set(languages["encoded"]).difference(languages["examples"])


def rows_in_other_languages(languages: Languages, documents: Sequence[Content], novelty: Floats) -> Indices:
    """Return the rows of the documents that have many unknown words and are in one of `other_languages`."""
    others = other_languages(languages)
    novel = np.flatnonzero(novelty >= _MIN_NOVELTY)
    return novel[[language_of(documents[row], sure=True) in others for row in novel.tolist()]]


def _is_encoded(languages: Languages, code: str | None) -> bool:
    """Return whether the encoder has a language. None stands for the commonest language of the examples."""
    code = code or next(iter(languages["examples"]), None)
    return code is None or code in languages["encoded"]
