"""A sparse linear SVM for each category, fitted on its own documents and on those that shortlist it.

The lanes of a SIMD register hold the final model and one for each fold, so cross-validation needs no extra
passes over the documents.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.linear.svm import aligned_zeros
from classmark_engine.categories.ranking.stored import Items
from classmark_engine.compiled import (
    LANES,
    absolute,
    add_scaled,
    any_greater,
    compiled,
    load,
    prefetch,
    store,
    where_greater,
)
from classmark_engine.text.tokenizer import Keys

FOLDS = LANES - 1

_FINAL = FOLDS  # the lane that leaves no fold out
_COST = 1.0
_EPOCHS = {5000: 5, 10_000: 3, 100_000: 2}  # up to so many documents; with more, one is enough
_BIAS_FEATURE = 0.3
_MIN_WEIGHT = np.float32(0.1)  # smaller ones are dropped
_STRIDE = np.uint64(LANES)
_MIN_STEP = np.float32(0.07)  # an update is skipped unless it exceeds this in some lane


class LinearModels(NamedTuple):
    """The fitted models, and their margins for the documents that they were fitted without."""

    weights: csr_array  # category by term
    biases: Floats
    held_out: Floats  # document by place on its shortlist


class _Weights(NamedTuple):
    """One category's weights. A term gets a row (a slot) on first use, which keeps the table in cache."""

    table: Floats  # slot by lane; slot 0 stays zero, for all the terms that have none
    slots: Keys  # by term
    terms: Keys  # by slot


def fit_linear_models(
    vectors: csr_array, truth: csr_array, shortlists: Items, folds: Items, close: Flags
) -> LinearModels:
    """Fit an SVM for each category that has examples. Any other category gets the margin -1 everywhere.

    A category's negative examples are the other documents that shortlist it at a place marked in `close`.
    Every place on the shortlists gets an out-of-fold margin, close or not.
    """
    categories, width = truth.shape[1], shortlists.shape[1]
    listed, members, close = shortlists.ravel(), csc_array(truth), close.ravel()
    cells = np.argsort(
        listed.astype(np.min_scalar_type(-categories)), kind="stable"
    )  # NumPy uses a radix sort if the type has at most 16 bits
    starts = listed[cells].searchsorted(np.arange(categories + 1))
    matrix = (
        vectors.data,
        vectors.indices.astype(np.int32, copy=False).view(np.uint32),
        vectors.indptr.astype(np.int64),
    )
    room = vectors.shape[1] + 1
    fitted = _Weights(aligned_zeros(room, LANES), np.zeros(room, np.uint32), np.zeros(room, np.uint32))
    held_out, biases = np.full(listed.shape, -1, np.float32), np.full(categories, -1, np.float32)
    epochs = next((count for most, count in _EPOCHS.items() if len(folds) <= most), 1)
    is_member, shuffler = np.zeros(len(folds), bool), np.random.default_rng(0)
    kept_terms, kept_weights = [np.zeros(0, np.int32)] * categories, [biases[:0]] * categories
    for category in np.flatnonzero(np.diff(members.indptr)).tolist():
        own = members.indices[members.indptr[category] : members.indptr[category + 1]]
        asked = cells[starts[category] : starts[category + 1]]
        rows = asked // width
        is_member[own] = True
        rivals = rows[close[asked] & ~is_member[rows]]
        rivals = rivals[np.diff(rivals, prepend=-1) > 0]  # a branch has many places on one shortlist
        taught = shuffler.permutation(np.concatenate([own, rivals]))
        bias, used = _descend(*matrix, taught, is_member, folds, epochs, *fitted)
        is_member[own] = False
        kept = _prune(used, *fitted)
        held_out[asked] = _margins(*matrix, rows, folds, fitted.table, fitted.slots) + bias[folds[rows]]
        kept_terms[category], kept_weights[category] = _collect(kept, *fitted)
        biases[category] = bias[_FINAL]
    bounds = np.cumsum([0, *map(len, kept_terms)])
    stored = np.concatenate(kept_weights), np.concatenate(kept_terms), bounds
    return LinearModels(
        csr_array(stored, shape=(categories, vectors.shape[1])), biases, held_out.reshape(shortlists.shape)
    )


@compiled
def _descend(
    values: Floats, columns: Items, bounds: Indices, rows: Indices, is_member: Flags, folds: Items,
    epochs: int, table: Floats, slots: Keys, terms: Keys,
) -> tuple[Floats, int]:  # fmt: skip
    """Fill the weights by dual coordinate descent on the squared hinge loss.

    Return each lane's bias, and the number of slots in use.
    The biases start at -1, so that a document with none of a category's terms lies outside it.
    """
    duals, used = np.zeros((len(rows), LANES), np.float32), np.uint32(1)
    margins, steps = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    biases, ridge = np.full(LANES, -1, np.float32), np.float32(0.5 / _COST)
    for _ in range(epochs):
        for place, row in enumerate(rows):
            start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
            total, curvature = load(biases, 0), ridge + np.float32(_BIAS_FEATURE**2)
            following = rows[min(place + 1, len(rows) - 1)]
            _prefetch(values, columns, bounds[following], bounds[following + 1])
            for at in range(start, end):
                total = add_scaled(total, load(table, slots[columns[at]] * _STRIDE), values[at])
                curvature += values[at] * values[at]
            store(margins, 0, total)
            sign = np.float32(1 if is_member[row] else -1)
            for lane in range(LANES):
                gradient = sign * (margins[lane] - sign) + ridge * duals[place, lane]
                change = max(-gradient / curvature, -duals[place, lane]) * np.float32(lane != folds[row])
                steps[lane] = sign * change
            step = load(steps, 0)
            if any_greater(absolute(step), _MIN_STEP):
                store(duals, place * LANES, add_scaled(load(duals, place * LANES), step, sign))
                store(biases, 0, add_scaled(load(biases, 0), step, _BIAS_FEATURE**2))
                for at in range(start, end):
                    slot = slots[columns[at]]
                    if not slot:
                        slots[columns[at]], terms[used] = used, columns[at]
                        slot, used = used, np.uint32(used + 1)
                    store(table, slot * _STRIDE, add_scaled(load(table, slot * _STRIDE), step, values[at]))
    return biases, int(used)


@compiled
def _prefetch(values: Floats, columns: Items, start: int, end: int) -> None:
    for at in range(start, end, LANES):
        prefetch(values, at)
        prefetch(columns, at)


@compiled
def _prune(used: int, table: Floats, slots: Keys, terms: Keys) -> int:
    """Drop the small weights, free the slots that have no other, and return the number still in use."""
    kept, zeros = np.uint64(1), load(table, 0)
    for slot in range(np.uint64(1), np.uint64(used)):
        lanes, term = load(table, slot * _STRIDE), terms[slot]
        sizes = absolute(lanes)
        store(table, slot * _STRIDE, zeros)
        slots[term] = 0
        if any_greater(sizes, _MIN_WEIGHT):
            store(table, kept * _STRIDE, where_greater(sizes, _MIN_WEIGHT, lanes, zeros))
            slots[term], terms[kept] = kept, term
            kept += np.uint64(1)
    return int(kept)


@compiled
def _margins(
    values: Floats, columns: Items, bounds: Indices, rows: Indices, folds: Items, table: Floats, slots: Keys
) -> Floats:
    """Return each row's dot product with the weights of the model that left its fold out."""
    margins = np.zeros(len(rows), np.float32)
    for place, row in enumerate(rows):
        following = rows[min(place + 1, len(rows) - 1)]
        _prefetch(values, columns, bounds[following], bounds[following + 1])
        if place and row == rows[place - 1]:
            margins[place] = margins[place - 1]
            continue
        lane, total = np.uint64(folds[row]), np.float32(0)
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            total += values[at] * table[slots[columns[at]], lane]
        margins[place] = total
    return margins


def _collect(used: int, table: Floats, slots: Keys, terms: Keys) -> tuple[Items, Floats]:
    """Return the final model's terms and weights, and free all slots."""
    kept = np.flatnonzero(table[:used, _FINAL])
    final = terms[kept].view(np.int32), table[kept, _FINAL]
    table[:used] = slots[terms[1:used]] = 0
    return final
