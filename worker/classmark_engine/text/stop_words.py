"""The terms that tell what a text is about, and the stop words that do not."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import stopwordsiso
from numpy.typing import NDArray

from classmark_engine.text.tokenizer import Terms, pairs, words
from classmark_engine.text.vocabulary import Vocabulary

_LANGUAGES = ["en", *sorted(stopwordsiso.langs() - {"en"})]  # English comes first, so that it wins ties
_ENGLISH_SUBJECTS = {"ai", "computer", "eu", "microsoft", "research", "tv", "uk", "web", "website", "world"}
"""On the English stop list, which was gathered from web pages, although texts can be about them."""


def subject_terms(texts: Sequence[str]) -> Terms:
    """Words. In scripts without spaces, where a word is one character, each is followed by its pair."""
    single = words(texts)
    if single.source.isascii():
        return single
    touching = np.flatnonzero(single.ends[:-1] == single.starts[1:])
    if not len(touching):
        return single
    double, places = pairs(single), touching + 1
    return Terms(
        np.insert(single.keys, places, double.keys[touching]),
        single.bounds + touching.searchsorted(single.bounds),
        np.insert(single.starts, places, double.starts[touching]),
        np.insert(single.ends, places, double.ends[touching]),
        single.source,
    )


def stop_words(terms: Terms) -> NDArray[np.bool_]:
    """Which terms are on the stop list that fits their text best: "war" is one in German alone."""
    return np.concatenate([listed for _, listed in best_lists(terms)])


def share_of_english(texts: Sequence[str]) -> float:
    """The share of texts whose stop words are English ones."""
    guesses = best_lists(subject_terms(texts))
    return sum(language == "en" and bool(listed.any()) for language, listed in guesses) / len(texts)


def best_lists(terms: Terms) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """For each text, the ISO code of the stop list that fits it best, and which of its terms are on it."""
    vocabulary, listed = _stop_lists()
    for columns in np.split(vocabulary.columns(terms.keys), terms.bounds[1:-1]):
        languages = listed[columns]
        matches = languages.sum(axis=0, dtype=np.int32)
        matches[0] += 1  # for English: among so many lists, one match means nothing
        language = int(matches.argmax())
        yield _LANGUAGES[language], languages[:, language].copy()


@functools.cache
def _stop_lists() -> tuple[Vocabulary, NDArray[np.bool_]]:
    """Whether each term is on each language's list."""
    keys = [listed_keys(stop_list(language)) for language in _LANGUAGES]
    vocabulary = Vocabulary.of(np.unique(np.concatenate(keys)))
    listed = np.zeros((vocabulary.width, len(keys)), np.bool_)
    for language, its_keys in enumerate(keys):
        listed[vocabulary.columns(its_keys), language] = True
    return vocabulary, listed


def stop_list(language: str) -> list[str]:
    return sorted(stopwordsiso.stopwords(language) - (_ENGLISH_SUBJECTS if language == "en" else set()))


def listed_keys(entries: list[str]) -> NDArray[np.uint32]:
    """A phrase, or a word of several characters in a script without spaces, does not list its parts."""
    terms = subject_terms([entry for entry in entries if " " not in entry])
    paired = np.flatnonzero(terms.starts[1:] == terms.starts[:-1])
    return np.delete(terms.keys, np.concatenate([paired, paired + 2]))
