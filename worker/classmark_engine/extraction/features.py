"""Computes the features from which a block of text is classified as main text or boilerplate.

They are computed in compiled loops, since NumPy's calls would cost more than the arithmetic.

An array of features has a row for each feature, and a column for each block or element. A block's `prose` is
its unlinked bytes beyond the first 50, divided by its number of copies on the page. `clean` is the same, but
0 inside an element with a boilerplate hint, such as a footer.
"""

import numpy as np

from classmark_engine.compiled import compiled, compiled_with_folder, subroutine
from classmark_engine.extraction.arrays import FeatureMatrix, Flags, Floats, Indexes
from classmark_engine.extraction.hints import BOILERPLATE_HINTS, HINTS, hint_bits
from classmark_engine.extraction.tree import Layout, Tree, along_paths, at_hints, sum_up

_PAGE_KINDS = (("article", "blogposting"), ("forum", "qapage"), ("product",))
_BOILERPLATE = hint_bits(*BOILERPLATE_HINTS)
_CONTENT_HINTS = tuple(map(hint_bits, ("comments", "main", "article", "prose")))
_HINTS = len(HINTS)
_NEAR, _FAR = np.array([2, 8]), np.array([2, 6, 20])  # window radii, in blocks


def block_features(tree: Tree, name_scores: Floats, word_scores: Floats) -> FeatureMatrix:
    """Return the first stage's features for each block: its size, links, markup and neighbours.

    The scores are the learned weights of each distinct element name, and of each block's opening words.
    """
    outline, texts = tree.outline, tree.texts
    declared = " ".join([outline.meta.get("og:type", ""), *outline.schema_types]).lower()
    groups = _block_features(
        tree.layout,
        name_scores[tree.name_numbers],
        word_scores,
        texts.shares,
        texts.first_copies(),
        texts.within(f"{outline.title[:300]} {outline.meta.get('og:title', '')[:300]}"),
        texts.containing(outline.description[:40]),
        outline.holders,
        outline.tagged("img").searchsorted(outline.holders),
        np.array([any(word in declared for word in kind) for kind in _PAGE_KINDS], float),
    )
    return np.concatenate(groups, dtype=np.float32)


def context_features(tree: Tree, probabilities: Floats) -> FeatureMatrix:
    """Return the second stage's features for each block, from the first stage's probabilities."""
    return np.concatenate(_context_features(tree.layout, probabilities), dtype=np.float32)


@compiled_with_folder
def _block_features(
    layout: Layout, name_scores: Floats, word_scores: Floats, character_shares: Floats, first_copies: Indexes,
    is_title: Flags, is_summary: Flags, elements_before: Indexes, images_before: Indexes, kinds: Floats,
) -> tuple[Floats, ...]:  # fmt: skip
    count = len(layout.sizes)
    copies = _group_sums(first_copies, np.ones(count))
    own, summed, repetition = np.empty((6, count)), np.empty((6, count)), np.empty((6, count))
    after_title = False
    for block in range(count):
        size, linked, words = layout.sizes[block], layout.linked[block], word_scores[block]
        gap = _step(elements_before, block), _step(images_before, block)
        _put(own, block, (size, linked, words, name_scores[layout.boxes[block]], *gap))

        prose = max(size * (1 - linked) - 50, 0) / copies[block]
        clean = 0.0 if layout.hints[block] & _BOILERPLATE else prose
        title, summary = 1.0 * is_title[block], 1.0 * is_summary[block]
        _put(summed, block, (1.0, size * linked, size * words, prose, clean, title + 2 * summary))

        after_title |= is_title[block]
        holder, repeats = name_scores[layout.holders[block]], 1.0 * (first_copies[block] < block)
        _put(repetition, block, (holder, copies[block], repeats, title, summary, 1.0 * after_title))
    containers = _containers(layout, summed, name_scores)
    return (
        own,
        _shifted(own, 1),
        _shifted(own, -1),
        character_shares,
        # A hint on a small element means much; on one that wraps the whole page, little.
        at_hints(layout, containers[3], _HINTS),
        along_paths(layout.parents, name_scores, layout.holders),
        _at_ancestors(containers, layout.ancestors),
        repetition,
        _prose_shares(layout, summed[3], summed[4]),
        _window_sums(summed[3], _NEAR),
        _window_sums(layout.linked, _NEAR),
        _page_features(layout, summed[3], summed[4], kinds),
    )


@compiled_with_folder
def _containers(layout: Layout, summed: Floats, name_scores: Floats) -> Floats:
    """Return seven features of each element, mostly from totals of `summed` over its blocks."""
    totals, containers = sum_up(layout.parents, layout.holders, summed), np.empty((7, len(layout.parents)))
    blocks, linked, words, prose, clean, metadata = totals
    for element, size in enumerate(layout.element_sizes):
        means = size / blocks[element], linked[element] / size, words[element] / size
        shares = prose[element] / (prose[0] + 1), clean[element] / (clean[0] + 1)
        _put(containers, element, (*means, *shares, min(metadata[element], 3.0), name_scores[element]))
    return containers


@compiled_with_folder
def _prose_shares(layout: Layout, prose: Floats, clean: Floats) -> Floats:
    """Return the shares of the page's prose before each block, in its siblings and in blocks of its style."""
    prose_before, clean_before = _share_before(prose), _share_before(clean)
    siblings, alike = _group_sums(layout.box_parents, clean), _group_sums(layout.styles, clean)
    whole, most_siblings, most_alike = clean.sum() + 1, siblings[_best(siblings)] + 1, alike[_best(alike)] + 1
    shares = np.empty((6, len(prose)))
    for block in range(len(prose)):
        of_siblings = siblings[block] / whole, siblings[block] / most_siblings
        of_alike = alike[block] / whole, alike[block] / most_alike
        _put(shares, block, (prose_before[block], clean_before[block], *of_siblings, *of_alike))
    return shares


@compiled_with_folder
def _page_features(layout: Layout, prose: Floats, clean: Floats, kinds: Floats) -> Floats:
    """Return the page-level features, repeated for each block.

    They are the clean share of the prose, the prose's share of the text, the page's declared kinds, and the
    share of the prose inside each of `_CONTENT_HINTS`.
    """
    whole, hinted = prose.sum() + 1, np.zeros(len(_CONTENT_HINTS))
    for block in range(len(prose)):
        for number, hint in enumerate(_CONTENT_HINTS):
            hinted[number] += prose[block] / whole if layout.hints[block] & hint else 0
    shares, page = ((clean.sum() + 1) / whole, whole / layout.element_sizes[0]), np.empty((9, len(prose)))
    for block in range(len(prose)):
        _put(page, block, (*shares, kinds[0], kinds[1], kinds[2], hinted[0], hinted[1], hinted[2], hinted[3]))
    return page


@compiled_with_folder
def _context_features(layout: Layout, probabilities: Floats) -> tuple[Floats, ...]:
    sizes, count = layout.sizes, len(layout.sizes)
    own, summed = np.empty((1, count)), np.empty((2, count))
    for block in range(count):
        own[0, block] = probabilities[block]
        _put(summed, block, (probabilities[block] * sizes[block], probabilities[block] ** 2 * sizes[block]))
    expected, totals = summed[0], sum_up(layout.parents, layout.holders, summed)
    page_expected, sureness = totals[0, 0], totals[1, 0] / totals[0, 0]

    containers, fits = np.empty((2, len(layout.parents))), np.empty(len(layout.parents))
    for element, size in enumerate(layout.element_sizes):
        _put(containers, element, (totals[0, element] / size, totals[0, element] / page_expected))
        # The expected F1 if exactly this element's text were taken as the main text.
        fits[element] = 2 * totals[0, element] / (size + page_expected)
    best, is_best = _best(fits), np.zeros(len(fits))
    is_best[best] = 1
    in_best = along_paths(layout.parents, is_best, layout.holders)[2]
    best_around = along_paths(layout.parents, fits, layout.holders)[2]

    # How much text is rejected up to each block, and up to the middle of the main text.
    rejected, so_far, at_middle = np.empty(count), 0.0, 0.0
    for block in range(count):
        rejected[block] = (rejected[block - 1] if block else 0) + sizes[block] * (probabilities[block] < 0.5)
        at_middle = rejected[block] if so_far < page_expected / 2 else at_middle
        so_far += expected[block]

    nearby, nearby_sizes = _window_sums(expected, _FAR), _window_sums(sizes, _FAR)
    alike, alike_sizes = _group_sums(layout.styles, expected), _group_sums(layout.styles, sizes)
    siblings = _group_sums(layout.box_parents, expected)
    before, after = _share_before(expected), _share_before(expected[::-1])[::-1]
    position = np.empty((10, count))
    for block in range(count):
        for row in range(len(nearby)):
            nearby[row, block] /= nearby_sizes[row, block]
        whole = in_best[block], best_around[block] / fits[best], fits[best], sureness
        of_alike = alike[block] / alike_sizes[block], alike[block] / page_expected
        place = before[block], after[block], (rejected[block] - at_middle) / page_expected
        _put(position, block, (*whole, *of_alike, siblings[block] / page_expected, *place))
    return (
        own,
        _shifted(own, -2),
        _shifted(own, -1),
        _shifted(own, 1),
        _shifted(own, 2),
        nearby,
        _at_ancestors(containers, layout.ancestors),
        position,
    )


@subroutine
def _put(features: Floats, column: int, values: tuple[float, ...]) -> None:
    for row, value in enumerate(values):
        features[row, column] = value


@subroutine
def _step(values: Indexes, block: int) -> float:
    """Return how much a block's value exceeds that of the block before."""
    return float(values[block] - (values[block - 1] if block else 0))


@subroutine
def _best(values: Floats) -> int:
    """Return the position of the first greatest value."""
    best = 0
    for number in range(len(values)):
        best = number if values[number] > values[best] else best
    return best


@compiled
def _group_sums(groups: Indexes, values: Floats) -> Floats:
    """Return, for each block, the sum of the values of its group."""
    count = 0
    for group in groups:
        count = max(count, group + 1)
    by_group, sums = np.zeros(count), np.empty(len(values))
    for block in range(len(values)):
        by_group[groups[block]] += values[block]
    for block in range(len(values)):
        sums[block] = by_group[groups[block]]
    return sums


@compiled
def _at_ancestors(containers: Floats, ancestors: Indexes) -> Floats:
    """Return, for each block, the `containers` features of each of its `ancestors`, level after level."""
    features = np.empty((len(ancestors) * len(containers), ancestors.shape[1]))
    for row in range(len(features)):
        level, feature = divmod(row, len(containers))
        for block in range(ancestors.shape[1]):
            features[row, block] = containers[feature, ancestors[level, block]]
    return features


@compiled
def _shifted(values: Floats, step: int) -> Floats:
    """Return, for each block, the values of the block `step` places later, clamped to the first and last."""
    rows, count = values.shape
    shifted = np.empty((rows, count))
    for row in range(rows):
        for block in range(count):
            shifted[row, block] = values[row, min(max(block + step, 0), count - 1)]
    return shifted


@compiled
def _window_sums(values: Floats, reaches: Indexes) -> Floats:
    """Return the sum of the values within each radius in `reaches` of each block (reaches by blocks)."""
    before, sums = np.zeros(len(values) + 1), np.empty((len(reaches), len(values)))
    for block in range(len(values)):
        before[block + 1] = before[block] + values[block]
    for row, reach in enumerate(reaches):
        for block in range(len(values)):
            sums[row, block] = before[min(block + reach + 1, len(values))] - before[max(block - reach, 0)]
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
