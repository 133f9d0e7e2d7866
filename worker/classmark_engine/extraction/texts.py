"""The texts of a page's blocks, which are measured, compared and joined without a string for each."""

import secrets
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled, subroutine
from classmark_engine.extraction.arrays import Codes, Flags, Floats, Indexes
from classmark_engine.extraction.phrases import CATEGORIES, code_points, string_of

# What tells prose from labels: 1 a capital, 2 a digit, 3 punctuation, 4 the end of a sentence.
_KINDS = 5
_KIND_OF = np.select([kind == CATEGORIES for kind in ("Lu", "Nd", "Po")], [1, 2, 3]).astype(np.uint8)
_KIND_OF[code_points(".!?。！？।؟")] = 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SALT = np.uint64(secrets.randbits(64) | 1)  # so that no page can crowd its keys into a few slots
_NEW_LINE = np.uint32(ord("\n"))
_MIN_MATCH = 11  # characters; fewer are alike by chance


class Texts:
    """A list of texts, none of them empty, held as one array of code points with a NUL after each text."""

    def __init__(self, codes: Codes, count: int) -> None:
        self.codes = codes
        self._bounds, self.sizes, self._hashes, self.shares = _measure(codes, count, _KIND_OF)

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        return cls(code_points("\0".join([*texts, ""])), len(texts))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> str:
        return string_of(self.codes[self._bounds[number] : self._bounds[number + 1] - 1])

    def __iter__(self) -> Iterator[str]:
        return iter(string_of(self.codes).split("\0")[:-1])

    def lines(self, chosen: Flags, limit: int = sys.maxsize) -> str:
        """Return the chosen texts, each on a line, up to `limit` characters."""
        return string_of(_lines(self.codes, self._bounds, chosen)[:limit])

    def first_copies(self) -> Indexes:
        """Return, for each text, the index of the first text that equals it, which may be its own."""
        return first_equals(self._hashes)

    def within(self, whole: str) -> Flags:
        """Return which texts occur in `whole`. A text shorter than `_MIN_MATCH` never counts."""
        return _search(self.codes, self._bounds, code_points(whole), True)

    def containing(self, part: str) -> Flags:
        """Return which texts contain `part`. None does if `part` is shorter than `_MIN_MATCH`."""
        return _search(self.codes, self._bounds, code_points(part), False)


def first_equals(keys: NDArray[np.uint64]) -> Indexes:
    """Return, for each key, the position of the first that is equal to it."""
    return _first_equals(keys, _SALT)


@compiled
def _first_equals(keys: NDArray[np.uint64], salt: np.uint64) -> Indexes:
    slots, first = np.full(4 * len(keys), -1), np.empty(len(keys), np.int64)
    for number, key in enumerate(keys):
        slot = np.int64(key * salt >> np.uint64(32)) % len(slots)
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) % len(slots)
        first[number] = slots[slot] = number if slots[slot] < 0 else slots[slot]
    return first


@compiled
def _measure(
    codes: Codes, count: int, kind_of: NDArray[np.uint8]
) -> tuple[Indexes, Floats, NDArray[np.uint64], Floats]:
    """Return the texts' offsets in `codes`, their sizes in UTF-8 bytes, their hashes, and `shares`.

    `shares` has a column for each text. Row 0 is the kind of its last character, and rows 1 to 4 are its
    shares of capitals, digits, punctuation and sentence ends.
    """
    bounds, sizes = np.zeros(count + 1, np.int64), np.empty(count)
    hashes, shares = np.empty(count, np.uint64), np.empty((_KINDS, count))
    at = 0
    for text in range(count):
        state = np.uint64(0)
        size = kind = capitals = digits = marks = stops = 0
        for code in codes[at:]:
            if not code:
                break
            state = (state + code) * _MIXER
            # Sizes are in UTF-8 bytes, so that a Chinese character counts as several letters.
            size += 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            kind = kind_of[min(code, len(kind_of) - 1)]
            capitals, digits = capitals + (kind == 1), digits + (kind == 2)
            marks, stops = marks + (kind == 3), stops + (kind == 4)
            at += 1
        shares[0, text] = kind
        for row, found in enumerate((capitals, digits, marks, stops)):
            shares[row + 1, text] = found / (at - bounds[text])
        at += 1
        bounds[text + 1], sizes[text], hashes[text] = at, size, state
    return bounds, sizes, hashes, shares


@compiled
def _lines(codes: Codes, bounds: Indexes, chosen: Flags) -> Codes:
    lines, size = np.empty(len(codes), np.uint32), 0
    for number in range(len(bounds) - 1):
        if chosen[number]:
            text, line = codes[bounds[number] : bounds[number + 1]], lines[size:]
            for at in range(len(text)):
                line[at] = text[at] if text[at] else _NEW_LINE
            size += len(text)
    return lines[: max(0, size - 1)]


@compiled
def _search(codes: Codes, bounds: Indexes, other: Codes, is_whole: bool) -> Flags:
    found = np.empty(len(bounds) - 1, np.bool_)
    for number in range(len(found)):
        text = codes[bounds[number] : bounds[number + 1] - 1]
        found[number] = _contains(other, text) if is_whole else _contains(text, other)
    return found


@subroutine
def _contains(whole: Codes, part: Codes) -> bool:
    if len(part) < _MIN_MATCH:
        return False
    for start in range(len(whole) - len(part) + 1):
        if (whole[start] == part[0]) & (whole[start + len(part) - 1] == part[-1]):
            length = 1
            while length < len(part) and whole[start + length] == part[length]:
                length += 1
            if length == len(part):
                return True
    return False
