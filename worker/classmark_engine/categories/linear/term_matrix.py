"""The training documents' terms, counted once and weighted for any subset of them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.linear.blocks import BLOCKS, Reading, weigh
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import NO_RUN, RUN_SIZES, Terms, batches
from classmark_engine.text.vocabulary import UNKNOWN, Counts, Vocabulary, frequencies

# A small vocabulary is kept whole. In a large one the rarest terms slow serving and add nothing.
_SMALL_VOCABULARY = 100_000
_FEWEST_TERMS = 80_000
_TERMS_A_DOCUMENT = 6
_UNSEEN_PURITY = 0.05


class TermMatrix:
    """One block of features."""

    def __init__(self, block: str, documents: Sequence[Content], truth: Flags, max_terms: int) -> None:
        self._block, self._documents = block, documents
        keys, users = frequencies(self._read())
        keys, users = keys[keys != NO_RUN], users[keys != NO_RUN]
        kept = len(keys)
        if kept > _SMALL_VOCABULARY:
            kept = min(int(np.count_nonzero(users > 1)), max(_FEWEST_TERMS, _TERMS_A_DOCUMENT * len(truth)))
        kept = min(kept, max_terms)
        self.vocabulary = Vocabulary.of(keys[:kept])
        self.users = users[:kept]
        counted = list(map(self.vocabulary.count, self._read()))
        self.counts = Counts(
            np.concatenate([batch.counts for batch in counted]),
            np.concatenate([batch.columns for batch in counted]),
            np.cumsum(np.concatenate([[0], *(np.diff(batch.bounds) for batch in counted)])),
        )
        self._members = csr_array(truth.T)
        self._statistics: dict[bytes, tuple[Floats, Floats]] = {}

    def term_weights(self, learnt: Flags, rarity_power: float, purity_power: float) -> Floats:
        """Rare terms weigh more, as do those kept to few categories, in the documents `learnt` from."""
        if (key := learnt.tobytes()) not in self._statistics:
            self._statistics[key] = self._rarity_and_purity(learnt)
        rarity, purity = self._statistics[key]
        weights: Floats = rarity**rarity_power * purity**purity_power
        weights.flags.writeable = False  # as when served, so that one compilation does for both
        return weights

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        values = weigh(self.counts, term_weights)
        values *= scale
        return self._sparse(values)

    def served(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        """The term weights to store, and the matrix that takes learnt weights to stored ones."""
        return term_weights, eye_array(len(term_weights), dtype=np.float32, format="csr")

    def novelty(self) -> Floats:
        """The share of each document's terms that would be unknown had training not seen it."""
        known = np.concatenate([[False], self.users > self.users.min(initial=2)]).astype(np.float32)
        counts = self._sparse(self.counts.counts.astype(np.float32))
        shares: Floats = 1 - counts @ known / np.maximum(counts.sum(axis=1), 1)
        return shares

    def _read(self) -> Iterator[Terms]:
        return (BLOCKS[self._block].read(Reading(batch)) for _, batch in batches(self._documents))

    def _sparse(self, values: Floats) -> csr_array:
        bounds = self.counts.bounds.astype(np.int32)
        shape = len(bounds) - 1, self.vocabulary.width
        return csr_array((values, self.counts.columns.view(np.int32), bounds), shape=shape)

    def _rarity_and_purity(self, learnt: Flags) -> tuple[Floats, Floats]:
        """Inverse document frequency, and one minus a term's smoothed entropy over equal-sized categories."""
        present = self._sparse(np.ones(len(self.counts.columns), np.float32))
        users = learnt.astype(np.float32) @ present
        members = csr_array(self._members.multiply(learnt), dtype=np.float32)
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
        users[UNKNOWN] = 0
        purity[users == 0] = _UNSEEN_PURITY
        rarity = 1 + np.log((1 + learnt.sum()) / (1 + np.maximum(users, 1)))
        return rarity.astype(np.float32), purity.astype(np.float32)


class RunMatrix(TermMatrix):
    """A block of `runs`. Each use of a run has the same value, so the runs from one character add up.

    They are learnt apart and stored as sums, and serving looks up only the longest that it knows.
    """

    def features(self, term_weights: Floats, scale: float) -> csr_array:
        counts = self._sparse(self.counts.counts.astype(np.float32))
        lengths = np.sqrt(counts @ term_weights**2)
        known = np.where(np.arange(len(term_weights)) == UNKNOWN, 0, term_weights)
        counts.data *= known[self.counts.columns] * np.repeat(scale / lengths, np.diff(self.counts.bounds))
        return counts

    def served(self, term_weights: Floats) -> tuple[Floats, csr_array]:
        width = self.vocabulary.width
        parts = np.full((width, RUN_SIZES), UNKNOWN, np.uint32)  # of each run: its beginnings and itself
        for terms in self._read():
            columns = self.vocabulary.columns(terms.keys).reshape(-1, RUN_SIZES)
            for size in range(RUN_SIZES):
                parts[columns[:, size], : size + 1] = columns[:, : size + 1]
        parts[UNKNOWN] = UNKNOWN
        lengths = np.linalg.norm(term_weights[parts], axis=1)
        shares = term_weights[parts] / lengths[:, None]
        bounds = np.arange(width + 1) * RUN_SIZES
        return lengths, csr_array((shares.ravel(), parts.ravel(), bounds), shape=(width, width))

    def _read(self) -> Iterator[Terms]:
        for terms in super()._read():
            yield terms._replace(keys=terms.keys.T.ravel(), bounds=terms.bounds * RUN_SIZES)
