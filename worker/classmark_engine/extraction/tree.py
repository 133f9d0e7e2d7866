"""The tree of the elements that hold a page's text, as arrays, with sums over it."""

from functools import cached_property, reduce

import numpy as np

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import Flags, Floats, Indexes
from classmark_engine.extraction.hints import COLUMNS, HINT_KEYWORDS, element_name
from classmark_engine.extraction.outline import INLINE, Outline
from classmark_engine.extraction.phrases import Phrases

_LEVELS = 4

_OPENING = 80  # characters
_MAX_NAME = 200  # characters


class Tree:
    """The elements with text, and the blocks in them. A parent's number is lower than its children's.

    For each block, `holders` is the element with its longest piece and `boxes` the nearest block element.
    """

    def __init__(self, outline: Outline) -> None:
        parents, holders = np.array(outline.parents), np.array(outline.holders)
        has_text = _sum_up(parents, holders, np.ones((len(holders), 1)))[:, 0] > 0
        kept, number = np.flatnonzero(has_text).tolist(), np.cumsum(has_text) - 1
        tags, attributes = outline.tags, outline.attributes
        distinct: dict[str, int] = {}
        name_numbers = [
            distinct.setdefault(element_name(tags[e], attributes[e]), len(distinct)) for e in kept
        ]
        is_box = np.array([tags[e] not in INLINE for e in kept], dtype=np.int64)

        self.outline = outline
        self.names = Phrases([each[:_MAX_NAME] for each in distinct])
        self.name_numbers: Indexes = np.array(name_numbers)
        self.parents: Indexes = number[parents[has_text]]

        self.texts = outline.texts
        # In UTF-8 bytes, a Chinese character weighs about as much as the letters that it stands for.
        self.sizes: Floats = np.fromiter(map(len, map(str.encode, self.texts)), float)
        self.openings = Phrases([text[:_OPENING] for text in self.texts])
        self.linked: Floats = np.array(outline.linked)
        self.holders: Indexes = number[holders]
        self.boxes: Indexes = _nearest(self.parents, is_box, 1)[self.holders, 0]
        # For each block and hint, the closest element around it that has the hint, or 0.
        bits = self.names.matches(HINT_KEYWORDS)[self.name_numbers]
        self.hinted: Indexes = _nearest(self.parents, bits, len(COLUMNS))[self.holders]
        self.element_sizes: Floats = self.totals(self.sizes)[:, 0]

    @cached_property
    def styles(self) -> Indexes:
        """A group number for each block, equal where the elements around them have the same names."""
        paths = _fold_down(self.parents, self.names.checksums()[self.name_numbers])[self.boxes, 0]
        return np.unique(paths, return_inverse=True)[1]

    def totals(self, *values: Floats) -> Floats:
        """Return, for each element, the sum of each of these values over the blocks inside it."""
        return _sum_up(self.parents, self.holders, np.column_stack(values))

    def closest(self, *hints: str) -> Indexes:
        """Return, for each block, the closest element around it with one of these hints, or 0."""
        return reduce(np.maximum, (self.hinted[:, COLUMNS[hint]] for hint in hints))

    def inside(self, *hints: str) -> Flags:
        """Return which blocks are inside an element with one of these hints."""
        return self.closest(*hints) > 0

    @cached_property
    def ancestors(self) -> list[Indexes]:
        """Ever wider elements around each block. Wrappers that add no text do not count."""
        adds_text = self.element_sizes[self.parents] > self.element_sizes
        outermost_wrapper = _nearest(self.parents, adds_text.astype(np.int64), 1)[:, 0]
        wider = self.parents[outermost_wrapper]
        levels = [wider[self.holders]]
        while len(levels) < _LEVELS:
            levels.append(wider[levels[-1]])
        return levels

    def along_paths(self, values: Floats) -> Floats:
        """Return, for each block, the sum, minimum and maximum of the values of the elements around it."""
        return _fold_down(self.parents, values)[self.holders]


@compiled
def _sum_up(parents: Indexes, holders: Indexes, values: Floats) -> Floats:
    """Add each block's values to its element and to all that element's ancestors."""
    totals = np.zeros((len(parents), values.shape[1]))
    for column in range(values.shape[1]):
        for block in range(len(holders)):
            totals[holders[block], column] += values[block, column]
        for element in range(len(parents) - 1, 0, -1):
            totals[parents[element], column] += totals[element, column]
    return totals


@compiled
def _nearest(parents: Indexes, bits: Indexes, count: int) -> Indexes:
    """Return, for each element and bit, the element or its nearest ancestor with that bit set, or 0."""
    nearest = np.zeros((len(parents), count), dtype=np.int64)
    for element in range(1, len(parents)):
        for bit in range(count):
            nearest[element, bit] = element if bits[element] >> bit & 1 else nearest[parents[element], bit]
    return nearest


@compiled
def _fold_down(parents: Indexes, values: Floats) -> Floats:
    """Return the sum, minimum and maximum of the values from the root down to each element."""
    folded = np.zeros((len(parents), 3))
    for element in range(1, len(parents)):
        parent, value = parents[element], values[element]
        folded[element, 0] = folded[parent, 0] + value
        folded[element, 1] = min(folded[parent, 1], value)
        folded[element, 2] = max(folded[parent, 2], value)
    return folded
