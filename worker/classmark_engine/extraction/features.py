"""Computes the features from which a block of text is classified as main text or boilerplate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import Codes, FeatureMatrix, Flags, Floats, Indexes
from classmark_engine.extraction.hints import BOILERPLATE_HINTS
from classmark_engine.extraction.phrases import CATEGORIES, code_points
from classmark_engine.extraction.tree import Tree

_PAGE_KINDS = (("article", "blogposting"), ("forum", "qapage"), ("product",))
# What tells prose from labels: 1 a capital, 2 a digit, 3 punctuation, 4 the end of a sentence.
_KIND_OF = np.select([kind == CATEGORIES for kind in ("Lu", "Nd", "Po")], [1, 2, 3]).astype(np.uint8)
_KIND_OF[code_points(".!?。！？।؟")] = 4


def block_features(tree: Tree, name_scores: Floats, word_scores: Floats) -> FeatureMatrix:
    """Return the first stage's features for each block: its size, links, markup and neighbours.

    The scores are the learned weights of each distinct element name, and of each block's opening words.
    """
    sizes, linked, name_scores = tree.sizes, tree.linked, name_scores[tree.name_numbers]
    seen: dict[str, int] = {}
    first = np.array([seen.setdefault(text, block) for block, text in enumerate(tree.texts)])
    copies = np.bincount(first)[first]
    prose = np.maximum(sizes * (1 - linked) - 50, 0) / copies
    clean = prose * ~tree.inside(*BOILERPLATE_HINTS)
    page_prose, page_clean = prose.sum() + 1, clean.sum() + 1
    is_title, is_summary = _metadata_matches(tree)
    totals = tree.totals(np.ones_like(sizes), sizes * linked, sizes * word_scores, prose, clean)
    prose_shares = totals[:, 3] / page_prose
    containers = np.column_stack(
        [
            tree.element_sizes / totals[:, 0],
            totals[:, 1:3] / tree.element_sizes[:, None],
            prose_shares,
            totals[:, 4] / page_clean,
            tree.totals(is_title + 2.0 * is_summary).clip(max=3),
            name_scores,
        ]
    )
    own = np.column_stack([sizes, linked, word_scores, name_scores[tree.boxes], _elements_before(tree)])
    siblings, alike = _group_sums(tree.parents[tree.boxes], clean), _group_sums(tree.styles, clean)
    page = [
        page_clean / page_prose,
        page_prose / tree.element_sizes[0],
        *_declared_kinds(tree),
        *(prose[tree.inside(hint)].sum() / page_prose for hint in ("comments", "main", "article", "prose")),
    ]
    return _stack(
        [
            own,
            _shifted(own, 1),
            _shifted(own, -1),
            _character_shares(code_points("\0".join(tree.texts) + "\0"), len(sizes), _KIND_OF),
            # A hint on a small element means much; on one that wraps the whole page, little.
            np.where(tree.hinted > 0, prose_shares[tree.hinted], -1),
            tree.along_paths(name_scores),
            *(containers[level] for level in tree.ancestors),
            name_scores[tree.holders],
            copies,
            first < np.arange(len(sizes)),
            is_title,
            is_summary,
            np.cumsum(is_title) > 0,
            _share_before(prose),
            _share_before(clean),
            siblings / page_clean,
            siblings / (siblings.max() + 1),
            alike / page_clean,
            alike / (alike.max() + 1),
            *(_window_sums(values, reach) for values in (prose, linked) for reach in (2, 8)),
            np.tile(page, (len(sizes), 1)),
        ]
    )


def context_features(tree: Tree, probabilities: Floats) -> FeatureMatrix:
    """Return the second stage's features for each block, from the first stage's probabilities."""
    sizes = tree.sizes
    expected = probabilities * sizes
    page_expected = expected.sum()
    inside = tree.totals(expected)[:, 0]
    containers = np.column_stack([inside / tree.element_sizes, inside / page_expected])
    # The F1 to expect from taking one whole element.
    fits = 2 * inside / (tree.element_sizes + page_expected)
    is_best = np.arange(len(fits)) == fits.argmax()
    alike = _group_sums(tree.styles, expected)
    rejected = np.cumsum(sizes * (probabilities < 0.5))
    return _stack(
        [
            probabilities,
            *(_shifted(probabilities, step) for step in (-2, -1, 1, 2)),
            *(_window_sums(expected, reach) / _window_sums(sizes, reach) for reach in (2, 6, 20)),
            *(containers[level] for level in tree.ancestors),
            tree.along_paths(is_best.astype(float))[:, 2],
            tree.along_paths(fits)[:, 2] / fits.max(),
            np.full_like(sizes, fits.max()),
            np.full_like(sizes, (expected * probabilities).sum() / page_expected),
            alike / _group_sums(tree.styles, sizes),
            alike / page_expected,
            _group_sums(tree.parents[tree.boxes], expected) / page_expected,
            _share_before(expected),
            _share_before(expected[::-1])[::-1],
            (rejected - rejected[np.searchsorted(np.cumsum(expected), page_expected / 2)]) / page_expected,
        ]
    )


def _stack(columns: list[NDArray[Any]]) -> FeatureMatrix:
    return np.concatenate([each.reshape(len(each), -1) for each in columns], axis=1, dtype=np.float32)


@compiled
def _character_shares(codes: Codes, count: int, kind_of: NDArray[np.uint8]) -> Floats:
    """Return, for each NUL-terminated text, the kind of its last character and each kind's share."""
    shares = np.zeros((count, 5))
    block = length = kind = 0
    for code in codes:
        if code:
            kind = kind_of[min(code, len(kind_of) - 1)]
            shares[block, kind] += 1
            length += 1
        else:
            for column in range(1, 5):
                shares[block, column] /= length
            shares[block, 0] = kind
            block, length = block + 1, 0
    return shares


def _metadata_matches(tree: Tree) -> tuple[Flags, Flags]:
    """Find the blocks that repeat the page's title, and those that start as its description does."""
    outline = tree.outline
    titles = f"{outline.title[:300]} {outline.meta.get('og:title', '')[:300]}"
    opening = outline.description[:40]
    return (
        np.array([len(text) > 10 and text in titles for text in tree.texts]),
        np.array([len(opening) > 10 and opening in text for text in tree.texts]),
    )


def _elements_before(tree: Tree) -> Floats:
    """Count the elements, and the images, between each block and the one before."""
    holders, images = np.array(tree.outline.holders), tree.outline.images
    return np.diff(np.column_stack([holders, np.searchsorted(images, holders)]), axis=0, prepend=0.0)


def _declared_kinds(tree: Tree) -> list[bool]:
    """Tell whether the page's metadata calls it an article, a forum or a product."""
    declared = " ".join([tree.outline.meta.get("og:type", ""), *tree.outline.schema_types]).lower()
    return [any(word in declared for word in kind) for kind in _PAGE_KINDS]


def _group_sums(groups: Indexes, values: Floats) -> Floats:
    """Return, for each block, the sum of the values of its group."""
    return np.bincount(groups, values)[groups].astype(float)


def _shifted(values: Floats, step: int) -> Floats:
    """Return the values of the block `step` places on; the first and last stand in beyond the ends."""
    return values.take(np.arange(len(values)) + step, axis=0, mode="clip")


def _window_sums(values: Floats, reach: int) -> Floats:
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]


def _share_before(values: Floats) -> Floats:
    shares: Floats = (np.cumsum(values) - values) / (values.sum() + 1)
    return shares
