"""The training documents' terms, counted once and weighted for any subset of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.blocks import BLOCKS, TokenizedDocuments, weigh
from classmark_engine.compiled import compiled
from classmark_engine.contract import Arrays
from classmark_engine.page import Content
from classmark_engine.text.idf import count_document_frequency, smooth_idf
from classmark_engine.text.tokenizer import NO_NGRAM, Bounds, Keys, Terms, batches
from classmark_engine.text.vocabulary import UNKNOWN, Counts, Vocabulary

# A small vocabulary is kept whole. In a large one the rarest terms slow serving and add nothing.
_SMALL_VOCABULARY = 100_000
_MIN_TERMS = 80_000
_TERMS_PER_DOCUMENT = 6
_UNSEEN_PURITY = 0.05
_MAX_WEIGHTS = 64_000_000  # in a block: terms times categories


class TermMatrix:
    """The vocabulary of one block, and the count of each of its terms in each training document."""

    def __init__(self, block: str, documents: Sequence[Content], truth: Flags, max_terms: int) -> None:
        self._block, self._documents = block, documents
        keys, document_frequency = count_document_frequency(self._read())
        keys, document_frequency = keys[keys != NO_NGRAM], document_frequency[keys != NO_NGRAM]
        kept = len(keys)
        if kept > _SMALL_VOCABULARY:
            kept = min(
                int(np.count_nonzero(document_frequency > 1)),
                max(_MIN_TERMS, _TERMS_PER_DOCUMENT * len(truth)),
            )
        kept = min(kept, max_terms)
        self.vocabulary = Vocabulary.of(keys[:kept])
        self.document_frequency = document_frequency[:kept]
        counted = self._count()
        self.counts = Counts(
            np.concatenate([batch.counts for batch in counted]),
            np.concatenate([batch.columns for batch in counted]),
            np.cumsum(np.concatenate([[0], *(np.diff(batch.bounds) for batch in counted)])),
        )
        self._truth = csr_array(truth, dtype=np.float32)
        self._statistics: dict[bytes, tuple[Floats, Floats]] = {}

    def term_weights(self, train_rows: Flags, idf_power: float, purity_power: float) -> Floats:
        """Return each term's weight in `train_rows`: a power of its IDF times a power of its purity."""
        if (key := train_rows.tobytes()) not in self._statistics:
            self._statistics[key] = self._idf_and_purity(train_rows)
        idf, purity = self._statistics[key]
        weights: Floats = idf**idf_power * purity**purity_power
        weights.flags.writeable = False  # like a served model's, so that Numba compiles only once
        return weights

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        """Return the document-term matrix, with each row weighted and scaled to the length `scale`."""
        values = weigh(self.counts, term_weights)
        values *= scale
        return self._sparse(values)

    def for_serving(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        """Return the term weights to store, and a matrix that converts the SVM's weights for storage.

        Here the matrix is the identity. `RunMatrix` uses it to add up the weights of an n-gram's prefixes.
        """
        return term_weights, eye_array(len(term_weights), dtype=np.float32, format="csr")

    def novelty(self) -> Floats:
        """Return the share of each document's terms that would be unknown had training not seen it."""
        known = np.concatenate(
            [[False], self.document_frequency > self.document_frequency.min(initial=2)]
        ).astype(np.float32)
        counts = self._sparse(self.counts.counts.astype(np.float32))
        shares: Floats = 1 - counts @ known / np.maximum(counts.sum(axis=1), 1)
        return shares

    def spellings(self, columns: list[int], rows: Iterable[int] | None = None) -> dict[int, str]:
        """Return some columns' terms as the documents spell them, since the vocabulary holds only hashes.

        With `rows`, only those documents are read, and a term that none of them has is left out.
        """
        documents = self._documents if rows is None else [self._documents[row] for row in rows]
        spellings: dict[int, str] = {}
        for _, batch in batches(documents):
            if not (missing := [column for column in columns if column not in spellings]):
                break
            terms = BLOCKS[self._block].read(TokenizedDocuments(batch))
            used = self.vocabulary.columns(terms.keys)
            uses = np.flatnonzero(np.isin(used, missing))
            for column, last_use in dict(zip(used[uses].tolist(), uses.tolist(), strict=True)).items():
                spellings[column] = terms.spelling(last_use).lower()
        return spellings

    def _read(self) -> Iterator[Terms]:
        return (BLOCKS[self._block].read(TokenizedDocuments(batch)) for _, batch in batches(self._documents))

    def _count(self) -> list[Counts]:
        return list(map(self.vocabulary.count, self._read()))

    def _sparse(self, values: Floats) -> csr_array:
        bounds = self.counts.bounds.astype(np.int32)
        shape = len(bounds) - 1, self.vocabulary.width
        return csr_array((values, self.counts.columns.view(np.int32), bounds), shape=shape)

    @cached_property
    def _all_frequencies(self) -> tuple[Any, ...]:
        return self._frequencies(np.ones(len(self._documents), bool))

    def _frequencies(self, rows: Flags) -> tuple[Any, ...]:
        """Count the documents among `rows`: in each category, with each term, and as categories x terms."""
        present = self._sparse(np.ones(len(self.counts.columns), np.float32))[rows]
        members = self._truth[rows].T.tocsr()
        return members.sum(axis=1), present.sum(axis=0), members @ present

    def _idf_and_purity(self, train_rows: Flags) -> tuple[Floats, Floats]:
        """Return each term's IDF and its purity, which is high for a term that few categories use.

        Purity is one minus the term's smoothed entropy over the categories, taken as equal in size.
        """
        # The rows that are left out are fewer, so their counts are taken off those of all rows.
        support, document_frequency, uses = (
            of_all - left_out
            for of_all, left_out in zip(self._all_frequencies, self._frequencies(~train_rows), strict=True)
        )
        support = np.maximum(support, 1)
        categories, width = uses.shape
        prior = 1 / categories
        smoothed = uses.data * np.repeat(support.mean() / support, np.diff(uses.indptr)) + prior
        totals = 1 + np.bincount(uses.indices, smoothed - prior, width)
        gains = np.bincount(uses.indices, smoothed * np.log(smoothed) - prior * np.log(prior), width)
        entropy = np.log(totals) - (gains + np.log(prior)) / totals
        purity = 1.02 - entropy / np.log(categories)
        document_frequency[UNKNOWN] = 0
        purity[document_frequency == 0] = _UNSEEN_PURITY
        idf = smooth_idf(train_rows.sum(), np.maximum(document_frequency, 1))
        return idf.astype(np.float32), purity.astype(np.float32)


class RunMatrix(TermMatrix):
    """A `TermMatrix` of character n-grams that needs only one look-up per character when served.

    Every occurrence of an n-gram has the same value, so the weights of the n-grams that start at one
    character can be added up beforehand. They are fitted separately, but each is stored as the sum over
    itself and its prefixes, and serving looks up only the longest known n-gram at each character.
    """

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        values = np.empty(len(self.counts.columns), np.float32)
        _weigh_each_use(*self.counts, term_weights, np.float32(scale), values)
        return self._sparse(values)

    def for_serving(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        width, sizes = self._prefixes.shape
        lengths = np.linalg.norm(term_weights[self._prefixes], axis=1)
        shares = term_weights[self._prefixes] / lengths[:, None]
        bounds = np.arange(width + 1) * sizes
        return lengths, csr_array((shares.ravel(), self._prefixes.ravel(), bounds), shape=(width, width))

    def _count(self) -> list[Counts]:
        """Count the n-grams, and fill `_prefixes` with the columns of each one's prefixes and of itself."""
        self._prefixes = np.full((self.vocabulary.width, self._sizes), UNKNOWN, np.uint32)
        counted = []
        for terms in self._read():
            columns = self.vocabulary.columns(terms.keys)
            _note_prefixes(columns.reshape(-1, self._sizes), self._prefixes)
            counted.append(self.vocabulary.count_columns(columns, terms.bounds))
        self._prefixes[UNKNOWN] = UNKNOWN
        return counted

    def _read(self) -> Iterator[Terms]:
        for terms in super()._read():
            self._sizes = len(terms.keys)
            yield terms._replace(
                keys=np.column_stack(tuple(terms.keys)).ravel(), bounds=terms.bounds * self._sizes
            )


class TermMatrices:
    """The `TermMatrix` of each block for a training set, built when it is first asked for."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._matrices: dict[str, TermMatrix] = {}

    def __getitem__(self, block: str) -> TermMatrix:
        if block not in self._matrices:
            documents, truth = self.examples.documents, self.examples.truth
            kind = RunMatrix if block in ("lead_grams", "short_grams") else TermMatrix
            self._matrices[block] = kind(block, documents, truth, max_terms=_MAX_WEIGHTS // truth.shape[1])
        return self._matrices[block]

    def stored_vocabularies(self, blocks: Iterable[str]) -> Arrays:
        """Return the blocks' vocabularies as a vectorizer stores them."""
        vocabularies = {block: self[block].vocabulary for block in blocks}
        return {block: {"table": one.table, "width": one.width} for block, one in vocabularies.items()}


@compiled
def _note_prefixes(by_start: Keys, prefixes: Keys) -> None:
    for start in range(len(by_start)):
        for size in range(by_start.shape[1]):
            for shorter in range(size + 1):
                prefixes[by_start[start, size], shorter] = by_start[start, shorter]


@compiled
def _weigh_each_use(
    counts: Keys, columns: Keys, bounds: Bounds, term_weights: Floats, scale: np.float32, values: Floats
) -> None:
    """Fill `values` with count * weight, normalized to `scale` as if each occurrence were its own term."""
    for text in range(len(bounds) - 1):
        start, end = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        squares = np.float32(1e-12)
        for at in range(start, end):
            weight = term_weights[columns[at]]
            value = np.float32(counts[at]) * weight
            squares += value * weight
            values[at] = value * np.float32(columns[at] != UNKNOWN)
        factor = scale / np.sqrt(squares)
        for at in range(start, end):
            values[at] *= factor
