"""The tokenizer's table of Unicode characters: their classes, and their effects on a word's hash.

A word's hash is a polynomial over its decomposed, case-folded characters. Each character therefore acts on
the hash as `hash * factor + term`, however many characters it folds to, and the tokenizer normalises text
without rewriting it.
"""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BASE = 0x9E3779B97F4A7C15
SPACE, PUNCTUATION, LETTER, MARK, STANDALONE = range(5)

_CASED_END = 0x20000  # only ideographs lie between here and the end
_END = 0x32400
_ZERO_WIDTH_SPACE = 0x200B
_KINDS = {
    "L": LETTER,
    "N": LETTER,
    "M": MARK,
    "Cf": MARK,
    "So": STANDALONE,
    "P": PUNCTUATION,
    "S": PUNCTUATION,
}
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x1000),  # Thai, Lao, Tibetan
    (0x1000, 0x10A0),  # Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x3000, 0x3130),  # kana, Bopomofo
    (0x3400, 0xA4D0),  # Han, Yi
    (0xF900, 0xFB00),  # Han compatibility forms
    (0xFF66, 0xFFA0),  # half-width kana
)


class Alphabet(NamedTuple):
    """Each code point's class and hash coefficients. The last entry, a space, stands for all later ones."""

    kinds: NDArray[np.uint8]
    factors: NDArray[np.uint64]
    terms: NDArray[np.uint64]


@functools.cache
def alphabet() -> Alphabet:
    """Build the table, once for each process."""
    characters = list(map(chr, range(_CASED_END)))
    categories = list(map(unicodedata.category, characters))
    kind_of = {name: _KINDS.get(name, _KINDS.get(name[0], SPACE)) for name in set(categories)}
    kinds = np.full(_END, STANDALONE, np.uint8)
    kinds[:_CASED_END] = [kind_of[name] for name in categories]
    kinds[[_ZERO_WIDTH_SPACE, -1]] = SPACE
    for start, end in _UNSPACED_SCRIPTS:
        script = kinds[start:end]
        script[script == LETTER] = STANDALONE

    factors = np.full(_END, BASE, np.uint64)
    terms = np.arange(_END, dtype=np.uint64)
    for code in np.flatnonzero(kinds[:_CASED_END]).tolist():
        folded = "" if categories[code] == "Cf" else _fold(characters[code])
        if folded != characters[code]:
            factors[code], terms[code] = _polynomial(folded)
    return Alphabet(kinds, factors, terms)


def _fold(character: str) -> str:
    return unicodedata.normalize("NFKD", character).casefold()


def _polynomial(characters: str) -> tuple[int, int]:
    """Return the factor and the term by which these characters change a hash."""
    factor, term = 1, 0
    for character in characters:
        factor, term = factor * BASE, term * BASE + ord(character)
    return factor % 2**64, term % 2**64
