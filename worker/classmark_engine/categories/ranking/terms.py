"""Turns documents into sparse TF-IDF vectors of their words, pairs of words and character n-grams."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.linear.blocks import weigh
from classmark_engine.categories.metadata.features import encode_metadata
from classmark_engine.categories.ranking.stored import Items, StoredTerms
from classmark_engine.categories.stored import MetadataEncoding
from classmark_engine.compiled import compiled
from classmark_engine.page import Content
from classmark_engine.text.fields import bodies
from classmark_engine.text.idf import count_document_frequency, smooth_idf
from classmark_engine.text.tokenizer import Keys, Terms, batches, first_terms, ngram_table, word_pairs, words
from classmark_engine.text.vocabulary import UNKNOWN, Counts, Vocabulary

_MAX_WORDS = 600  # of a text; the subject of a longer one is clear by then
_LEAD_WORDS = 16
_PAIR_WORDS = 100
_GRAM_CHARACTERS = 240
_SHORT_AND_LONG = 200, 600  # characters, in a project's median text
_GRAM_ROW = 2  # of `ngram_table`: the n-grams of four characters
_METADATA_VALUE = 0.3  # scales the metadata's features; the text's part of a vector has a norm of about 1
_NEVER_COMMON = 100  # documents; a term in no more than so many is exempt from `max_share`
_MAX_TERMS = 500_000  # in a block
_SAMPLE = 200_000  # documents, from which the vocabularies are made


class Reading:
    """Some texts that are tokenized together. Their words and n-grams are found once."""

    def __init__(self, documents: Sequence[Content]) -> None:
        self.documents = documents
        self._texts = bodies(documents)

    @cached_property
    def words(self) -> Terms:
        return first_terms(words(self._texts), _MAX_WORDS)

    @property
    def lead(self) -> Terms:
        return first_terms(self.words, _LEAD_WORDS)

    @property
    def pairs(self) -> Terms:
        return word_pairs(first_terms(self.words, _PAIR_WORDS))

    @cached_property
    def grams(self) -> Terms:
        table = ngram_table([text[:_GRAM_CHARACTERS] for text in self._texts])
        return table._replace(keys=table.keys[_GRAM_ROW])


class Block(NamedTuple):
    """One kind of term."""

    read: Callable[[Reading], Terms]
    lengths: tuple[float, float]  # the norm of its part of a vector, in projects of short and of long texts
    min_documents: int  # that must have a term, for it to be kept
    max_share: float = 1  # of the documents; a commoner term weighs 0, as a stop word would


BLOCKS = {
    "words": Block(attrgetter("words"), (0.52, 0.7), 1),
    "lead": Block(attrgetter("lead"), (0.22, 0.35), 2),
    "pairs": Block(attrgetter("pairs"), (0.22, 0.4), 2),
    "grams": Block(attrgetter("grams"), (0.8, 0.48), 2, max_share=0.03),
}


class TermSpace:
    """Turns documents into sparse vectors, with the columns of each block in turn and then any metadata's."""

    def __init__(
        self,
        blocks: Mapping[str, StoredTerms],
        lengths: Mapping[str, float],
        metadata: MetadataEncoding | None,
    ) -> None:
        self.blocks, self.metadata = {name: blocks[name] for name in BLOCKS}, metadata
        self.lengths = lengths
        self.vocabularies = {name: open_vocabulary(terms) for name, terms in self.blocks.items()}

    @classmethod
    def fit(cls, documents: Sequence[Content], metadata: MetadataEncoding | None) -> "TermSpace":
        """Choose and weigh the terms of some documents."""
        sample = documents[:: 1 + len(documents) // _SAMPLE]
        size = np.median(list(map(len, bodies(sample))))
        lengths = {name: float(np.interp(size, _SHORT_AND_LONG, one.lengths)) for name, one in BLOCKS.items()}
        return cls({name: fit_terms(sample, block) for name, block in BLOCKS.items()}, lengths, metadata)

    def vectors(self, reading: Reading) -> tuple[csr_array, Floats]:
        """Return the documents' vectors, and the share of each one's words that are unknown."""
        counted = {name: self.vocabularies[name].count(block.read(reading)) for name, block in BLOCKS.items()}
        ends = np.sum([counts.bounds for counts in counted.values()], axis=0)
        values, columns = np.zeros(ends[-1], np.float32), np.zeros(ends[-1], np.int32)
        filled, width = ends[:-1].copy(), 0
        for name, counts in counted.items():
            weights = self.blocks[name]["weights"]
            part = weigh(counts, weights) * np.float32(self.lengths[name])
            _append(part, counts.columns, counts.bounds, width, filled, values, columns)
            width += len(weights)
        vectors = csr_array((values, columns, ends.astype(np.int32)), shape=(len(filled), width))
        if self.metadata:
            metadata = encode_metadata(reading.documents, self.metadata) * np.float32(_METADATA_VALUE)
            vectors = hstack([vectors, metadata], format="csr")
        vectors.eliminate_zeros()
        return vectors, _share(counted["words"], counted["words"].columns == UNKNOWN)

    def all_vectors(self, documents: Sequence[Content]) -> csr_array:
        """Return the vectors of any number of documents."""
        return vstack([self.vectors(reading)[0] for reading in readings(documents)], format="csr")

    def held_out_novelty(self, reading: Reading) -> Floats:
        """Return the share of each training document's words that would be unknown without that document."""
        counts, weights = self.vocabularies["words"].count(reading.words), self.blocks["words"]["weights"]
        return _share(counts, weights[counts.columns] >= weights[UNKNOWN])


def readings(documents: Sequence[Content]) -> Iterator[Reading]:
    """Yield the documents in batches."""
    return (Reading(batch) for _, batch in batches(documents))


def fit_terms(documents: Sequence[Content], block: Block) -> StoredTerms:
    """Return a block's vocabulary and IDF weights. Unknown terms get the IDF of a term in one document."""
    keys, frequency = count_document_frequency(map(block.read, readings(documents)))
    kept = np.flatnonzero((frequency >= block.min_documents) & (keys != 0))[:_MAX_TERMS]
    weights = smooth_idf(len(documents), np.r_[1, frequency[kept]]).astype(np.float32)
    weights[1:][frequency[kept] > max(_NEVER_COMMON, block.max_share * len(documents))] = 0
    weights.flags.writeable = False  # like a served model's, so that Numba compiles only once
    return StoredTerms(keys=keys[kept], weights=weights)


def open_vocabulary(terms: StoredTerms) -> Vocabulary:
    """Return the vocabulary of some stored terms."""
    return Vocabulary.of(terms["keys"].copy())


def sparse_rows(values: Floats, counts: Counts, width: int) -> csr_array:
    """Return a matrix of text by term, with a value for each counted term."""
    bounds = counts.bounds.astype(np.int32)
    return csr_array((values, counts.columns.view(np.int32), bounds), shape=(len(bounds) - 1, width))


@compiled
def _append(
    part: Floats, terms: Keys, bounds: Indices, offset: int, filled: Indices, values: Floats, columns: Items
) -> None:
    """Append one block's values to each row of a CSR matrix. `filled` has each row's next free position."""
    for row in range(len(filled)):
        place = np.uint64(filled[row])
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            values[place], columns[place] = part[at], terms[at] + offset
            place += np.uint64(1)
        filled[row] = place


def _share(counts: Counts, marked: Flags) -> Floats:
    """Return the share of each text's terms that are marked, or 1 if it has none."""
    rows = np.repeat(np.arange(len(counts.bounds) - 1), np.diff(counts.bounds))
    part, whole = (
        np.bincount(rows, uses, len(counts.bounds) - 1) for uses in (counts.counts * marked, counts.counts)
    )
    return np.where(whole > 0, part / np.maximum(whole, 1), 1).astype(np.float32)
