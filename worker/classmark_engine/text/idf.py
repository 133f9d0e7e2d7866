"""Document frequency and inverse document frequency (IDF), for every model and analysis in the engine."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from classmark_engine.compiled import compiled, prefetch
from classmark_engine.text.tokenizer import Bounds, Keys, Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_KEY_BITS = np.uint64(32)
_KEY, _TEXTS, _LAST_TEXT = range(3)  # the columns of a hash table of terms; a slot with no texts is free


def count_document_frequency(batches: Iterable[Terms]) -> tuple[Keys, NDArray[np.int64]]:
    """Return the distinct terms' keys, commonest first, and the number of texts that contain each."""
    table, distinct, texts = np.zeros((1, 3), np.uint32), 0, 0
    for terms in batches:
        if len(table) <= (needed := 3 * (distinct + len(terms.keys)) // 2):
            table = _rehash(table, 1 << needed.bit_length())
        distinct += _count_texts(terms.keys, terms.bounds, texts, table)
        texts += len(terms.bounds) - 1
    keys, counts, _ = table[table[:, _TEXTS] > 0].T
    order = np.argsort(~counts.astype(np.uint64) << _KEY_BITS | keys)
    return keys[order], counts[order].astype(np.int64)


@compiled
def _find_slot(table: Keys, key: np.uint32) -> np.uint64:
    mask = np.uint64(len(table) - 1)
    slot = np.uint64(key) & mask
    while table[slot, _TEXTS] and table[slot, _KEY] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled
def _count_texts(keys: Keys, bounds: Bounds, texts_before: int, table: Keys) -> int:
    """Add a batch's terms to a hash table of document frequencies, and return how many were new."""
    new, mask, last = 0, np.uint64(len(table) - 1), np.uint64(len(keys) - 1)
    for text in range(1, len(bounds)):
        for at in range(np.uint64(bounds[text - 1]), np.uint64(bounds[text])):
            prefetch(table, (keys[min(at + np.uint64(32), last)] & mask) * np.uint64(3))
            slot = _find_slot(table, keys[at])
            new += table[slot, _TEXTS] == 0
            table[slot, _TEXTS] += table[slot, _LAST_TEXT] != texts_before + text
            table[slot, _KEY], table[slot, _LAST_TEXT] = keys[at], texts_before + text
    return new


@compiled
def _rehash(table: Keys, size: int) -> Keys:
    larger = np.zeros((size, 3), np.uint32)
    for old in range(len(table)):
        if table[old, _TEXTS]:
            slot = _find_slot(larger, table[old, _KEY])
            larger[slot, _KEY], larger[slot, _TEXTS] = table[old, _KEY], table[old, _TEXTS]
    return larger


def column_document_frequency(counts: "csr_array") -> NDArray[np.intp]:
    """Return the number of documents that contain each term of a document-term matrix."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def plain_idf(documents: int | np.integer, document_frequency: Any, dtype: DTypeLike | None = None) -> Any:
    """Return `log(documents / document_frequency)`, where a frequency of 0 counts as 1."""
    return np.log(documents / np.maximum(document_frequency, 1), dtype=dtype)


def positive_idf(documents: int | np.integer, document_frequency: Any, dtype: DTypeLike | None = None) -> Any:
    """Return `log((documents + 1) / document_frequency)`, which is positive even for the commonest term."""
    return plain_idf(documents + 1, document_frequency, dtype)


def smooth_idf(documents: int | np.integer, document_frequency: Any) -> Any:
    """Return `1 + log((1 + documents) / (1 + document_frequency))`, as scikit-learn does by default."""
    return 1 + plain_idf(documents + 1, document_frequency + 1)


def column_idf(counts: "csr_array") -> NDArray[np.float32]:
    """Return the `positive_idf` of each term of a document-term matrix."""
    return np.asarray(positive_idf(counts.shape[0], column_document_frequency(counts)), np.float32)


@compiled
def term_idf(documents: int, document_frequency: int) -> float:
    """Return the `plain_idf` of one term, for compiled loops."""
    return float(np.log(np.float32(documents / max(document_frequency, 1))))
