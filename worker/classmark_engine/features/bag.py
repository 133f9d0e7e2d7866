"""Bag of words: counts each text's terms, and recovers how the hashed terms are spelt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from classmark_engine.compiled import compiled
from classmark_engine.contract import Arrays
from classmark_engine.features.splitter import Splitter, Stems, Unit, fit_splitter
from classmark_engine.text.idf import count_document_frequency
from classmark_engine.text.tokenizer import Keys, Terms, batches
from classmark_engine.text.vocabulary import Vocabulary

HASHED_COLUMNS = 1 << 18

_TEXTS_PER_BATCH = 4096
_MAX_CANDIDATES = 4_000_000
_SPELLING_SAMPLE = 200_000


class Lexicon(NamedTuple):
    """Splits texts into terms and gives each a column: by a vocabulary, or without one by hashing."""

    splitter: Splitter
    vocabulary: Vocabulary | None

    @classmethod
    def learn(cls, texts: Sequence[str], splitter: Splitter, min_documents: int, max_terms: int) -> "Lexicon":
        """Learn a vocabulary of the commonest terms by document frequency, in that order."""
        keys, document_frequency = count_document_frequency([])
        for first in range(0, len(texts), _TEXTS_PER_BATCH):
            part = texts[first : first + _TEXTS_PER_BATCH]
            new_keys, new_frequency = count_document_frequency(
                splitter.split(batch) for _, batch in batches(part)
            )
            keys, which = np.unique(np.concatenate([keys, new_keys]), return_inverse=True)
            document_frequency = np.bincount(which, np.concatenate([document_frequency, new_frequency]))
            order = np.argsort(-document_frequency, kind="stable")[:_MAX_CANDIDATES]
            keys, document_frequency = keys[order], document_frequency[order]
        return cls(splitter, Vocabulary.of(keys[document_frequency >= min_documents][:max_terms]))

    @classmethod
    def load(cls, stored: Arrays) -> "Lexicon":
        """Rebuild a lexicon from its `stored` form."""
        vocabulary = stored["vocabulary"] and Vocabulary(*stored["vocabulary"])
        return cls(Splitter(*stored["splitter"]), vocabulary)

    @property
    def stored(self) -> Arrays:
        vocabulary = self.vocabulary and (self.vocabulary.table, self.vocabulary.width)
        return {"splitter": tuple(self.splitter), "vocabulary": vocabulary}

    @property
    def width(self) -> int:
        return self.vocabulary.width - 1 if self.vocabulary else HASHED_COLUMNS

    def read(self, texts: Sequence[str]) -> Iterator[tuple[Terms, NDArray[np.int32]]]:
        """Yield each batch's terms in reading order, and their columns. An unknown term has -1."""
        for _, batch in batches(texts):
            terms = self.splitter.split(batch)
            columns = self.vocabulary.columns(terms.keys) - 1 if self.vocabulary else terms.keys % self.width
            yield terms, columns.view(np.int32)

    def count(self, texts: Sequence[str]) -> csr_array:
        """Return the document-term matrix of counts."""
        blocks = [csr_array((0, self.width), dtype=np.float32)]
        for terms, columns in self.read(texts):
            rows = np.repeat(np.arange(len(terms.bounds) - 1), np.diff(terms.bounds))
            cells, counts = np.unique((rows << 32 | columns)[columns >= 0], return_counts=True)
            bounds = cells.searchsorted(np.arange(len(terms.bounds)) << 32).astype(np.int32)
            parts = (counts.astype(np.float32), cells.astype(np.int32), bounds)
            blocks.append(csr_array(parts, shape=(len(bounds) - 1, self.width)))
        return vstack(blocks, format="csr")


@dataclass(frozen=True)
class BagOfWords:
    """Some texts with their document-term matrix of counts."""

    texts: Sequence[str]
    lexicon: Lexicon  # counts other texts in the same columns
    counts: csr_array  # text by term; the terms that more texts use come first

    @cached_property
    def terms(self) -> list[str]:
        """The commonest spelling of every column's term."""
        return self.names(range(self.lexicon.width))

    def names(self, columns: Any) -> list[str]:
        """Return the commonest spelling of these columns' terms."""
        return [spellings[0] for spellings in self.spell(columns)]

    def spell(self, columns: Any) -> list[list[str]]:
        """Return these columns' spellings, commonest first, by reading the texts again."""
        columns = np.asarray(columns, np.intp)
        totals = np.bincount(self.counts.indices, self.counts.data, self.lexicon.width).astype(np.int64)
        strides, seen = np.zeros((2, self.lexicon.width + 1), np.int64)  # the last is for unknown terms
        strides[columns] = totals[columns] // (_SPELLING_SAMPLE // (len(columns) + 1) + 3) + 1
        uses: Counter[tuple[int, bytes]] = Counter()
        for terms, found in self.lexicon.read(self.texts):
            places = _every_nth(found, strides, seen)
            spans = map(slice, terms.starts[places].tolist(), terms.ends[places].tolist())
            uses.update(zip(found[places].tolist(), map(terms.source.__getitem__, spans), strict=True))
        forms: dict[int, dict[str, str]] = {column: {} for column in columns.tolist()}
        for (column, spelling), _ in uses.most_common():
            forms[column].setdefault(spelling.decode().casefold(), spelling.decode())
        return [list(forms[column].values()) for column in columns.tolist()]


def count_terms(
    texts: Sequence[str],
    *,
    phrases: bool = False,
    keep_stop_words: bool = False,
    stop_words: Sequence[str] = (),
    stems: Stems = None,
    min_documents: int = 2,
    max_terms: int = 50_000,
) -> BagOfWords:
    """Count the texts' words, and with `phrases` their bigrams too, for results that people will read.

    Numbers, single characters and long codes are left out. A term must occur in `min_documents` texts.
    """
    unit: Unit = "phrases" if phrases else "words"
    splitter = fit_splitter(
        texts, unit, keep_stop_words=keep_stop_words, stop_words=stop_words, stems=stems, readable=True
    )
    lexicon = Lexicon.learn(texts, splitter, min_documents, max_terms)
    return BagOfWords(texts, lexicon, lexicon.count(texts))


@compiled
def _every_nth(columns: NDArray[np.int32], strides: NDArray[np.int64], seen: NDArray[np.int64]) -> Keys:
    """Return the positions in `columns` of every nth use of each column, where n is its value in `strides`.

    A stride of zero takes none. `seen` counts each column's uses so far, and is updated for the next batch.
    """
    places, taken = np.empty(len(columns), np.uint32), 0
    for place, column in enumerate(columns):
        if strides[column] and seen[column] % strides[column] == 0:
            places[taken] = place
            taken += 1
        seen[column] += 1
    return places[:taken]
