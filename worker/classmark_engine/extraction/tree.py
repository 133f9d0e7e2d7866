"""The tree of the elements that hold a page's text, as arrays, with sums over it."""

from functools import cached_property

import numpy as np

from classmark_engine.compiled import compiled, trailing_zeros
from classmark_engine.extraction.arrays import Flags, Floats, Indexes
from classmark_engine.extraction.hints import HINT_KEYWORDS, HINTS, NOTICE_WORDING, hint_bits
from classmark_engine.extraction.outline import Outline
from classmark_engine.extraction.parsing.tags import IS_INLINE
from classmark_engine.extraction.phrases import Phrases
from classmark_engine.extraction.texts import first_equals

_LEVELS = 4

_OPENING = 80  # characters
_MAX_NAME = 200  # characters


class Tree:
    """The elements with text, and the blocks in them. A parent's number is lower than its children's.

    For each block, `holders` is the element with its longest piece and `boxes` the nearest block element.
    """

    def __init__(self, outline: Outline) -> None:
        self.outline, self.texts, self.linked = outline, outline.texts, outline.linked
        self.sizes = self.texts.sizes  # in UTF-8 bytes
        self.openings = Phrases(self.texts.codes, NOTICE_WORDING, _OPENING)

        element_sizes = _sum_up(outline.parents, outline.holders, self.sizes[None])[0]
        has_text = element_sizes > 0
        kept, number = has_text.nonzero()[0], has_text.cumsum() - 1
        self.element_sizes: Floats = element_sizes[kept]
        self.parents: Indexes = number[outline.parents[kept]]
        self.holders: Indexes = number[outline.holders]
        self.boxes: Indexes = nearest(self.parents, ~IS_INLINE[outline.tags[kept]])[self.holders]

        names, self.name_numbers = outline.names(kept)
        self.names = Phrases(names, HINT_KEYWORDS, _MAX_NAME)
        self._own_hints = self.names.matches[self.name_numbers]  # for each element, a bit for each hint
        self._block_hints: Indexes = _inherit(self.parents, self._own_hints)[self.holders]

    @cached_property
    def styles(self) -> Indexes:
        """A group number for each block, equal where the elements around them have the same names."""
        paths = _fold_down(self.parents, self.names.checksums()[self.name_numbers], self.boxes)[0]
        return first_equals(paths.astype(np.uint64))

    def totals(self, *values: Floats) -> Floats:
        """Return, for each of these values and each element, the sum over the blocks inside it."""
        return _sum_up(self.parents, self.holders, np.array(values, float))

    def closest(self, *hints: str) -> Indexes:
        """Return, for each block, the closest element around it with one of these hints, or 0."""
        return nearest(self.parents, (self._own_hints & hint_bits(*hints)).astype(bool))[self.holders]

    def inside(self, *hints: str) -> Flags:
        """Return which blocks are inside an element with one of these hints."""
        return (self._block_hints & hint_bits(*hints)).astype(bool)

    def at_hints(self, values: Floats) -> Floats:
        """Return, for each hint and block, the value of the closest element with that hint, or -1."""
        return _at_bits(self.parents, self.holders, self._own_hints, self._block_hints, values, len(HINTS))

    @cached_property
    def ancestors(self) -> list[Indexes]:
        """Ever wider elements around each block. Wrappers that add no text do not count."""
        adds_text = self.element_sizes[self.parents] > self.element_sizes
        wider = self.parents[nearest(self.parents, adds_text)]
        levels = [wider[self.holders]]
        while len(levels) < _LEVELS:
            levels.append(wider[levels[-1]])
        return levels

    def along_paths(self, values: Floats) -> Floats:
        """Return the sum, the minimum and the maximum of the values of the elements around each block."""
        return _fold_down(self.parents, values, self.holders)


@compiled
def _sum_up(parents: Indexes, holders: Indexes, values: Floats) -> Floats:
    """Add each block's values to its element and to all that element's ancestors."""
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
def _at_bits(
    parents: Indexes, holders: Indexes, own: Indexes, inherited: Indexes, values: Floats, count: int
) -> Floats:
    result = np.full((count, len(holders)), -1.0)
    for block in range(len(holders)):
        element, missing = holders[block], inherited[block]
        while missing:
            found = own[element] & missing
            missing ^= found
            while found:
                bit = trailing_zeros(found)
                result[bit, block] = values[element]
                found ^= 1 << bit
            element = parents[element]
    return result


@compiled
def _fold_down(parents: Indexes, values: Floats, wanted: Indexes) -> Floats:
    """Return the sum, the minimum and the maximum of the values from the root down to each wanted element."""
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
