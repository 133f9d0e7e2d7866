"""Maps hashed terms to numbered columns, and counts them in each text."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import LOOKAHEAD, compiled, prefetch
from classmark_engine.text.tokenizer import Bounds, Keys, Terms

UNKNOWN = 0
"""The column of every term outside the vocabulary."""

_SLOTS_PER_TERM = 3
_HALF = np.uint64(32)
_ONE = np.uint64(1)

Table = NDArray[np.uint64]


class Counts(NamedTuple):
    """A document-term matrix, in the order of SciPy's `csr_array((counts, columns, bounds))`."""

    counts: NDArray[np.uint32]
    columns: NDArray[np.uint32]
    bounds: Bounds


class Vocabulary:
    """A hash table from terms' keys to columns. A model stores its `table` and `width`."""

    def __init__(self, table: Table, width: int) -> None:
        self.table = np.asarray(table)
        self.width = width
        self._tallies = threading.local()

    @classmethod
    def of(cls, keys: Keys) -> "Vocabulary":
        """Build a vocabulary of distinct keys, in which `keys[i]` has column `i + 1`.

        Earlier keys are the quickest to find.
        """
        table = np.zeros(slots_for(len(keys)), np.uint64)
        _insert(table, keys)
        table.flags.writeable = False  # like a memory-mapped array, so that Numba compiles only once
        return cls(table, len(keys) + 1)

    def __reduce__(self) -> tuple[type["Vocabulary"], tuple[Table, int]]:
        return Vocabulary, (self.table, self.width)

    def columns(self, keys: Keys) -> Keys:
        """Look up each key's column, or `UNKNOWN`.

        For a table of character n-grams, return the column of the longest known one at each start.
        """
        if keys.ndim > 1:
            columns = self.columns(keys[-1])
            missing = np.flatnonzero(columns == UNKNOWN)
            for shorter in keys[-2::-1]:
                columns[missing] = found = self.columns(shorter[missing])
                missing = missing[found == UNKNOWN]
        else:
            columns = np.empty_like(keys)
            _look_up(self.table, keys, columns)
        return columns

    def count(self, terms: Terms) -> Counts:
        """Count each text's terms by column, `UNKNOWN` among them, in order of first use.

        For an `ngram_table`, each character gives one entry with a count of 1: the column of the longest
        known n-gram that starts there. Repeated columns are not added up.
        """
        if terms.keys.ndim > 1:
            return Counts(np.ones_like(terms.starts), self.columns(terms.keys), terms.bounds)
        return self.count_columns(self.columns(terms.keys), terms.bounds)

    def count_columns(self, columns: Keys, bounds: Bounds) -> Counts:
        """Count terms that have been looked up already. `columns` is overwritten."""
        if not hasattr(self._tallies, "zeros"):
            self._tallies.zeros = np.zeros(self.width, np.uint32)
        counts, bounds = np.empty_like(columns), bounds.copy()
        _count_columns(columns, counts, bounds, self._tallies.zeros)
        return Counts(counts[: bounds[-1]], columns[: bounds[-1]], bounds)


def slots_for(terms: int) -> int:
    """Return the size of the table for so many terms."""
    return 1 << (_SLOTS_PER_TERM * terms).bit_length()


@compiled
def _insert(table: Table, keys: Keys) -> None:
    """Insert the keys by linear probing. A slot holds a key in its upper half and a column in its lower."""
    mask = np.uint64(len(table) - 1)
    for index in range(len(keys)):
        slot = keys[index] & mask
        while table[slot]:
            slot = (slot + _ONE) & mask
        table[slot] = np.uint64(keys[index]) << _HALF | np.uint64(index + 1)


@compiled
def _look_up(table: Table, keys: Keys, columns: Keys) -> None:
    """Fill `columns`. Keys that collide are retried together in the next round, to avoid a branch."""
    mask, pending = np.uint64(len(table) - 1), np.arange(len(keys), dtype=np.uint32)
    count, step = np.uint64(len(keys)), np.uint64(0)
    while count:
        last, count = count - _ONE, np.uint64(0)
        for at in range(last + _ONE):
            prefetch(table, (keys[pending[min(at + LOOKAHEAD, last)]] + step) & mask)
            index = pending[at]
            columns[index] = found = table[(keys[index] + step) & mask]
            pending[count] = index
            count += np.uint64(min(found, found >> _HALF ^ keys[index]) != 0)  # full, with another key
        step += _ONE


@compiled
def _count_columns(columns: Keys, counts: Keys, bounds: Bounds, tallies: Keys) -> None:
    """Drop repeats from `columns` in place and fill `counts`. `tallies` is zeroed scratch space."""
    kept = start = np.uint64(0)
    last = np.uint64(len(columns) - 1)
    for text in range(1, len(bounds)):
        first, end = kept, np.uint64(bounds[text])
        for at in range(start, end):
            prefetch(tallies, columns[min(at + LOOKAHEAD, last)])
            columns[kept] = column = columns[at]
            kept += np.uint64(tallies[column] == 0)
            tallies[column] += 1
        for at in range(first, kept):
            counts[at] = tallies[columns[at]]
            tallies[columns[at]] = 0
        start, bounds[text] = end, kept
