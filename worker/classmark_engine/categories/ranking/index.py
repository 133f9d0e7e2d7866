"""An inverted index, which lists for each term the items that have it: documents, names or categories."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.ranking.stored import Index, Items
from classmark_engine.compiled import compiled, prefetch

NO_ITEM = -1
ITEM_BITS = 24
ITEM_MASK = (1 << ITEM_BITS) - 1

_LEVELS = 127
_SHORT_LIST = 16  # postings; a list this short is always read whole
_FILL_ROUNDS = 3


class Matches(NamedTuple):
    """The items that best match each query, the best first. `NO_ITEM` fills any places that are left."""

    items: Items
    scores: Floats

    @classmethod
    def none(cls, queries: int, places: int) -> "Matches":
        """Return matches whose places are all empty."""
        return cls(np.full((queries, places), NO_ITEM, np.int32), np.zeros((queries, places), np.float32))


def build_index(weights: csr_array | csc_array, longest: int | None = None) -> Index:
    """Index a matrix of item by term, keeping at most the `longest` heaviest postings of a term."""
    by_term = weights.tocsc()
    bounds, steps = by_term.indptr.astype(np.int64), np.zeros(by_term.shape[1], np.float32)
    postings = _pack(by_term.data, by_term.indices.astype(np.int32, copy=False), bounds, steps)
    del by_term
    lengths = np.diff(bounds)
    for term in np.flatnonzero(lengths > _SHORT_LIST).tolist():
        postings[bounds[term] : bounds[term + 1]][::-1].sort()
    if longest:
        kept = lengths.clip(max=longest)
        postings = postings[np.tile([True, False], len(kept)).repeat(np.c_[kept, lengths - kept].ravel())]
        bounds = np.r_[0, kept.cumsum()]
    bounds = bounds.astype(np.int32)
    for array in (bounds, postings, steps):
        array.flags.writeable = False  # as when served, so that one compilation does for both
    return Index(bounds=bounds, postings=postings, steps=steps, items=weights.shape[0])


def search(
    index: Index, queries: csr_array, count: int, budget: int, folds: tuple[Items, Items] | None = None
) -> Matches:
    """Return the `count` items with the highest dot product, reading about `budget` postings a term.

    The time for a query thus does not grow with the index. `folds` are those of the queries and of the
    items: an item never matches a query of its own fold.
    """
    found = Matches.none(queries.shape[0], count)
    no_folds = np.zeros(0, np.int32)
    _search(*_arrays(queries, index), index["items"], budget, *(folds or (no_folds, no_folds)), *found)
    return found


def dot_products(index: Index, queries: csr_array, items: Items) -> Floats:
    """Return each query's dot product with each item in its row of `items`."""
    products = np.empty(items.shape, np.float32)
    _dot_products(*_arrays(queries, index), index["items"], items, products)
    return products


def item_weights(index: Index, terms: Items, item: int) -> Floats:
    """Return one item's weight for each of some terms."""
    weights = np.zeros(len(terms), np.float32)
    for place, term in enumerate(terms.tolist()):
        postings = index["postings"][index["bounds"][term] : index["bounds"][term + 1]]
        weights[place] = (postings[postings & ITEM_MASK == item] >> ITEM_BITS).sum() * index["steps"][term]
    return weights


def _arrays(queries: csr_array, index: Index) -> tuple[Floats, Items, Indices, Items, Items, Floats]:
    terms, starts = queries.indices.astype(np.int32, copy=False), queries.indptr.astype(np.int64)
    return queries.data, terms, starts, index["bounds"], index["postings"], index["steps"]


@compiled
def _pack(weights: Floats, items: Items, bounds: Indices, steps: Floats) -> Items:
    postings = np.empty(len(items), np.int32)
    for term in range(len(steps)):
        heaviest = 1e-12
        for at in range(bounds[term], bounds[term + 1]):
            heaviest = max(heaviest, abs(weights[at]))
        steps[term] = heaviest / _LEVELS
        for at in range(bounds[term], bounds[term + 1]):
            level = round(weights[at] / steps[term]) or 1  # a search takes a total of 0 as not yet touched
            postings[at] = level << ITEM_BITS | items[at]
    return postings


@compiled
def _search(
    values: Floats, terms: Items, starts: Indices, bounds: Items, postings: Items, steps: Floats,
    items: int, budget: int, query_folds: Items, item_folds: Items, found: Items, scores: Floats,
) -> None:  # fmt: skip
    totals, touched = np.zeros(items, np.float32), np.empty(2 * items + 1, np.uint32)
    for query in range(len(found)):
        first, last = starts[query], starts[query + 1]
        _prefetch(terms[first:last], bounds, postings)
        depth, count = _depth(values[first:last], terms[first:last], bounds, steps, budget), np.uint64(0)
        for at in range(first, last):
            term = terms[at]
            factor, start = values[at] * steps[term], bounds[term]
            end = start + max(
                0, min(bounds[term + 1] - start, items, int(min(_SHORT_LIST + depth * factor, 1e9)))
            )
            for place in range(np.uint64(start), np.uint64(end)):
                item = np.uint32(postings[place] & ITEM_MASK)
                touched[count] = item
                count += np.uint64(totals[item] == 0)
                totals[item] += factor * np.float32(postings[place] >> ITEM_BITS)
            count = min(count, np.uint64(items))  # only a damaged index could list an item twice
        least = np.float32(0)
        for place in range(count):
            item = touched[place]
            if totals[item] > least and not (len(item_folds) and item_folds[item] == query_folds[query]):
                least = insert_sorted(found[query], scores[query], item, totals[item])
            totals[item] = 0


@compiled
def _prefetch(terms: Items, bounds: Items, postings: Items) -> None:
    for term in terms:
        if bounds[term] < len(postings):
            prefetch(postings, bounds[term])


@compiled
def _depth(values: Floats, terms: Items, bounds: Items, steps: Floats, budget: int) -> float:
    """Return how many postings to read for each unit of a term's weight, so as to spend the budget."""
    depth = 0.0
    for _ in range(_FILL_ROUNDS):
        spent, open_weight = 0, 1e-9
        for at in range(len(terms)):
            length, factor = bounds[terms[at] + 1] - bounds[terms[at]], values[at] * steps[terms[at]]
            if length <= depth * factor:
                spent += length
            else:
                open_weight += factor
        depth = max(depth, (budget * len(terms) - spent) / open_weight)
    return depth


@compiled
def insert_sorted(items: Items, scores: Floats, item: int, score: np.float32) -> np.float32:
    """Put an item into a list that is sorted by falling score, drop the last, and return the lowest score."""
    place = np.uint64(len(scores) - 1)
    while place and scores[place - np.uint64(1)] < score:
        items[place], scores[place] = items[place - np.uint64(1)], scores[place - np.uint64(1)]
        place -= np.uint64(1)
    items[place], scores[place] = item, score
    return np.float32(scores[-1])


@compiled
def _dot_products(
    values: Floats, terms: Items, starts: Indices, bounds: Items, postings: Items, steps: Floats,
    items: int, wanted: Items, products: Floats,
) -> None:  # fmt: skip
    totals = np.zeros(items + 1, np.float32)  # the last stays 0, for `NO_ITEM`
    for query in range(len(wanted)):
        for item in wanted[query]:
            totals[item] = 0
        _prefetch(terms[starts[query] : starts[query + 1]], bounds, postings)
        for at in range(starts[query], starts[query + 1]):
            factor = values[at] * steps[terms[at]]
            for place in range(np.uint64(bounds[terms[at]]), np.uint64(bounds[terms[at] + 1])):
                posting = postings[place]
                totals[np.uint32(posting & ITEM_MASK)] += factor * np.float32(posting >> ITEM_BITS)
        for place in range(wanted.shape[1]):
            products[query, place] = totals[wanted[query, place]]
