"""The blocks of terms that the default model can read from documents, and the TF-IDF values of the terms."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.compiled import LOOKAHEAD, compiled, prefetch
from classmark_engine.page import Content
from classmark_engine.text.fields import MAX_CHARACTERS, bodies
from classmark_engine.text.tokenizer import (
    Bounds,
    Encoded,
    Keys,
    Terms,
    character_ngrams,
    encode,
    first_terms,
    ngram_table,
    word_pairs,
    words,
)
from classmark_engine.text.vocabulary import UNKNOWN, Counts, Vocabulary

_SUBLINEAR_TF = np.log(np.arange(256).clip(1), dtype=np.float32) + 1  # by count; higher counts add nothing


class TokenizedDocuments:
    """Some documents that are tokenized together. Their words are found once, for all blocks."""

    def __init__(self, documents: Sequence[Content]) -> None:
        self.documents = documents
        self.bodies = bodies(documents)

    @cached_property
    def _encoded(self) -> Encoded:
        return encode(self.bodies)

    @cached_property
    def words(self) -> Terms:
        return words(self._encoded)

    def openings(self, characters: int) -> Encoded:
        """Return the first `characters` characters of each body, encoded for the tokenizer."""
        if max(map(len, self.bodies), default=0) <= characters:
            return self._encoded
        return encode([text[:characters] for text in self.bodies])

    def field(self, name: str) -> list[str]:
        return [read_field(document, name) for document in self.documents]


class CountedDocuments(TokenizedDocuments):
    """Some documents with their terms counted against a model's vocabularies, each block at most once."""

    def __init__(self, documents: Sequence[Content], vocabularies: Mapping[str, Vocabulary]) -> None:
        super().__init__(documents)
        self._vocabularies = vocabularies
        self._counts: dict[str, Counts] = {}

    def counts(self, block: str) -> Counts:
        if block not in self._counts:
            self._counts[block] = self._vocabularies[block].count(BLOCKS[block].read(self))
        return self._counts[block]


class Block(NamedTuple):
    """One kind of term, from one part of a document. Each block has its own vocabulary and weights."""

    read: Callable[[TokenizedDocuments], Terms]
    field: str | None = None  # of a page; None for the body, which every document has


def _words_of(name: str) -> Block:
    return Block(lambda reading: words(reading.field(name)), name)


def _markup_terms(reading: TokenizedDocuments) -> Terms:
    return words([signals.replace("_", "") for signals in reading.field("markup")])


def _short_grams(reading: TokenizedDocuments) -> Terms:
    """Return the n-grams of two and of four characters. On short texts they do as well as all four sizes."""
    table = ngram_table(reading.openings(300))
    return table._replace(keys=table.keys[::2])


BLOCKS = {
    "words": Block(lambda reading: reading.words),
    "pairs": Block(lambda reading: word_pairs(reading.words)),
    "lead": Block(lambda reading: first_terms(reading.words, 32)),
    "lead_pairs": Block(lambda reading: word_pairs(first_terms(reading.words, 160))),
    "grams": Block(lambda reading: character_ngrams(reading.openings(1000))),
    "lead_grams": Block(lambda reading: ngram_table(reading.openings(300))),
    "short_grams": Block(_short_grams),
    "title": _words_of("title"),
    "headings": _words_of("headings"),
    "rest": _words_of("rest"),
    "url": _words_of("url"),
    "url_grams": Block(lambda reading: character_ngrams([url[-200:] for url in reading.field("url")]), "url"),
    "markup": Block(_markup_terms, "markup"),
}


def read_field(document: Content, name: str) -> str:
    """Return a field of a page, cut to `MAX_CHARACTERS`, or "" for a plain text."""
    return "" if isinstance(document, str) else getattr(document, name)[:MAX_CHARACTERS]


def has_most_fields(document: Content, fields: Sequence[str]) -> bool:
    """Return whether more than half of `fields` are filled in the document."""
    return 2 * sum(bool(read_field(document, name)) for name in fields) > len(fields)


def weigh(counts: Counts, term_weights: Floats) -> Floats:
    """Return the TF-IDF value of each counted term, (1 + ln count) * weight, L2-normalized for each text.

    Unknown terms get the value 0 but count towards the norm, so a few known words cannot decide a text.
    """
    values = np.empty(len(counts.columns), np.float32)
    _weigh(*counts, term_weights, values)
    return values


@compiled
def _weigh(counts: Keys, columns: Keys, bounds: Bounds, term_weights: Floats, values: Floats) -> None:
    last = np.uint64(len(columns) - 1)
    for text in range(len(bounds) - 1):
        start, end = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        squares = np.float32(1e-12)
        for at in range(start, end):
            prefetch(term_weights, columns[min(at + LOOKAHEAD, last)])
            value = (
                _SUBLINEAR_TF[min(counts[at], np.uint32(len(_SUBLINEAR_TF) - 1))] * term_weights[columns[at]]
            )
            if columns[at] == UNKNOWN:
                squares += np.float32(counts[at]) * term_weights[UNKNOWN] * term_weights[UNKNOWN]
                value = np.float32(0)
            values[at] = value
            squares += value * value
        scale = np.float32(1) / np.sqrt(squares)
        for at in range(start, end):
            values[at] *= scale
