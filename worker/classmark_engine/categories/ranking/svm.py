"""A sparse linear SVM for each category, fitted on its own documents and on those that shortlist it.

The lanes of a register hold the final model and one model for each fold, so validation adds no passes.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.linear.svm import aligned_zeros
from classmark_engine.categories.ranking.stored import Items
from classmark_engine.compiled import LANES, add_scaled, compiled, load, prefetch, store

FOLDS = LANES - 1

_FINAL = FOLDS  # the lane that leaves no fold out
_COST = 1.0
_EPOCHS = {5000: 5, 10_000: 3, 100_000: 2}  # up to so many documents; with more, one is enough
_BIAS_FEATURE = 0.3
_MIN_WEIGHT = np.float32(0.1)  # smaller ones are dropped
_STRIDE, _AHEAD = np.uint64(LANES), np.uint64(24)


class LinearModels(NamedTuple):
    """The fitted models, and their margins for the documents that they were fitted without."""

    weights: csr_array  # category by term
    biases: Floats
    held_out: Floats  # document by place on its shortlist


def fit_linear_models(vectors: csr_array, truth: csr_array, shortlists: Items, folds: Items) -> LinearModels:
    """Fit a model for each category that has examples. Any other has the margin -1 everywhere."""
    categories, width = truth.shape[1], shortlists.shape[1]
    listed, members = shortlists.ravel(), csc_array(truth)
    cells = np.argsort(listed, kind="stable")
    starts = listed[cells].searchsorted(np.arange(categories + 1))
    matrix = (
        vectors.data,
        vectors.indices.astype(np.int32, copy=False).view(np.uint32),
        vectors.indptr.astype(np.int64),
    )
    table = aligned_zeros(vectors.shape[1], LANES)
    terms, weights = np.empty(len(table) + 1, np.int32), np.empty(len(table) + 1, np.float32)
    held_out, biases = np.full(listed.shape, -1, np.float32), np.full(categories, -1, np.float32)
    epochs = next((count for most, count in _EPOCHS.items() if len(folds) <= most), 1)
    is_member, shuffler = np.zeros(len(folds), bool), np.random.default_rng(0)
    kept_terms, kept_weights = [terms[:0]] * categories, [weights[:0]] * categories
    for category in np.flatnonzero(np.diff(members.indptr)).tolist():
        own = members.indices[members.indptr[category] : members.indptr[category + 1]]
        asked = cells[starts[category] : starts[category + 1]]
        rows, row_of = np.unique(asked // width, return_inverse=True)
        is_member[own] = True
        taught = shuffler.permutation(np.concatenate([own, rows[~is_member[rows]]]))
        bias, supporting = _descend(*matrix, taught, is_member, folds, epochs, table)
        is_member[own] = False
        held_out[asked] = (_margins(*matrix, rows, folds, table) + bias[folds[rows]])[row_of]
        count = _collect(*matrix, taught[supporting], table, terms, weights)
        kept_terms[category], kept_weights[category] = terms[:count].copy(), weights[:count].copy()
        biases[category] = bias[_FINAL]
    bounds = np.cumsum([0, *map(len, kept_terms)])
    stored = np.concatenate(kept_weights), np.concatenate(kept_terms), bounds
    return LinearModels(
        csr_array(stored, shape=(categories, vectors.shape[1])), biases, held_out.reshape(shortlists.shape)
    )


@compiled
def _descend(
    values: Floats, columns: Items, bounds: Indices, rows: Indices, is_member: Flags, folds: Items,
    epochs: int, table: Floats,
) -> tuple[Floats, Flags]:  # fmt: skip
    """Fill `table` by dual coordinate descent on the squared hinge loss.

    Return each lane's bias, and which of the rows changed any weights.
    The biases start at -1, so that a document with none of a category's terms lies outside it.
    """
    duals, supporting = np.zeros((len(rows), LANES), np.float32), np.zeros(len(rows), np.bool_)
    margins, steps = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    biases, ridge = np.full(LANES, -1, np.float32), np.float32(0.5 / _COST)
    for _ in range(epochs):
        for place, row in enumerate(rows):
            start, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
            total, curvature = load(biases, 0), ridge + np.float32(_BIAS_FEATURE**2)
            following = rows[min(place + 1, len(rows) - 1)]
            _prefetch(values, columns, bounds[following], bounds[following + 1])
            for at in range(start, end):
                prefetch(table, columns[min(at + _AHEAD, end - np.uint64(1))] * _STRIDE)
                total = add_scaled(total, load(table, columns[at] * _STRIDE), values[at])
                curvature += values[at] * values[at]
            store(margins, 0, total)
            sign, moved = np.float32(1 if is_member[row] else -1), False
            for lane in range(LANES):
                gradient = sign * (margins[lane] - sign) + ridge * duals[place, lane]
                change = max(-gradient / curvature, -duals[place, lane]) * np.float32(lane != folds[row])
                duals[place, lane] += change
                steps[lane] = sign * change
                moved |= change != 0
            if moved:
                step, supporting[place] = load(steps, 0), True
                store(biases, 0, add_scaled(load(biases, 0), step, _BIAS_FEATURE**2))
                for at in range(start, end):
                    cell = columns[at] * _STRIDE
                    store(table, cell, add_scaled(load(table, cell), step, values[at]))
    return biases, supporting


@compiled
def _prefetch(values: Floats, columns: Items, start: int, end: int) -> None:
    for at in range(start, end, LANES):
        prefetch(values, at)
        prefetch(columns, at)


@compiled
def _margins(
    values: Floats, columns: Items, bounds: Indices, rows: Indices, folds: Items, table: Floats
) -> Floats:
    """Return each row's dot product with the weights of the model that left its fold out."""
    margins = np.zeros(len(rows), np.float32)
    for place, row in enumerate(rows):
        lane, total = np.uint64(folds[row]), np.float32(0)
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            weight = table[columns[at], lane]
            total += values[at] * weight * np.float32(abs(weight) >= _MIN_WEIGHT)
        margins[place] = total
    return margins


@compiled
def _collect(
    _: Floats, columns: Items, bounds: Indices, rows: Indices, table: Floats, terms: Items, weights: Floats
) -> int:
    """Fill `terms` and `weights` with the final model's, clear `table`, and return their number."""
    count, zeros = np.uint64(0), load(np.zeros(LANES, np.float32), 0)
    for row in rows:
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            terms[count], weights[count] = columns[at], table[columns[at], _FINAL]
            count += np.uint64(abs(weights[count]) >= _MIN_WEIGHT)
            store(table, columns[at] * _STRIDE, zeros)
    return int(count)
