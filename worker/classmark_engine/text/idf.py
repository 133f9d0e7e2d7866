"""Document frequency and inverse document frequency (IDF), for every model and analysis in the engine."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from classmark_engine.compiled import compiled
from classmark_engine.text.tokenizer import Keys, Terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_KEY_BITS = np.uint64(32)


def count_document_frequency(batches: Iterable[Terms]) -> tuple[Keys, NDArray[np.int64]]:
    """Return the distinct terms' keys, commonest first, and the number of texts that contain each."""
    found = [np.empty(0, np.uint32)]
    for terms in batches:
        texts = np.repeat(np.arange(len(terms.bounds) - 1, dtype=np.uint64), np.diff(terms.bounds))
        pairs = np.sort(texts << _KEY_BITS | terms.keys)
        found += [pairs[:1].astype(np.uint32), pairs[1:][pairs[1:] != pairs[:-1]].astype(np.uint32)]
    keys, counts = np.unique(np.concatenate(found), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return keys[order], counts[order]


def column_document_frequency(counts: "csr_array") -> NDArray[np.intp]:
    """Return the number of documents that contain each term of a document-term matrix."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def plain_idf(documents: int | np.integer, document_frequency: Any, dtype: DTypeLike | None = None) -> Any:
    """Return `log(documents / document_frequency)`. A term of no document counts as a term of one."""
    return np.log(documents / np.maximum(document_frequency, 1), dtype=dtype)


def positive_idf(documents: int | np.integer, document_frequency: Any, dtype: DTypeLike | None = None) -> Any:
    """Return IDF with one document added, so that even a term of every document weighs above zero."""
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
