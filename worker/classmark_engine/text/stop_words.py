"""Stop words: the lists of 58 languages, language detection by those lists, and their removal."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import stopwordsiso
from msgspec.structs import replace
from numpy.typing import NDArray

from classmark_engine.arrays import Flags
from classmark_engine.compiled import compiled
from classmark_engine.page import Content
from classmark_engine.text.fields import MAX_CHARACTERS
from classmark_engine.text.sampling import even_sample
from classmark_engine.text.segmentation import whole_words
from classmark_engine.text.tokenizer import Keys, Terms, batches, word_terms
from classmark_engine.text.vocabulary import UNKNOWN, Vocabulary

_LANGUAGES = ["en", *sorted(stopwordsiso.langs() - {"en"})]  # English comes first, so that it wins ties
_ENGLISH_SUBJECTS = {"ai", "computer", "eu", "microsoft", "research", "tv", "uk", "web", "website", "world"}
"""Words that are taken off the English stop list, because a text can be about them."""

_DETECTION_TEXTS = 500
_DETECTION_CHARACTERS = 2000  # of each text
_MIN_LANGUAGE_SHARE = 0.05  # of the stop words found, for a language to count
_PAGE_FIELDS = ("text", "title", "description", "headings", "rest", "url")
_SPACE = ord(" ")
_ERASED = 0xFF  # no UTF-8 has this byte, so decoding drops it


class StopWords:
    """A set of stop words, matched as the tokenizer matches words: in any case and any Unicode form."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._vocabulary = Vocabulary.of(keys)

    @classmethod
    def of(
        cls, entries: Iterable[str], languages: Iterable[str] = (), *, segmented: bool = False
    ) -> "StopWords":
        """Build the set from every word of a project's `entries`, and the lists of `languages` (ISO codes).

        It matches the terms of `word_terms`, or with `segmented` those of `whole_words`.
        """
        words = [*" ".join(entries).split(), *(word for code in languages for word in _stop_list(code))]
        if segmented:
            single = [word for word in words if " " not in word]
            return cls(np.unique(whole_words(single, np.empty(0, np.uint32)).keys))
        return cls(np.unique(_hash_stop_list(words)))

    def contains(self, keys: Keys) -> Flags:
        """Return whether each term is a stop word."""
        return np.asarray(self._vocabulary.columns(keys) != UNKNOWN)

    def remove_from(self, documents: Sequence[Content]) -> list[Content]:
        """Return the documents without the stop words, so that no n-gram of them holds one either."""
        cleaned: list[Content] = []
        for _, batch in batches(documents):
            texts = iter(self._remove([text[:MAX_CHARACTERS] for one in batch for text in _fields(one)]))
            cleaned += [
                next(texts)
                if isinstance(one, str)
                else replace(one, **{name: next(texts) for name in _PAGE_FIELDS})
                for one in batch
            ]
        return cleaned

    def _remove(self, texts: Sequence[str]) -> list[str]:
        terms = word_terms(texts)
        source, stopped = bytearray(terms.source), np.flatnonzero(self.contains(terms.keys))
        _erase(np.frombuffer(source, np.uint8), terms.starts[stopped], terms.ends[stopped])
        kept, start = [], 0
        for text in texts:  # each is followed by a space
            end = start + len(text.encode(errors="replace"))
            kept.append(source[start:end].decode(errors="ignore"))
            start = end + 1
        return kept


def is_language_stop_word(terms: Terms) -> Flags:
    """Return whether each term is a stop word in its own text's language: "war" is one in German alone."""
    return np.concatenate([listed for _, listed in _match_stop_lists(terms)])


def detect_languages(texts: Sequence[str]) -> list[str]:
    """Return the ISO codes of a collection's languages, commonest first, from the stop words in a sample."""
    sample = [text[:_DETECTION_CHARACTERS] for text in even_sample(texts, _DETECTION_TEXTS)]
    found: Counter[str] = Counter()
    for language, listed in _match_stop_lists(word_terms(sample)):
        found[language] += int(listed.sum())
    return [code for code, count in found.most_common() if count >= _MIN_LANGUAGE_SHARE * found.total()]


def share_of_english(texts: Sequence[str]) -> float:
    """Return the share of texts whose stop words are English ones."""
    matches = _match_stop_lists(word_terms(texts))
    return sum(language == "en" and bool(listed.any()) for language, listed in matches) / len(texts)


def _match_stop_lists(terms: Terms) -> Iterator[tuple[str, Flags]]:
    """Yield, for each text, the language whose stop list fits it best, and which of its terms are on it."""
    vocabulary, listed = _stop_list_table()
    for columns in np.split(vocabulary.columns(terms.keys), terms.bounds[1:-1]):
        languages = listed[columns]
        matches = languages.sum(axis=0, dtype=np.int32)
        matches[0] += 1  # a head start for English, since one match in some other list is often chance
        language = int(matches.argmax())
        yield _LANGUAGES[language], languages[:, language].copy()


@functools.cache
def _stop_list_table() -> tuple[Vocabulary, Flags]:
    """Return the stop words of all languages, and a term-by-language table of the lists that hold each."""
    keys = [_hash_stop_list(_stop_list(language)) for language in _LANGUAGES]
    vocabulary = Vocabulary.of(np.unique(np.concatenate(keys)))
    listed = np.zeros((vocabulary.width, len(keys)), np.bool_)
    for language, language_keys in enumerate(keys):
        listed[vocabulary.columns(language_keys), language] = True
    return vocabulary, listed


def _stop_list(language: str) -> list[str]:
    return sorted(stopwordsiso.stopwords(language) - (_ENGLISH_SUBJECTS if language == "en" else set()))


def _hash_stop_list(entries: list[str]) -> Keys:
    """Return the keys of a stop list's entries, skipping those of several words.

    A two-character Chinese word gives only the key of the pair, so that its characters are not stop words
    alone.
    """
    terms = word_terms([entry for entry in entries if " " not in entry])
    paired = np.flatnonzero(terms.starts[1:] == terms.starts[:-1])
    return np.delete(terms.keys, np.concatenate([paired, paired + 2]))


def _fields(document: Content) -> list[str]:
    return [document] if isinstance(document, str) else [getattr(document, name) for name in _PAGE_FIELDS]


@compiled
def _erase(source: NDArray[np.uint8], starts: Keys, ends: Keys) -> None:
    """Overwrite each term, and any space after it, with `_ERASED`.

    If no space follows a term, one is put in its place, so that its neighbours do not join.
    """
    for term in range(len(starts)):
        spaced = source[ends[term]] == _SPACE
        source[starts[term] : ends[term] + spaced] = _ERASED
        if not spaced:
            source[starts[term]] = _SPACE
