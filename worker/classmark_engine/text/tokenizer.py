"""The tokenizer: turns texts into hashed words and n-grams, in one pass over their UTF-8 bytes.

A word is a run of letters, digits and combining marks, whatever its case or Unicode form. In scripts without
spaces each character is a word, as is each emoji, so there the pairs of neighbours carry the meaning.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.text.alphabet import BASE, LETTER, MARK, SPACE, STANDALONE, alphabet

FEATURE_VERSION = 2
"""Raise it whenever a text's terms change: stored weights mean nothing under other terms."""

BATCH_SIZE = 256  # texts, whose terms fit the processor's cache
NGRAM_SIZES = 4  # how many n-gram lengths there are: two to five characters
NO_NGRAM = 0  # the key of an n-gram that would pass the end of its text

Keys = NDArray[np.uint32]
Bounds = NDArray[np.int64]
_Bytes = NDArray[np.uint8]
_Hashes = NDArray[np.uint64]
_Item = TypeVar("_Item")

_BASE = np.uint64(BASE)
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_ZERO, _ONE = np.uint64(0), np.uint64(1)
_ASCII_LETTERS = np.array([ord(c.lower()) * c.isalnum() for c in map(chr, range(128))], np.uint64)

_ASCII_FACTORS = np.where(_ASCII_LETTERS, _BASE, _ZERO)


class Terms(NamedTuple):
    """The terms of a batch in reading order. Text `i` has those from `bounds[i]` to `bounds[i + 1]`."""

    keys: Keys
    bounds: Bounds
    starts: Keys  # each term's place in `source`
    ends: Keys
    source: bytes

    def spelling(self, index: int) -> str:
        """Return a term as its text spells it."""
        return self.source[self.starts[index] : self.ends[index]].decode(errors="replace")


class Encoded(NamedTuple):
    """Texts joined as UTF-8, each followed by a space so that its last word ends like any other."""

    source: bytes
    bounds: Bounds


def batches(texts: Sequence[_Item], size: int = BATCH_SIZE) -> Iterator[tuple[int, Sequence[_Item]]]:
    """Yield the first index and the items of each batch."""
    return ((first, texts[first : first + size]) for first in range(0, len(texts), size))


def words(texts: Sequence[str] | Encoded) -> Terms:
    """Split texts into hashed words."""
    source, bounds = encode(texts)
    keys, starts, ends = np.empty((3, len(source) + 1), np.uint32)
    count = _hash_words(np.frombuffer(source, np.uint8), bounds, *alphabet(), keys, starts, ends)
    return Terms(keys[:count], bounds, starts[:count], ends[:count], source)


def word_terms(texts: Sequence[str]) -> Terms:
    """Split texts into words. In scripts without spaces, these are single characters and their pairs."""
    single = words(texts)
    if single.source.isascii():
        return single
    touching = np.flatnonzero(single.ends[:-1] == single.starts[1:])
    if not len(touching):
        return single
    double, places = word_pairs(single), touching + 1
    return Terms(
        np.insert(single.keys, places, double.keys[touching]),
        single.bounds + touching.searchsorted(single.bounds),
        np.insert(single.starts, places, double.starts[touching]),
        np.insert(single.ends, places, double.ends[touching]),
        single.source,
    )


def first_terms(terms: Terms, count: int) -> Terms:
    """Keep the first `count` terms of each text."""
    bounds = terms.bounds.copy()
    keys, starts, ends = np.empty((3, min(len(terms.keys), count * len(bounds))), np.uint32)
    kept = _copy_leading(terms.keys, terms.starts, terms.ends, bounds, count, keys, starts, ends)
    return Terms(keys[:kept], bounds, starts[:kept], ends[:kept], terms.source)


def word_pairs(words: Terms) -> Terms:
    """Return the word bigrams. A text's last word pairs with the end of the text."""
    keys, ends = np.empty((2, len(words.keys)), np.uint32)
    _hash_pairs(words.keys, words.bounds, words.ends, keys, ends)
    return Terms(keys, words.bounds, words.starts, ends, words.source)


def character_ngrams(texts: Sequence[str] | Encoded) -> Terms:
    """Return the character n-grams of two to five characters. A stretch of white space counts as one."""
    characters, places, bounds, source = _characters(texts)
    keys, starts, ends = np.empty((3, NGRAM_SIZES * len(characters)), np.uint32)
    count = _hash_ngrams(characters, places, bounds, keys, starts, ends)
    return Terms(keys[:count], bounds, starts[:count], ends[:count], source)


def ngram_table(texts: Sequence[str] | Encoded) -> Terms:
    """Return the character n-grams as a table, with a row for each size and a column for each start."""
    characters, places, bounds, source = _characters(texts)
    keys = np.empty((NGRAM_SIZES, bounds[-1]), np.uint32)
    _hash_ngram_table(characters, bounds, keys)
    return Terms(keys, bounds, places[:-NGRAM_SIZES], places[NGRAM_SIZES:], source)


def _characters(texts: Sequence[str] | Encoded) -> tuple[_Hashes, Keys, Bounds, bytes]:
    """Return the normalized characters and their offsets, padded so that the last n-grams can be read."""
    source, bounds = encode(texts)
    room = len(source) + len(bounds) + NGRAM_SIZES
    characters, places = np.empty(room, np.uint64), np.full(room, len(source), np.uint32)
    _fold_characters(np.frombuffer(source, np.uint8), bounds, *alphabet(), characters, places)
    return characters[: bounds[-1] + NGRAM_SIZES], places[: bounds[-1] + NGRAM_SIZES], bounds, source


def encode(texts: Sequence[str] | Encoded) -> Encoded:
    """Join texts as UTF-8 for the tokenizer. The bounds are a new array, which the caller may change."""
    if isinstance(texts, Encoded):
        return Encoded(texts.source, texts.bounds.copy())
    encoded = [text.encode("utf-8", "replace") for text in texts]
    bounds = np.arange(len(texts) + 1)
    bounds[1:] += np.fromiter(map(len, encoded), np.int64, len(texts)).cumsum()
    return Encoded(b" ".join([*encoded, b""]), bounds)


@compiled
def _key(state: np.uint64) -> np.uint32:
    return np.uint32((state * _MIXER) >> _HALF)


@compiled
def _decode(source: _Bytes, at: np.uint64, last_code: int) -> tuple[int, np.uint64]:
    """Return the code point at an offset in valid UTF-8, and the offset after it."""
    lead = np.int64(source[at])
    extra = int(lead >= 0xC0) + int(lead >= 0xE0) + int(lead >= 0xF0)
    code = lead & (0x7F >> extra)
    for _ in range(extra):
        at += _ONE
        code = code << 6 | source[at] & 0x3F
    return min(int(code), last_code), at + _ONE


@compiled
def _hash_words(
    source: _Bytes, bounds: Bounds, kinds: _Bytes, factors: _Hashes, terms: _Hashes,
    keys: Keys, starts: Keys, ends: Keys,
) -> int:  # fmt: skip
    """Fill `keys`, `starts` and `ends`, and return the number of words. `bounds` becomes word offsets.

    The word so far is written at every byte and kept only where it ends, because the processor could not
    predict a branch there. Unsigned indices spare Numba's test for negative ones.
    """
    count = at = start = state = _ZERO
    standalone = False
    for text in range(1, len(bounds)):
        end = np.uint64(bounds[text])
        while at < end:
            keys[count], starts[count], ends[count] = _key(state), start, at
            if source[at] < 128 and not standalone:
                letter = _ASCII_LETTERS[source[at]]
                inside = np.uint64(letter != _ZERO)
                count += np.uint64(state != _ZERO) & (inside ^ _ONE)
                state = state * _ASCII_FACTORS[source[at]] + letter
                at += _ONE
                start = max(start, at & (inside - _ONE))
                continue
            code, after = _decode(source, at, len(kinds) - 1)
            kind = kinds[code]
            if not (kind == MARK or (kind == LETTER and not standalone)):
                count += np.uint64(state != _ZERO)
                state, start, standalone = _ZERO, at, kind == STANDALONE
            if kind in (LETTER, STANDALONE) or state != _ZERO:
                state = state * factors[code] + terms[code]
            else:
                start = after
            at = after
        bounds[text] = count
    return np.int64(count)  # type: ignore[return-value]


@compiled
def _copy_leading(
    all_keys: Keys, all_starts: Keys, all_ends: Keys, bounds: Bounds, count: int,
    keys: Keys, starts: Keys, ends: Keys,
) -> int:  # fmt: skip
    kept = start = 0
    for text in range(1, len(bounds)):
        length = min(count, bounds[text] - start)
        for step in range(length):
            to, at = np.uint64(kept + step), np.uint64(start + step)
            keys[to], starts[to], ends[to] = all_keys[at], all_starts[at], all_ends[at]
        kept += length
        start, bounds[text] = bounds[text], kept
    return kept


@compiled
def _hash_pairs(words: Keys, bounds: Bounds, word_ends: Keys, keys: Keys, ends: Keys) -> None:
    for at in range(len(words) - 1):
        keys[at] = _key(np.uint64(words[at]) * _BASE + np.uint64(words[at + 1]))
        ends[at] = word_ends[at + 1]
    for text in range(1, len(bounds)):
        if bounds[text] > bounds[text - 1]:
            last = bounds[text] - 1
            keys[last], ends[last] = _key(np.uint64(words[last]) * _BASE), word_ends[last]


@compiled
def _fold_characters(
    source: _Bytes, bounds: Bounds, kinds: _Bytes, factors: _Hashes, terms: _Hashes,
    characters: _Hashes, places: Keys,
) -> None:  # fmt: skip
    """Fill `characters` and `places`, and turn `bounds` from bytes into characters.

    A character is a case-folded code point with the marks that follow it, or 1 for white space.
    """
    count = at = _ZERO
    for text in range(1, len(bounds)):
        characters[count], places[count] = _ONE, at
        count, end, in_space = count + _ONE, np.uint64(bounds[text]), True
        while at < end:
            code, after = int(source[at]), at + _ONE
            if code >= 128:
                code, after = _decode(source, at, len(kinds) - 1)
            if kinds[np.uint64(code)] != MARK:
                space = np.uint64(kinds[np.uint64(code)] == SPACE)
                characters[count], places[count] = terms[np.uint64(code)] & (space - _ONE) | space, at
                count += space & np.uint64(in_space) ^ _ONE
                in_space = bool(space)
            elif not in_space:
                characters[count - _ONE] = characters[count - _ONE] * factors[code] + terms[code]
            at = after
        bounds[text] = count


@compiled
def _hash_ngrams(
    characters: _Hashes, places: Keys, bounds: Bounds, keys: Keys, starts: Keys, ends: Keys
) -> int:
    count = start = _ZERO
    for text in range(1, len(bounds)):
        final = np.uint64(bounds[text] - 1)
        for first in range(start, final):
            state = (_ONE + characters[first]) * _MIXER
            for last in range(first + _ONE, min(first + np.uint64(NGRAM_SIZES), final) + _ONE):
                state = (state + characters[last]) * _MIXER
                keys[count], starts[count] = _key(state), places[first]
                ends[count] = places[min(last + _ONE, final)]
                count += _ONE
        start, bounds[text] = final + _ONE, count
    return int(count)


@compiled
def _hash_ngram_table(characters: _Hashes, bounds: Bounds, keys: Keys) -> None:
    for first in range(keys.shape[1]):
        state = (_ONE + characters[first]) * _MIXER
        for row in range(NGRAM_SIZES):
            state = (state + characters[first + row + 1]) * _MIXER
            keys[row, first] = _key(state)
    for end in bounds:
        for row in range(NGRAM_SIZES):
            for first in range(max(end - row - 1, 0), end):
                keys[row, first] = NO_NGRAM
