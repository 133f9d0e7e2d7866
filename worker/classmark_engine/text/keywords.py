"""Keyword extraction: a text's most frequent terms, which represent it where no vocabulary is trained."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.text.stop_words import is_language_stop_word
from classmark_engine.text.tokenizer import Keys, batches, word_terms

MAX_KEYWORDS = 64


class Keywords(NamedTuple):
    """The hashed keywords of one text or story, and their weights."""

    keys: Keys  # ascending
    weights: NDArray[np.uint8]  # only their ratios matter


def extract_keywords(texts: Sequence[str]) -> Iterator[Keywords]:
    """Yield each text's most frequent terms, without stop words. Ties go to the earlier term."""
    for _, batch in batches(texts):
        terms = word_terms(batch)
        edges = terms.bounds[1:-1]
        for text_keys, stops in zip(
            np.split(terms.keys, edges), np.split(is_language_stop_word(terms), edges), strict=True
        ):
            kept = text_keys if stops.all() else text_keys[~stops]
            keys, first_uses, counts = np.unique(kept, return_index=True, return_counts=True)
            yield _top_keywords(keys, 1 + np.log(counts) - first_uses * 1e-6)


def blend_keywords(old: Keywords, new: Keywords, share: float) -> Keywords:
    """Return the weighted mean of two sets of keywords, in which `new` has the given share."""
    keys, which = np.unique(np.concatenate([old.keys, new.keys]), return_inverse=True)
    weights = [
        part.weights * (part_share / np.linalg.norm(part.weights))
        for part, part_share in ((old, 1 - share), (new, share))
    ]
    return _top_keywords(keys, np.bincount(which, np.concatenate(weights)))


def _top_keywords(keys: Keys, weights: NDArray[np.number]) -> Keywords:
    if len(keys) > MAX_KEYWORDS:
        kept = np.sort(np.argsort(-weights, kind="stable")[:MAX_KEYWORDS])
        keys, weights = keys[kept], weights[kept]
    return Keywords(keys, np.ceil(weights * (254 / weights.max(initial=1e-9))).astype(np.uint8))
