"""Computes the features from which a block of text is classified as main text or boilerplate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import FeatureMatrix, Floats, Indexes
from classmark_engine.extraction.hints import BOILERPLATE_HINTS
from classmark_engine.extraction.tree import Tree

_PAGE_KINDS = (("article", "blogposting"), ("forum", "qapage"), ("product",))


def block_features(tree: Tree, name_scores: Floats, word_scores: Floats) -> FeatureMatrix:
    """Return the first stage's features for each block: its size, links, markup and neighbours.

    The scores are the learned weights of each distinct element name, and of each block's opening words.
    """
    outline, sizes, linked, name_scores = (
        tree.outline,
        tree.sizes,
        tree.linked,
        name_scores[tree.name_numbers],
    )
    copies, is_repeat = tree.texts.copies()
    prose = np.maximum(sizes * (1 - linked) - 50, 0) / copies
    clean = prose * ~tree.inside(*BOILERPLATE_HINTS)
    page_prose, page_clean = prose.sum() + 1, clean.sum() + 1
    is_title = tree.texts.within(f"{outline.title[:300]} {outline.meta.get('og:title', '')[:300]}")
    is_summary = tree.texts.containing(outline.description[:40])
    totals = tree.totals(
        np.ones(len(sizes)), sizes * linked, sizes * word_scores, prose, clean, is_title + 2.0 * is_summary
    )
    prose_shares = totals[3] / page_prose
    containers = np.array(
        [
            tree.element_sizes / totals[0],
            totals[1] / tree.element_sizes,
            totals[2] / tree.element_sizes,
            prose_shares,
            totals[4] / page_clean,
            np.minimum(totals[5], 3),
            name_scores,
        ]
    )
    images_before = outline.tagged("img").searchsorted(outline.holders)
    own = np.array(
        [sizes, linked, word_scores, name_scores[tree.boxes], _steps(outline.holders), _steps(images_before)]
    )
    siblings, alike = _group_sums(tree.parents[tree.boxes], clean), _group_sums(tree.styles, clean)
    page = [
        page_clean / page_prose,
        page_prose / tree.element_sizes[0],
        *_declared_kinds(tree),
        *(prose.dot(tree.inside(hint)) / page_prose for hint in ("comments", "main", "article", "prose")),
    ]
    return _stack(
        tree,
        own,
        _shifted(own, 1),
        _shifted(own, -1),
        tree.texts.shares,
        # A hint on a small element means much; on one that wraps the whole page, little.
        tree.at_hints(prose_shares),
        tree.along_paths(name_scores),
        *(containers.take(level, axis=1) for level in tree.ancestors),
        name_scores[tree.holders],
        copies,
        is_repeat,
        is_title,
        is_summary,
        np.logical_or.accumulate(is_title),
        _share_before(prose),
        _share_before(clean),
        siblings / page_clean,
        siblings / (siblings.max() + 1),
        alike / page_clean,
        alike / (alike.max() + 1),
        *(_window_sums(values, reach) for values in (prose, linked) for reach in (2, 8)),
        np.array(page).repeat(len(sizes)),
    )


def context_features(tree: Tree, probabilities: Floats) -> FeatureMatrix:
    """Return the second stage's features for each block, from the first stage's probabilities."""
    sizes = tree.sizes
    expected = probabilities * sizes
    page_expected = expected.sum()
    inside = tree.totals(expected)[0]
    containers = np.array([inside / tree.element_sizes, inside / page_expected])
    # The F1 to expect from taking one whole element.
    fits = 2 * inside / (tree.element_sizes + page_expected)
    best, is_best = fits.argmax(), np.zeros(len(fits))
    is_best[best] = 1
    alike = _group_sums(tree.styles, expected)
    rejected = (sizes * (probabilities < 0.5)).cumsum()
    return _stack(
        tree,
        probabilities,
        *(_shifted(probabilities[None], step) for step in (-2, -1, 1, 2)),
        *(_window_sums(expected, reach) / _window_sums(sizes, reach) for reach in (2, 6, 20)),
        *(containers.take(level, axis=1) for level in tree.ancestors),
        tree.along_paths(is_best)[2],
        tree.along_paths(fits)[2] / fits[best],
        np.array([fits[best], expected.dot(probabilities) / page_expected]).repeat(len(sizes)),
        alike / _group_sums(tree.styles, sizes),
        alike / page_expected,
        _group_sums(tree.parents[tree.boxes], expected) / page_expected,
        _share_before(expected),
        _share_before(expected[::-1].copy())[::-1],
        (rejected - rejected[expected.cumsum().searchsorted(page_expected / 2)]) / page_expected,
    )


def _stack(tree: Tree, *features: NDArray[Any]) -> FeatureMatrix:
    return np.concatenate(features, axis=None, dtype=np.float32).reshape(-1, len(tree.sizes))


def _declared_kinds(tree: Tree) -> list[bool]:
    """Tell whether the page's metadata calls it an article, a forum or a product."""
    declared = " ".join([tree.outline.meta.get("og:type", ""), *tree.outline.schema_types]).lower()
    return [any(word in declared for word in kind) for kind in _PAGE_KINDS]


def _steps(values: Indexes) -> Indexes:
    """Return how much each block's value exceeds that of the block before."""
    steps = values.copy()
    steps[1:] -= values[:-1]
    return steps


def _group_sums(groups: Indexes, values: Floats) -> Floats:
    """Return, for each block, the sum of the values of its group."""
    return np.asarray(np.bincount(groups, values)[groups], float)


@compiled
def _shifted(values: Floats, step: int) -> Floats:
    """Return the values of the block `step` places on; the first and last stand in beyond the ends."""
    rows, count = values.shape
    shifted = np.empty((rows, count))
    for row in range(rows):
        for block in range(count):
            shifted[row, block] = values[row, min(max(block + step, 0), count - 1)]
    return shifted


@compiled
def _window_sums(values: Floats, reach: int) -> Floats:
    sums = np.zeros(len(values))
    for step in range(-reach, reach + 1):
        others, targets = values[max(step, 0) :], sums[max(-step, 0) :]
        for block in range(min(len(others), len(targets))):
            targets[block] += others[block]
    return sums


@compiled
def _share_before(values: Floats) -> Floats:
    shares, total = np.empty(len(values)), 0.0
    for block in range(len(values)):
        shares[block] = total
        total += values[block]
    for block in range(len(values)):
        shares[block] /= total + 1
    return shares
