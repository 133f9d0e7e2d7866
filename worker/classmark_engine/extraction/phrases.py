"""Splits a page's many short strings into hashed words, and searches them for keywords, all at once."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from classmark_engine.compiled import compiled
from classmark_engine.extraction.arrays import Codes, Floats, Indexes

BUCKETS = 1 << 18  # a lexicon is an array with a weight for each bucket of words
_END, _SPACE, _ZERO, _NINE = b"\0 09"

# For each character of the basic plane: its general category, and its lower case or, if in no word, a space.
CATEGORIES = np.array([unicodedata.category(chr(code)) for code in range(1 << 16)])
_FOLDED = np.array([ord(chr(code).lower()[0]) for code in range(1 << 16)], dtype=np.uint32)
_FOLDED[np.isin(CATEGORIES.astype("U1"), ["C", "P", "Z"])] = _SPACE
_FOLDED[_END] = _END


def code_points(text: str) -> Codes:
    """Return a text's Unicode code points as an array."""
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


class KeywordTrie:
    """Groups of ASCII keywords to search for, as a trie in two arrays."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        steps, bits = [[0] * 128], [0]
        for number, keywords in enumerate(groups):
            for keyword in keywords:
                state = 0
                for code in keyword.encode("ascii"):
                    if not steps[state][code]:
                        steps[state][code] = len(steps)
                        steps.append([0] * 128)
                        bits.append(0)
                    state = steps[state][code]
                bits[state] |= 1 << number
        self.steps, self.bits = np.array(steps), np.array(bits)


class Phrases:
    """Short strings as hashed words, which end at punctuation and within camelCase. Digits are ignored."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.count = len(texts)
        # The parser never passes on a NUL, so one can end each text.
        self._folded = _fold(code_points(" " + " \0 ".join(texts) + " \0"), _FOLDED)
        self.buckets, self.owners = _hash_words(self._folded)

    def scores(self, lexicon: Floats) -> Floats:
        """Return the sum of each phrase's word weights."""
        return self._sums(lexicon[self.buckets])

    def checksums(self) -> Floats:
        """Return a number for each phrase that is equal for phrases with the same words."""
        return self._sums(self.buckets.astype(float) ** 2)

    def matches(self, keywords: KeywordTrie) -> Indexes:
        """Return, for each phrase, a bit for each group that it matches. A space marks a word's edge."""
        return _match(self._folded, self.count, keywords.steps, keywords.bits)

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, self.count).astype(float)


@compiled
def _fold(codes: Codes, table: Codes) -> Codes:
    folded = np.empty(2 * len(codes), dtype=np.uint32)
    size, was_small = 0, False
    for code in codes:
        lower = table[code] if code < len(table) else table[_SPACE]
        if was_small and lower != code and lower != _SPACE:
            folded[size] = _SPACE
            size += 1
        folded[size] = lower
        size += 1
        was_small = lower == code and code > _NINE
    return folded[:size]


@compiled
def _hash_words(folded: Codes) -> tuple[Indexes, Indexes]:
    buckets, owners = np.empty(len(folded), dtype=np.int64), np.empty(len(folded), dtype=np.int64)
    count = owner = state = 0
    for position in range(1, len(folded)):
        code = folded[position]
        if code == _END:
            owner += 1
        elif code == _SPACE:
            if folded[position - 1] > _SPACE:
                buckets[count], owners[count] = (state >> 8) % BUCKETS, owner
                count += 1
            state = 0
        elif not _ZERO <= code <= _NINE:
            state = (state + code) * 2654435761 % 2**31
    return buckets[:count].copy(), owners[:count].copy()


@compiled
def _match(folded: Codes, count: int, steps: Indexes, bits: Indexes) -> Indexes:
    found = np.zeros(count, dtype=np.int64)
    owner = 0
    for start in range(len(folded)):
        state = 0
        for code in folded[start:]:
            state = steps[state, code] if code < steps.shape[1] else 0
            if not state:
                break
            found[owner] |= bits[state]
        owner += folded[start] == _END
    return found
