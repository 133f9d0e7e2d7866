"""Measures, shortens and places the text labels of a plot.

The viewer's font is not known, so widths are estimated for a wide one.
"""

import math
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

FONT_PIXELS = 13
LINE_PIXELS = 16
_DIRECTIONS = [math.radians(angle) for angle in (0, 180, 270, 90, 330, 30, 210, 150, 300, 60, 240, 120)]
_DISTANCES = (3, 14, 28, 46, 70)


class Box(NamedTuple):
    """A rectangle, in pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, half_width: float, half_height: float) -> "Box":
        return cls(x - half_width, y - half_height, x + half_width, y + half_height)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        """Return the point of the box that is nearest to (x, y)."""
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)

    def contains(self, other: "Box") -> bool:
        return all(self.nearest(*corner) == corner for corner in (other[:2], other[2:]))


def width(text: str) -> float:
    """Estimate a text's width in pixels."""
    return FONT_PIXELS * sum(map(_width_in_ems, text))


def shorten(text: str, pixels: float) -> str:
    """Cut a text to a width, ending it with an ellipsis if it was too long."""
    text, used = " ".join(text.split()), 0.0
    for place, character in enumerate(text):
        if (used := used + width(character)) > pixels:
            return text[: max(0, place - 2)].rstrip() + "…"
    return text


def find_room(text: str, x: float, y: float, radius: float, frame: Box, taken: list[Box]) -> Box | None:
    """Return the nearest free box for a point's label and add it to `taken`, or None if no box is free."""
    for box in _candidate_boxes(x, y, radius, width(text) / 2 + 2):
        if frame.contains(box) and not any(map(box.overlaps, taken)):
            taken.append(box)
            return box
    return None


def _candidate_boxes(x: float, y: float, radius: float, half_width: float) -> Iterator[Box]:
    """Yield the boxes where a label could go, nearest to its point first."""
    half_height = LINE_PIXELS / 2
    if not radius:
        yield Box.around(x, y, half_width, half_height)
    for distance in _DISTANCES:
        for angle in _DIRECTIONS:
            across, down = math.cos(angle), math.sin(angle)
            reach = 1 / max(abs(across), abs(down))  # to the box's edge
            yield Box.around(
                x + across * (radius + distance + reach * half_width),
                y + down * (radius + distance + reach * half_height),
                half_width,
                half_height,
            )


def _width_in_ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@%…":
        return 1
    return 0.38 if character in " .,:;'()-fijlrtI" else 0.74 if character.isupper() else 0.63
