"""The blocks of features that a model can read from documents, and the value of a term in one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.compiled import LOOKAHEAD, compiled, prefetch
from classmark_engine.page import Content
from classmark_engine.text.fields import MAX_CHARACTERS, body
from classmark_engine.text.tokenizer import Bounds, Keys, Terms, grams, leading, pairs, runs, words
from classmark_engine.text.vocabulary import UNKNOWN, Counts

_DAMPED = np.log(np.arange(256).clip(1), dtype=np.float32) + 1  # by count; higher counts add nothing


class Reading:
    """A batch of documents, with the work that several blocks share."""

    def __init__(self, documents: Sequence[Content]) -> None:
        self.documents = documents
        self.bodies = list(map(body, documents))

    @cached_property
    def words(self) -> Terms:
        return words(self.bodies)

    def openings(self, characters: int) -> list[str]:
        return [text[:characters] for text in self.bodies]

    def field(self, name: str) -> list[str]:
        return [field(document, name) for document in self.documents]


class Block(NamedTuple):
    read: Callable[[Reading], Terms]
    field: str | None = None  # of a page; None for the body, which every document has


def _words_of(name: str) -> Block:
    return Block(lambda reading: words(reading.field(name)), name)


def _signals(reading: Reading) -> Terms:
    return words([signals.replace("_", "") for signals in reading.field("markup")])


BLOCKS = {
    "words": Block(lambda reading: reading.words),
    "pairs": Block(lambda reading: pairs(reading.words)),
    "lead": Block(lambda reading: leading(reading.words, 32)),
    "lead_pairs": Block(lambda reading: pairs(leading(reading.words, 160))),
    "grams": Block(lambda reading: grams(reading.openings(1000))),
    "lead_grams": Block(lambda reading: runs(reading.openings(300))),
    "title": _words_of("title"),
    "headings": _words_of("headings"),
    "rest": _words_of("rest"),
    "url": _words_of("url"),
    "url_grams": Block(lambda reading: grams([url[-200:] for url in reading.field("url")]), "url"),
    "markup": Block(_signals, "markup"),
}


def field(document: Content, name: str) -> str:
    return "" if isinstance(document, str) else getattr(document, name)[:MAX_CHARACTERS]


def has_most(document: Content, fields: Sequence[str]) -> bool:
    return 2 * sum(bool(field(document, name)) for name in fields) > len(fields)


def weigh(counts: Counts, term_weights: Floats) -> Floats:
    """The value of each counted term: (1 + ln count) * weight, at unit length for each text.

    Unknown terms have no value but add to the length, so a text is not judged by its few known words.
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
            value = _DAMPED[min(counts[at], np.uint32(len(_DAMPED) - 1))] * term_weights[columns[at]]
            if columns[at] == UNKNOWN:
                squares += np.float32(counts[at]) * term_weights[UNKNOWN] * term_weights[UNKNOWN]
                value = np.float32(0)
            values[at] = value
            squares += value * value
        scale = np.float32(1) / np.sqrt(squares)
        for at in range(start, end):
            values[at] *= scale
