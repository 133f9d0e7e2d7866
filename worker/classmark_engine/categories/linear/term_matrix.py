"""The training documents' terms, counted once and weighted for any subset of them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.blocks import BLOCKS, TokenizedDocuments, weigh
from classmark_engine.contract import Arrays
from classmark_engine.page import Content
from classmark_engine.text.idf import count_document_frequency, smooth_idf
from classmark_engine.text.tokenizer import NGRAM_SIZES, NO_NGRAM, Terms, batches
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
        counted = list(map(self.vocabulary.count, self._read()))
        self.counts = Counts(
            np.concatenate([batch.counts for batch in counted]),
            np.concatenate([batch.columns for batch in counted]),
            np.cumsum(np.concatenate([[0], *(np.diff(batch.bounds) for batch in counted)])),
        )
        self._members = csr_array(truth.T)
        self._statistics: dict[bytes, tuple[Floats, Floats]] = {}

    def term_weights(self, train_rows: Flags, idf_power: float, purity_power: float) -> Floats:
        """Return each term's weight in `train_rows`: a power of its IDF times a power of its purity."""
        if (key := train_rows.tobytes()) not in self._statistics:
            self._statistics[key] = self._idf_and_purity(train_rows)
        idf, purity = self._statistics[key]
        weights: Floats = idf**idf_power * purity**purity_power
        weights.flags.writeable = False  # as when served, so that one compilation does for both
        return weights

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        """Return the document-term matrix, with each row weighted and scaled to the length `scale`."""
        values = weigh(self.counts, term_weights)
        values *= scale
        return self._sparse(values)

    def for_serving(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        """Return the term weights to store, and the matrix that takes the SVM's weights to stored ones."""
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
            for index in np.flatnonzero(np.isin(used, missing)).tolist():
                spellings[int(used[index])] = terms.spelling(index).lower()
        return spellings

    def _read(self) -> Iterator[Terms]:
        return (BLOCKS[self._block].read(TokenizedDocuments(batch)) for _, batch in batches(self._documents))

    def _sparse(self, values: Floats) -> csr_array:
        bounds = self.counts.bounds.astype(np.int32)
        shape = len(bounds) - 1, self.vocabulary.width
        return csr_array((values, self.counts.columns.view(np.int32), bounds), shape=shape)

    def _idf_and_purity(self, train_rows: Flags) -> tuple[Floats, Floats]:
        """Return each term's IDF and its purity, which is high for a term that few categories use.

        Purity is one minus the term's smoothed entropy over the categories, taken as equal in size.
        """
        present = self._sparse(np.ones(len(self.counts.columns), np.float32))
        document_frequency = train_rows.astype(np.float32) @ present
        members = csr_array(self._members.multiply(train_rows), dtype=np.float32)
        members.eliminate_zeros()
        support = np.maximum(members.sum(axis=1), 1)
        uses = members @ present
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
    """A `TermMatrix` of character n-grams that is stored so as to need one look-up for each character.

    Each use of an n-gram has the same value, so those that start at one character add up. They are fitted
    apart and stored as sums, and serving looks up only the longest that it knows.
    """

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        counts = self._sparse(self.counts.counts.astype(np.float32))
        lengths = np.sqrt(counts @ term_weights**2)
        known = np.where(np.arange(len(term_weights)) == UNKNOWN, 0, term_weights)
        counts.data *= known[self.counts.columns] * np.repeat(scale / lengths, np.diff(self.counts.bounds))
        return counts

    def for_serving(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        width = self.vocabulary.width
        parts = np.full((width, NGRAM_SIZES), UNKNOWN, np.uint32)  # each n-gram and its prefixes
        for terms in self._read():
            columns = self.vocabulary.columns(terms.keys).reshape(-1, NGRAM_SIZES)
            for size in range(NGRAM_SIZES):
                parts[columns[:, size], : size + 1] = columns[:, : size + 1]
        parts[UNKNOWN] = UNKNOWN
        lengths = np.linalg.norm(term_weights[parts], axis=1)
        shares = term_weights[parts] / lengths[:, None]
        bounds = np.arange(width + 1) * NGRAM_SIZES
        return lengths, csr_array((shares.ravel(), parts.ravel(), bounds), shape=(width, width))

    def _read(self) -> Iterator[Terms]:
        for terms in super()._read():
            yield terms._replace(keys=terms.keys.T.ravel(), bounds=terms.bounds * NGRAM_SIZES)


class TermMatrices:
    """The `TermMatrix` of each block for a training set, built when it is first asked for."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._matrices: dict[str, TermMatrix] = {}

    def __getitem__(self, block: str) -> TermMatrix:
        if block not in self._matrices:
            documents, truth = self.examples.documents, self.examples.truth
            kind = RunMatrix if block == "lead_grams" else TermMatrix
            self._matrices[block] = kind(block, documents, truth, max_terms=_MAX_WEIGHTS // truth.shape[1])
        return self._matrices[block]

    def stored_vocabularies(self, blocks: Iterable[str]) -> Arrays:
        """Return the blocks' vocabularies as a vectorizer stores them."""
        vocabularies = {block: self[block].vocabulary for block in blocks}
        return {block: {"table": one.table, "width": one.width} for block, one in vocabularies.items()}
