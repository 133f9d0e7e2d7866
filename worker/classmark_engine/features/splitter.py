"""Splits texts into the terms that are counted, applying stop words and stemming."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.contract import EngineError
from classmark_engine.text.segmentation import whole_words
from classmark_engine.text.stemming import SNOWBALL, stem_keys
from classmark_engine.text.stop_words import StopWords, detect_languages
from classmark_engine.text.tokenizer import Keys, Terms, character_ngrams, word_pairs, word_terms

Unit = Literal["words", "phrases", "characters"]
Stems = Literal["snowball", "porter"] | None

_MAX_WORD_BYTES = 80  # bytes
_LOWER_CASE = 0x20  # the bit that turns an ASCII capital into lower case


class Splitter(NamedTuple):
    """The settings that turn texts into terms. A model stores them as a tuple, so their order is fixed."""

    unit: Unit
    stops: Keys  # the stop words
    stemmer: str | None
    readable: bool  # whether to keep only whole words that are worth showing to a person

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("nltk",) if self.stemmer else ()

    def split(self, texts: Sequence[str]) -> Terms:
        """Return the terms in reading order. A phrase is two words with nothing dropped between them."""
        if self.unit == "characters":
            return character_ngrams(texts)
        terms = whole_words(texts, self.stops) if self.readable else word_terms(texts)
        kept = ~StopWords(self.stops).contains(terms.keys)
        if self.readable:
            kept &= _is_readable(terms)
        terms = select_terms(terms, kept)
        if self.stemmer:
            terms = terms._replace(keys=stem_keys(terms, self.stemmer))
        return _with_phrases(terms) if self.unit == "phrases" else terms


def fit_splitter(
    texts: Sequence[str],
    unit: Unit,
    *,
    keep_stop_words: bool,
    stop_words: Sequence[str],
    stems: Stems,
    readable: bool,
) -> Splitter:
    """Build a splitter with the stop list and the stemmer of the texts' languages.

    `keep_stop_words` keeps the languages' stop words, but never the project's own `stop_words`.
    """
    codes = detect_languages(texts)
    stemmer = SNOWBALL.get(codes[0]) if stems == "snowball" else stems
    if stems and not stemmer:
        raise EngineError(f"There is no stemmer for these texts' language ({codes[0]}). Leave out `stems`.")
    stops = StopWords.of(stop_words, () if keep_stop_words else codes, segmented=readable)
    return Splitter(unit=unit, stops=stops.keys, stemmer=stemmer, readable=readable)


def select_terms(terms: Terms, kept: NDArray[np.bool_]) -> Terms:
    """Return only the terms where `kept` is true."""
    places = np.flatnonzero(kept)
    keys, starts, ends = (column[places] for column in (terms.keys, terms.starts, terms.ends))
    return Terms(keys, places.searchsorted(terms.bounds), starts, ends, terms.source)


def adjoins_next(terms: Terms) -> NDArray[np.bool_]:
    """Return whether at most a space or a hyphen lies between each term and the next in its text."""
    gaps = np.frombuffer(terms.source, np.uint8)[terms.ends]
    joined: NDArray[np.bool_] = np.roll(terms.starts, -1) == terms.ends + (
        (gaps == ord(" ")) | (gaps == ord("-"))
    )
    joined[terms.bounds[terms.bounds > 0] - 1] = False
    return joined


def _with_phrases(single: Terms) -> Terms:
    """Insert each pair of adjoining words after the first of the two."""
    double, firsts = word_pairs(single), np.flatnonzero(adjoins_next(single))
    keys, starts, ends = (
        np.insert(one, firsts + 1, two[firsts])
        for one, two in (
            (single.keys, double.keys),
            (single.starts, double.starts),
            (single.ends, double.ends),
        )
    )
    return Terms(keys, single.bounds + firsts.searchsorted(single.bounds), starts, ends, single.source)


def _is_readable(terms: Terms) -> NDArray[np.bool_]:
    """Return false for a number, a single character, a long code, or the "XXXX" that hides a name."""
    source = np.frombuffer(terms.source, np.uint8)
    first = source[terms.starts]
    first_bytes = np.uint8(1) + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)
    sizes = terms.ends - terms.starts
    readable: NDArray[np.bool_] = (sizes > first_bytes) & (sizes <= _MAX_WORD_BYTES) & (first > ord("9"))
    crossed = np.flatnonzero(first | _LOWER_CASE == ord("x"))
    second, last = source[terms.starts[crossed] + 1], source[terms.ends[crossed] - 1]
    readable[crossed] &= (second != first[crossed]) | (last != first[crossed])
    return readable
