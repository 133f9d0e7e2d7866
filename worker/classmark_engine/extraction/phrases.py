"""Splits a page's many short strings into hashed words, and searches them for keywords, all at once."""

import codecs
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import Codes, Floats, Indexes

BUCKETS = 1 << 18  # a lexicon is an array with a weight for each bucket of words
_END, _SPACE, _ZERO, _NINE = b"\0 09"
_ASCII = 128

# For each character up to U+FFFF: its Unicode category, and its lower case, or a space if it separates words.
CATEGORIES = np.array([unicodedata.category(chr(code)) for code in range(1 << 16)])
_FOLDED = np.array([ord(chr(code).lower()[0]) for code in range(1 << 16)], dtype=np.uint32)
_FOLDED[np.isin(CATEGORIES.astype("U1"), ["C", "P", "Z"])] = _SPACE


def code_points(text: str) -> Codes:
    """Return a text's Unicode code points as an array."""
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def string_of(codes: Codes) -> str:
    """Return the text of some code points."""
    return codecs.utf_32_le_decode(codes.data)[0]


class Keywords:
    """Groups of ASCII keywords to search for, as an Aho-Corasick automaton. A space marks a word's edge."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        own_bits: Counter[str] = Counter()
        for number, keywords in enumerate(groups):
            own_bits.update(dict.fromkeys(keywords, 1 << number))
        states = sorted({keyword[:end] for keyword in own_bits for end in range(len(keyword) + 1)}, key=len)
        numbers, letters = {state: number for number, state in enumerate(states)}, set("".join(own_bits))
        self.steps = np.zeros((len(states), _ASCII), np.uint16)
        self.bits = np.zeros(len(states), np.int64)
        # A state is a prefix of a keyword. It has the transitions of its longest suffix that is a state too
        # (the failure link), except for the letters that extend it to a longer prefix.
        suffixes = [0] * len(states)
        for number, state in enumerate(states):
            self.steps[number] = self.steps[suffixes[number]]
            self.bits[number] = self.bits[suffixes[number]] | own_bits[state]
            for letter in letters:
                if child := numbers.get(state + letter):
                    suffixes[child] = self.steps[number, ord(letter)]
                    self.steps[number, ord(letter)] = child


class Phrases:
    """Short strings as hashed words, which end at punctuation and within camelCase. Digits are ignored.

    `matches` has, for each phrase, a bit for each group of keywords that it matches.
    """

    def __init__(self, codes: Codes, keywords: Keywords, limit: int) -> None:
        """Read the first `limit` characters of each NUL-terminated string."""
        self.buckets, self.owners, self.matches = _read(codes, limit, _FOLDED, keywords.steps, keywords.bits)
        self.count = len(self.matches)

    def scores(self, lexicon: Floats) -> Floats:
        """Return the sum of each phrase's word weights."""
        return self._sums(lexicon[self.buckets])

    def checksums(self) -> Floats:
        """Return a number for each phrase that is equal for phrases with the same words."""
        return self._sums(self.buckets.astype(float) ** 2)

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.owners, values, self.count), float)


@compiled
def _read(
    codes: Codes, limit: int, folded: Codes, steps: NDArray[np.uint16], bits: Indexes
) -> tuple[Indexes, Indexes, Indexes]:
    """Return each word's hash bucket, the index of each word's phrase, and each phrase's keyword bits."""
    buckets, owners = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    matches = np.empty(len(codes), np.int64)
    words = phrase = at = 0
    while at < len(codes):
        state, last = steps[0, _SPACE], at + limit
        found = word = 0
        in_word = was_small = False
        while True:
            code = codes[at] if at < last else _END
            lower = folded[code] if code < len(folded) else _SPACE
            if lower == _SPACE or (was_small and lower != code):
                buckets[words], owners[words] = (word >> 8) % BUCKETS, phrase
                words, word = words + in_word, 0
                state = steps[state, _SPACE]
                found |= bits[state]
            if code == _END:
                break
            in_word, was_small = lower != _SPACE, lower == code and code > _NINE
            if in_word:
                word = word if _ZERO <= lower <= _NINE else (word + lower) * 2654435761 & 0x7FFFFFFF
                state = steps[state, min(lower, _ASCII - 1)]
                found |= bits[state]
            at += 1
        while codes[at] != _END:
            at += 1
        matches[phrase] = found
        phrase, at = phrase + 1, at + 1
    return buckets[:words].copy(), owners[:words].copy(), matches[:phrase].copy()
