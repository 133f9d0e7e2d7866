"""An inverted index, which lists for each term the items that have it: documents, names or categories."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.ranking.stored import Index, Items
from classmark_engine.compiled import compiled, prefetch, subroutine
from classmark_engine.text.tokenizer import Keys

NO_ITEM = -1
ITEM_BITS = 24
ITEM_MASK = (1 << ITEM_BITS) - 1

_LEVELS = 127
_SHORT_LIST = 16  # postings; a list this short is always read whole
_FILL_ROUNDS = 3
_LONGEST_STEP = 2 << 23  # of the bisection in `keep_best`; in a float's bits, this is a factor of four
_SPARE = 12  # items beyond those wanted, at which a bisection stops


class Matches(NamedTuple):
    """The items that best match each query, the best first. `NO_ITEM` fills any places that are left."""

    items: Items
    scores: Floats

    @classmethod
    def none(cls, queries: int, places: int) -> "Matches":
        """Return matches whose places are all empty."""
        return cls(np.full((queries, places), NO_ITEM, np.int32), np.zeros((queries, places), np.float32))


def build_index(weights: csr_array | csc_array, longest: int | None = None) -> Index:
    """Index a matrix of items x terms. If `longest` is given, a term keeps that many items, the heaviest."""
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
        array.flags.writeable = False  # like a served model's, so that Numba compiles only once
    return Index(bounds=bounds, postings=postings, steps=steps, items=weights.shape[0])


def search(
    index: Index, queries: csr_array, count: int, budget: int, folds: tuple[Items, Items] | None = None
) -> Matches:
    """Return, for each query, the `count` items with the highest approximate dot product.

    It reads about `budget` postings per query term, so the time for a query does not grow with the index.
    `folds` has the cross-validation folds of the queries and of the items: an item never matches a query of
    its own fold.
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
    return (
        _item_levels(terms.astype(np.int32), index["bounds"], index["postings"], item) * index["steps"][terms]
    )


def _arrays(queries: csr_array, index: Index) -> tuple[Floats, Items, Indices, Items, Items, Floats]:
    terms, starts = queries.indices.astype(np.int32, copy=False), queries.indptr.astype(np.int64)
    return queries.data, terms, starts, index["bounds"], index["postings"], index["steps"]


@compiled
def _item_levels(terms: Items, bounds: Items, postings: Items, item: int) -> Floats:
    levels = np.zeros(len(terms), np.float32)
    for place, term in enumerate(terms):
        for posting in postings[bounds[term] : bounds[term + 1]]:
            if posting & ITEM_MASK == item:
                levels[place] += posting >> ITEM_BITS
    return levels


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
    sums, ends = np.empty(items, np.float32), np.empty(len(terms), np.int32)
    for query in range(len(found)):
        first, last = starts[query], starts[query + 1]
        _prefetch_terms(terms[last : starts[min(query + 2, len(found))]], bounds, steps)
        depth, count = _depth(values[first:last], terms[first:last], bounds, steps, budget), np.uint64(0)
        for at in range(first, last):
            term = terms[at]
            wanted = int(min(_SHORT_LIST + depth * values[at] * steps[term], 1e9))
            ends[at] = bounds[term] + max(0, min(bounds[term + 1] - bounds[term], items, wanted))
            _prefetch_postings(postings, bounds[term], ends[at])
        for at in range(first, last):
            factor = values[at] * steps[terms[at]]
            for place in range(np.uint64(bounds[terms[at]]), np.uint64(ends[at])):
                posting = postings[place]
                item = np.uint32(posting & ITEM_MASK)
                total = totals[item]
                touched[count], totals[item] = item, total + factor * np.float32(posting >> ITEM_BITS)
                count += np.uint64(total == 0)
            count = min(count, np.uint64(items))  # only a damaged index could list an item twice
        for place in range(count):
            item = touched[place]
            allowed = not len(item_folds) or item_folds[item] != query_folds[query]
            sums[place], totals[item] = totals[item] * np.float32(allowed), 0
        keep_best(touched[:count], sums[:count], found[query], scores[query])


@subroutine
def _prefetch_terms(terms: Items, bounds: Items, steps: Floats) -> None:
    for term in terms:
        prefetch(bounds, term)
        prefetch(steps, term)


@subroutine
def _prefetch_postings(postings: Items, start: int, end: int) -> None:
    """Prefetch the start, middle and end of a list of postings, which covers the whole of most lists."""
    if start < end:
        prefetch(postings, start)
        prefetch(postings, (start + end) // 2)
        prefetch(postings, end - 1)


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
def keep_best(items: Keys, scores: Floats, best: Items, best_scores: Floats) -> None:
    """Fill `best` and `best_scores` with the items of the highest scores above 0, the highest first.

    `items` and `scores` are overwritten. A bisection finds a cutoff that only a few more than `len(best)`
    scores exceed. Each of those is then ranked by counting the higher ones. Both steps vectorise, which a
    heap or a sort does not.
    """
    # The bits of positive floats are in the order of their values.
    bits, least, enough = scores.view(np.int32), np.int32(0), np.int32(0)
    count = above = np.uint64(len(bits))
    for at in range(count):
        enough = max(enough, bits[at])
    while above >= len(best) + _SPARE and enough - least > 1:
        step = min(int(enough - least) // 2, _LONGEST_STEP)
        middle, passing = np.int32(enough - step), np.int32(0)
        for at in range(count):
            passing = np.int32(passing + (bits[at] > middle))
        if passing < len(best):
            enough = middle
        else:
            least, above = middle, np.uint64(passing)
    kept = np.uint64(0)
    for at in range(count):
        if bits[at] > least and (kept < len(best) + _SPARE or bits[at] > enough):  # skips surplus ties
            items[kept], bits[kept] = items[at], bits[at]
            kept += np.uint64(1)
    for at in range(kept):
        place = np.int32(0)
        for other in range(kept):
            place = np.int32(place + (bits[other] > bits[at] - np.int32(other < at)))
        if place < len(best):
            best[place], best_scores[place] = items[at], scores[at]


@compiled
def _dot_products(
    values: Floats, terms: Items, starts: Indices, bounds: Items, postings: Items, steps: Floats,
    items: int, wanted: Items, products: Floats,
) -> None:  # fmt: skip
    totals = np.zeros(items + 1, np.float32)  # the last stays 0, for `NO_ITEM`
    for query in range(len(wanted)):
        for item in wanted[query]:
            totals[item] = 0
        _prefetch_terms(terms[starts[query + 1] : starts[min(query + 2, len(wanted))]], bounds, steps)
        for term in terms[starts[query] : starts[query + 1]]:
            _prefetch_postings(postings, bounds[term], bounds[term + 1])
        for at in range(starts[query], starts[query + 1]):
            factor = values[at] * steps[terms[at]]
            for place in range(np.uint64(bounds[terms[at]]), np.uint64(bounds[terms[at] + 1])):
                posting = postings[place]
                totals[np.uint32(posting & ITEM_MASK)] += factor * np.float32(posting >> ITEM_BITS)
        for place in range(wanted.shape[1]):
            products[query, place] = totals[wanted[query, place]]
