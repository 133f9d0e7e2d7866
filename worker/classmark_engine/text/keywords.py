"""Keyword extraction: a text's most frequent terms, which represent it where no vocabulary is trained."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Flags
from classmark_engine.compiled import compiled
from classmark_engine.text.stop_words import is_language_stop_word
from classmark_engine.text.tokenizer import Keys, Terms, batches, word_terms

MAX_KEYWORDS = 64  # of a text
MAX_BLENDED_KEYWORDS = 128  # of a story; more, since each report of a large event tells another part of it
_LEAD_TERMS = 30  # a term that is first used this far into a text gets half of the `lead_bonus`


class Keywords(NamedTuple):
    """The hashed keywords of one text or story, and their weights."""

    keys: Keys  # ascending
    weights: NDArray[np.uint8]  # only their ratios matter


def extract_keywords(texts: Sequence[str]) -> Iterator[Keywords]:
    """Yield each text's most frequent terms, without stop words. Ties go to the earlier term."""
    for _, batch in batches(texts):
        yield from (keywords for keywords, _ in locate_keywords(word_terms(batch)))


def locate_keywords(terms: Terms, lead_bonus: float = 0.0) -> Iterator[tuple[Keywords, NDArray[np.int64]]]:
    """Yield each text's keywords, with the place in `terms` of each one's first use.

    A term that opens the text weighs `1 + lead_bonus` times as much as one that is first used far into it.
    """
    stops = is_language_stop_word(terms)
    for start, end in pairwise(terms.bounds.tolist()):
        order = terms.keys[start:end].argsort(kind="stable")
        places, weights = _count_terms(terms.keys, stops, order, start, lead_bonus)
        places, scaled = _heaviest(places, weights, MAX_KEYWORDS)
        yield Keywords(terms.keys[places], scaled), places


def blend_keywords(old: Keywords, old_norm: float, new: Keywords, new_norm: float) -> tuple[Keywords, float]:
    """Scale two keyword vectors to the given norms and add them. Return the sum's top keywords and its norm.

    More than `MAX_KEYWORDS` are kept only if `old` already has more, or `new` has over half as many. A story
    of short texts would otherwise gather so many keywords that it would match unrelated texts.
    """
    count = min(max(MAX_KEYWORDS, len(old.keys), 2 * len(new.keys)), MAX_BLENDED_KEYWORDS)
    keys, sums = _blend(*old, old_norm, *new, new_norm)
    return Keywords(*_heaviest(keys, sums, count)), math.sqrt(sums @ sums)


def _heaviest(
    items: NDArray[Any], weights: NDArray[np.float64], count: int
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Keep the `count` items of the largest weights, in their order, with the weights as bytes."""
    if len(items) > count:
        kept = (-weights).argsort(kind="stable")[:count]  # Numba takes long to compile a sort
        kept.sort()
        items, weights = items[kept], weights[kept]
    return items, _as_bytes(weights)


@compiled
def _as_bytes(weights: NDArray[np.float64]) -> NDArray[np.uint8]:
    largest, scaled = 0.0, np.empty(len(weights), np.uint8)
    for weight in weights:
        largest = max(largest, weight)
    for at in range(len(weights)):
        scaled[at] = math.ceil(weights[at] * (254 / largest))
    return scaled


@compiled
def _count_terms(
    keys: Keys, stops: Flags, order: NDArray[np.intp], start: int, lead_bonus: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the index in `keys` of the first use of each of a text's distinct terms, and each one's weight.

    The text begins at `start`, and `order` sorts its terms by key. Stop words count only if the text has no
    other words.
    """
    only_stops = True
    for at in order:
        only_stops &= stops[start + at]
    places, weights, found = np.empty(len(order), np.int64), np.empty(len(order)), 0
    for at in order:
        if only_stops or not stops[start + at]:
            if not found or keys[start + at] != keys[places[found - 1]]:
                places[found], weights[found] = start + at, 0
                found += 1
            weights[found - 1] += 1
    for at in range(found):
        place = places[at] - start
        bonus = lead_bonus * _LEAD_TERMS / (_LEAD_TERMS + place)
        weights[at] = (1 + math.log(weights[at])) * (1 + bonus) - place * 1e-6
    return places[:found], weights[:found]


@compiled
def _length(weights: NDArray[np.uint8]) -> float:
    square = 0.0
    for weight in weights:
        square += float(weight) * float(weight)
    return math.sqrt(square)


@compiled
def _blend(
    old: Keys, old_weights: NDArray[np.uint8], old_norm: float,
    new: Keys, new_weights: NDArray[np.uint8], new_norm: float,
) -> tuple[Keys, NDArray[np.float64]]:  # fmt: skip
    """Merge two sorted lists of keys, adding up their weights, each scaled to its norm."""
    old_scale, new_scale = old_norm / _length(old_weights), new_norm / _length(new_weights)
    keys, means = np.empty(len(old) + len(new), np.uint32), np.empty(len(old) + len(new))
    old_at = new_at = found = 0
    while old_at < len(old) or new_at < len(new):
        old_first = new_at == len(new) or (old_at < len(old) and old[old_at] < new[new_at])
        keys[found], means[found] = old[old_at] if old_first else new[new_at], 0
        if old_at < len(old) and old[old_at] == keys[found]:
            means[found] += old_weights[old_at] * old_scale
            old_at += 1
        if new_at < len(new) and new[new_at] == keys[found]:
            means[found] += new_weights[new_at] * new_scale
            new_at += 1
        found += 1
    return keys[:found], means[:found]
