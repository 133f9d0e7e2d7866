"""Expands a term to the phrase in which it usually occurs, such as "York" to "New York"."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from classmark_engine.text.idf import count_document_frequency
from classmark_engine.text.segmentation import needs_dictionary, whole_words
from classmark_engine.text.stop_words import StopWords, is_language_stop_word
from classmark_engine.text.tokenizer import Terms

MAX_PHRASE_BYTES = 40  # bytes

_MAX_USES = 60
_UNSPACED_LANGUAGES = ("ja", "th", "zh")

_Indices = NDArray[np.intp]


class PhraseFinder:
    """Finds phrases in one group's texts.

    `keys` are the group's terms other than stop words, and `shares` the share of its texts that has each.
    Terms are whole words, also in scripts without spaces, so `own_stop_words` must be built with
    `segmented=True`.
    """

    def __init__(self, texts: Sequence[str], own_stop_words: StopWords) -> None:
        unspaced_stops = _unspaced_stop_words(needs_dictionary(texts))
        self._terms = terms = whole_words(texts, unspaced_stops.keys)
        self._own_stops = own_stop_words.contains(terms.keys)
        self._stops = is_language_stop_word(terms) | self._own_stops
        # Without spaces a stop word is often part of a compound, so it may extend a phrase but not start one.
        unwanted = self._stops | unspaced_stops.contains(terms.keys)
        keys, document_frequency = count_document_frequency([terms._replace(keys=terms.keys * ~unwanted)])
        self.keys, self.shares = keys[keys > 0], document_frequency[keys > 0] / len(texts)

    def phrase(self, *keys: np.uint32) -> str:
        """Return the usual phrase around the consecutive terms `keys`, in its commonest spelling.

        Return "" if the texts never have those terms in a row.
        """
        terms = self._terms
        uses = np.flatnonzero(terms.keys == keys[0])
        for step, key in enumerate(keys[1:], 1):
            uses = uses[uses + step < len(terms.keys)]
            uses = uses[terms.keys[uses + step] == key]
        if not len(uses):
            return ""
        uses = uses[:: len(uses) // _MAX_USES + 1]
        firsts, lasts = self._extend(uses, uses + len(keys) - 1, len(uses), forwards=True)
        firsts, lasts = self._extend(firsts, lasts, len(uses), forwards=False)
        spans = zip(terms.starts[firsts].tolist(), terms.ends[lasts].tolist(), strict=True)
        return Counter(terms.source[start:end].decode() for start, end in spans).most_common(1)[0][0]

    def _extend(
        self, firsts: _Indices, lasts: _Indices, uses: int, *, forwards: bool
    ) -> tuple[_Indices, _Indices]:
        """Grow the spans one word at a time, for as long as most of them continue with the same word."""
        terms = self._terms
        while int(terms.ends[lasts[0]]) - int(terms.starts[firsts[0]]) < MAX_PHRASE_BYTES:
            neighbours, joined = _neighbours(terms, lasts if forwards else firsts, forwards)
            joined &= (
                ~self._stops[neighbours] | _inside_a_name(terms, neighbours) & ~self._own_stops[neighbours]
            )
            for key, count in Counter(terms.keys[neighbours[joined]].tolist()).most_common(1):
                joined &= (terms.keys[neighbours] == key) & (count > max(uses * 0.6, 1))
            if not joined.any():
                break
            firsts, lasts = (firsts, neighbours) if forwards else (neighbours, lasts)
            firsts, lasts = firsts[joined], lasts[joined]
        return firsts, lasts


def shown_words(texts: Sequence[str]) -> Terms:
    """Split texts into the words that people are shown, which are whole also in scripts without spaces."""
    return whole_words(texts, _unspaced_stop_words(needs_dictionary(texts)).keys)


@functools.cache
def _unspaced_stop_words(needed: bool) -> StopWords:
    """Return the stop words of the languages that are written without spaces, as whole words, or none."""
    return StopWords.of((), _UNSPACED_LANGUAGES if needed else (), segmented=True)


def _neighbours(terms: Terms, places: _Indices, forwards: bool) -> tuple[_Indices, NDArray[np.bool_]]:
    """Return the word after or before each place, and whether at most a space or a hyphen is between."""
    if forwards:
        neighbours = np.minimum(terms.starts.searchsorted(terms.ends[places]), len(terms.keys) - 1)
        left, right = terms.ends[places], terms.starts[neighbours]
    else:
        neighbours = np.maximum(terms.ends.searchsorted(terms.starts[places], side="right") - 1, 0)
        left, right = terms.ends[neighbours], terms.starts[places]
    gaps = zip(left.tolist(), right.tolist(), strict=True)
    return neighbours, np.array([a <= b and terms.source[a:b] in (b"", b" ", b"-") for a, b in gaps])


def _inside_a_name(terms: Terms, places: _Indices) -> NDArray[np.bool_]:
    """Return whether each word has a capital and follows a space, as "New" does in "to New York"."""
    letters, starts = np.frombuffer(terms.source, "S1"), terms.starts[places].astype(np.intp)
    return np.strings.isupper(letters[starts]) & np.strings.equal(letters[starts - 1], b" ")
