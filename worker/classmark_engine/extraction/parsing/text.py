"""Turns spans of a page's source into text: its blocks, the values of attributes, and the names of elements.

Each function returns the code points of many strings at once, each followed by a NUL.
"""

import numpy as np

from classmark_engine.compiled import compiled_with_folder, subroutine
from classmark_engine.extraction.arrays import Bytes, Codes, Flags, Floats, Indexes, Records, Spans
from classmark_engine.extraction.parsing import tags
from classmark_engine.extraction.parsing.nesting import LINE_BREAK, SPACE
from classmark_engine.extraction.parsing.references import IN_ATTRIBUTE, IN_TEXT, LITERAL, decode

_SPACE, _LESS, _GREATER, _CAPITAL_A, _CAPITAL_Z = b" <>AZ"
_UNDISPLAYED = np.frombuffer(b"undisplayed", np.uint8)
# Random multipliers that hash an element's name, by part and byte. Only a part's first 256 bytes count.
_KEY_WEIGHTS = np.random.default_rng(0).integers(2**40, size=(5, 256))
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])  # U+3000 is the last
_IS_INDENT = np.isin(np.arange(256), list(b"\t\n\r "))


@compiled_with_folder
def join_blocks(source: Bytes, pieces: Records, element_tags: Indexes) -> tuple[Codes, Indexes, Floats]:
    """Join the pieces of text into blocks, which end at line breaks.

    Return the blocks' code points, the element that holds each block's longest piece, and the share of each
    block's characters that are inside links.
    """
    room = 1
    for piece in pieces:
        room += piece["end"] - piece["start"] + 1
    codes = np.empty(room, np.uint32)
    holders, linked = np.empty(len(pieces), np.int64), np.empty(len(pieces))
    size = block = block_length = linked_length = longest = 0
    for number in range(len(pieces)):
        piece = pieces[number]
        start = piece["start"]
        while _IS_INDENT[source[start]]:  # it stops at the `<` or the NUL that follows every piece
            start += 1
        if not block_length and start == piece["end"]:  # most pieces are only the indentation of a tag
            continue
        if block_length and (piece["gap"] == SPACE or start > piece["start"]) and codes[size - 1] != _SPACE:
            codes[size] = _SPACE
            size += 1
        context = LITERAL if tags.IS_RAW_TEXT[element_tags[piece["element"]]] else IN_TEXT
        end = decode(source, start, piece["end"], context, codes, size)
        size, length = _collapse_spaces(codes, size, end, block_length == 0)
        block_length += length
        linked_length += length * piece["is_linked"]
        if length > longest:
            longest, holders[block] = length, piece["element"]
        if block_length and (number + 1 == len(pieces) or pieces[number + 1]["gap"] == LINE_BREAK):
            size -= codes[size - 1] == _SPACE
            codes[size], linked[block] = 0, linked_length / block_length
            size, block = size + 1, block + 1
            block_length = linked_length = longest = 0
    return codes[:size], holders[:block], linked[:block]


@subroutine
def _collapse_spaces(codes: Codes, start: int, end: int, opens_block: bool) -> tuple[int, int]:
    """Make each run of white space one space, in place. Return the new end, and the stripped length."""
    size, after_space = start, opens_block or codes[start - 1] == _SPACE
    for at in range(start, end):
        code = codes[at]
        is_space = _IS_SPACE[min(code, len(_IS_SPACE) - 1)]
        codes[size] = _SPACE if is_space else code
        size += not (is_space and after_space)
        after_space = is_space
    if size == start:
        return size, 0
    return size, max(0, size - start - (codes[start] == _SPACE) - after_space)


@compiled_with_folder
def join_spans(source: Bytes, spans: Spans, rows: Indexes, context: int) -> Codes:
    """Return the text of some rows of spans, such as the values of an attribute."""
    room = 0
    for row in rows:
        room += spans[row, 1] - spans[row, 0] + 1
    codes, size = np.empty(room, np.uint32), 0
    for row in rows:
        size = decode(source, spans[row, 0], spans[row, 1], context, codes, size)
        codes[size] = 0
        size += 1
    return codes[:size]


@compiled_with_folder
def join_names(source: Bytes, spans: Spans, is_hidden: Flags) -> tuple[Codes, Indexes]:
    """Return the distinct names of some elements, and each element's number among them.

    An element's spans are its tag's name and four attributes. Its name is like `<div> undisplayed menu`.
    """
    room = 0
    for row in range(len(spans)):
        room += len(_UNDISPLAYED) + 3
        for part in range(spans.shape[1]):
            room += spans[row, part, 1] - spans[row, part, 0] + 1
    codes, numbers = np.empty(room, np.uint32), np.empty(len(spans), np.int64)
    # A hash table without probing, so that no page can make lookups slow. A collision only lists a name
    # twice.
    keys, known = np.full(8 * len(spans) + 1, -1), np.empty(8 * len(spans) + 1, np.int64)
    size = count = 0
    for row in range(len(spans)):
        key = _name_key(source, spans[row], is_hidden[row])
        slot = key % len(keys)
        if keys[slot] != key:
            keys[slot], known[slot] = key, count
            size, count = _append_name(source, spans[row], is_hidden[row], codes, size), count + 1
        numbers[row] = known[slot]
    return codes[:size], numbers


@subroutine
def _name_key(source: Bytes, parts: Spans, is_hidden: bool) -> int:
    key = int(is_hidden)
    for part in range(len(parts)):
        value, weights = source[parts[part, 0] : parts[part, 1]], _KEY_WEIGHTS[part]
        for at in range(min(len(value), len(weights))):
            key += value[at] * weights[at]
    return key


@subroutine
def _append_name(source: Bytes, parts: Spans, is_hidden: bool, codes: Codes, start: int) -> int:
    codes[start] = _LESS
    size = decode(source, parts[0, 0], parts[0, 1], LITERAL, codes, start + 1)
    for at in range(start, size):
        codes[at] |= 0x20 * (_CAPITAL_A <= codes[at] <= _CAPITAL_Z)
    codes[size], codes[size + 1] = _GREATER, _SPACE
    size = decode(_UNDISPLAYED, 0, len(_UNDISPLAYED) * is_hidden, LITERAL, codes, size + 2)
    for part in range(1, len(parts)):
        codes[size] = _SPACE
        size = decode(source, parts[part, 0], parts[part, 1], IN_ATTRIBUTE, codes, size + 1)
    codes[size] = 0
    return size + 1
