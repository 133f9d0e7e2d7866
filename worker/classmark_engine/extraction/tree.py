"""The tree of the elements that hold a page's text, as arrays, with sums over it."""

from typing import NamedTuple

import numpy as np

from classmark_engine.compiled import compiled, trailing_zeros
from classmark_engine.extraction.arrays import Flags, Floats, Indexes
from classmark_engine.extraction.hints import HINT_KEYWORDS, NOTICE_WORDING, hint_bits
from classmark_engine.extraction.outline import Outline
from classmark_engine.extraction.parsing.tags import IS_INLINE
from classmark_engine.extraction.phrases import Phrases
from classmark_engine.extraction.texts import first_equals

_LEVELS = 4

_OPENING = 80  # characters
_MAX_NAME = 200  # characters


class Layout(NamedTuple):
    """A tree's arrays, as compiled code takes them."""

    # For each element.
    parents: Indexes
    element_sizes: Floats
    own_hints: Indexes  # a bit for each hint
    # For each block.
    sizes: Floats
    linked: Floats
    holders: Indexes
    boxes: Indexes
    box_parents: Indexes
    hints: Indexes  # the hint bits of all the elements that enclose the block
    styles: Indexes  # a group number, equal where the elements around blocks have the same names
    ancestors: Indexes  # enclosing elements (levels by blocks), each with more text than the one before


class Tree:
    """The elements with text, and the blocks in them. A parent's number is lower than its children's.

    For each block, `holders` has the element that directly holds its longest run of text. `boxes` has that
    element if it is not inline, or else its nearest ancestor that is not.
    """

    def __init__(self, outline: Outline) -> None:
        self.outline, self.texts, self.linked = outline, outline.texts, outline.linked
        self.sizes = self.texts.sizes  # in UTF-8 bytes
        self.openings = Phrases(self.texts.codes, NOTICE_WORDING, _OPENING)

        element_sizes = sum_up(outline.parents, outline.holders, self.sizes[None])[0]
        has_text = element_sizes > 0
        kept, number = has_text.nonzero()[0], has_text.cumsum() - 1
        self.element_sizes: Floats = element_sizes[kept]
        self.parents: Indexes = number[outline.parents[kept]]
        self.holders: Indexes = number[outline.holders]
        self.boxes: Indexes = nearest(self.parents, ~IS_INLINE[outline.tags[kept]])[self.holders]

        names, self.name_numbers = outline.names(kept)
        self.names = Phrases(names, HINT_KEYWORDS, _MAX_NAME)
        own_hints = self.names.matches[self.name_numbers]
        paths = along_paths(self.parents, self.names.checksums()[self.name_numbers], self.boxes)[0]
        self.layout = Layout(
            self.parents,
            self.element_sizes,
            own_hints,
            self.sizes,
            self.linked,
            self.holders,
            self.boxes,
            self.parents[self.boxes],
            _inherit(self.parents, own_hints)[self.holders],
            first_equals(paths.astype(np.uint64)),
            _ancestors(self.parents, self.element_sizes, self.holders),
        )

    def totals(self, values: Floats) -> Floats:
        """Return, for each element, the sum of the values of the blocks inside it."""
        totals: Floats = sum_up(self.parents, self.holders, values[None])[0]
        return totals

    def closest(self, *hints: str) -> Indexes:
        """Return, for each block, the closest element around it with one of these hints, or 0."""
        return nearest(self.parents, (self.layout.own_hints & hint_bits(*hints)).astype(bool))[self.holders]

    def inside(self, *hints: str) -> Flags:
        """Return which blocks are inside an element with one of these hints."""
        return (self.layout.hints & hint_bits(*hints)).astype(bool)


@compiled
def sum_up(parents: Indexes, holders: Indexes, values: Floats) -> Floats:
    """Sum `values` (rows by blocks) over the blocks inside each element, at any depth (rows by elements)."""
    totals = np.zeros((len(values), len(parents)))
    for row in range(len(values)):
        for block in range(len(holders)):
            totals[row, holders[block]] += values[row, block]
        for element in range(len(parents) - 1, 0, -1):
            totals[row, parents[element]] += totals[row, element]
    return totals


@compiled
def nearest(parents: Indexes, is_wanted: Flags) -> Indexes:
    """Return, for each element, the element itself or its nearest ancestor that is wanted, or 0."""
    found = np.zeros(len(parents), np.int64)
    for element in range(1, len(parents)):
        found[element] = element if is_wanted[element] else found[parents[element]]
    return found


@compiled
def _inherit(parents: Indexes, bits: Indexes) -> Indexes:
    inherited = np.zeros(len(parents), np.int64)
    for element in range(1, len(parents)):
        inherited[element] = bits[element] | inherited[parents[element]]
    return inherited


@compiled
def _ancestors(parents: Indexes, element_sizes: Floats, holders: Indexes) -> Indexes:
    wider, levels = np.zeros(len(parents), np.int64), np.empty((_LEVELS, len(holders)), np.int64)
    for element in range(1, len(parents)):
        parent = parents[element]
        wider[element] = parent if element_sizes[parent] > element_sizes[element] else wider[parent]
    for block, element in enumerate(holders):
        for level in range(_LEVELS):
            levels[level, block] = element = wider[element]
    return levels


@compiled
def at_hints(layout: Layout, values: Floats, count: int) -> Floats:
    """Return a table (`count` hints by blocks) of the value of the closest enclosing element with each hint.

    `values` has a number for each element. A cell is -1 if no element around the block has the hint.
    """
    result = np.full((count, len(layout.holders)), -1.0)
    for block in range(len(layout.holders)):
        element, missing = layout.holders[block], layout.hints[block]
        while missing:
            found = layout.own_hints[element] & missing
            missing ^= found
            while found:
                bit = trailing_zeros(found)
                result[bit, block] = values[element]
                found ^= 1 << bit
            element = layout.parents[element]
    return result


@compiled
def along_paths(parents: Indexes, values: Floats, wanted: Indexes) -> Floats:
    """Return the sum, the minimum and the maximum of the values from the root down to each wanted element.

    The result has these three rows, and a column for each of `wanted`. The root's value counts as 0.
    """
    folded, result = np.zeros((len(parents), 3)), np.empty((3, len(wanted)))
    for element in range(1, len(parents)):
        parent, value = parents[element], values[element]
        folded[element, 0] = folded[parent, 0] + value
        folded[element, 1] = min(folded[parent, 1], value)
        folded[element, 2] = max(folded[parent, 2], value)
    for number in range(len(wanted)):
        for row in range(3):
            result[row, number] = folded[wanted[number], row]
    return result
