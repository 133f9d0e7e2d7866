"""A text's most used terms, which stand for it where there is no trained vocabulary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.text.stop_words import is_language_stop_word
from classmark_engine.text.tokenizer import Keys, batches, word_terms

KEYWORDS = 64


class Keywords(NamedTuple):
    keys: Keys  # ascending
    weights: NDArray[np.uint8]  # only their ratios matter


def keywords_of(texts: Sequence[str]) -> Iterator[Keywords]:
    """Among terms used equally often the earlier win, since an article starts with its gist."""
    for _, batch in batches(texts):
        terms = word_terms(batch)
        edges = terms.bounds[1:-1]
        for used, stops in zip(
            np.split(terms.keys, edges), np.split(is_language_stop_word(terms), edges), strict=True
        ):
            telling = used if stops.all() else used[~stops]
            keys, first_uses, counts = np.unique(telling, return_index=True, return_counts=True)
            yield _heaviest(keys, 1 + np.log(counts) - first_uses * 1e-6)


def blend(old: Keywords, new: Keywords, share: float) -> Keywords:
    """A running mean, in which `new` has the given share."""
    keys, which = np.unique(np.concatenate([old.keys, new.keys]), return_inverse=True)
    weights = [
        part.weights * (its / np.linalg.norm(part.weights)) for part, its in ((old, 1 - share), (new, share))
    ]
    return _heaviest(keys, np.bincount(which, np.concatenate(weights)))


def _heaviest(keys: Keys, weights: NDArray[np.number]) -> Keywords:
    if len(keys) > KEYWORDS:
        kept = np.sort(np.argsort(-weights, kind="stable")[:KEYWORDS])
        keys, weights = keys[kept], weights[kept]
    return Keywords(keys, np.ceil(weights * (254 / weights.max(initial=1e-9))).astype(np.uint8))
