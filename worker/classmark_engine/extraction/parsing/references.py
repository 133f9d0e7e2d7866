"""Decodes UTF-8 and HTML's character references, such as `&amp;` and `&#8212;`, into code points."""

import string
from html.entities import html5

import numpy as np

from classmark_engine.compiled import subroutine
from classmark_engine.extraction.arrays import Bytes, Codes
from classmark_engine.extraction.parsing.lookup import UNKNOWN, extend_key, look_up, name_table

IN_TEXT, IN_ATTRIBUTE, LITERAL = range(3)

_NAME_TABLE = name_table(["", *html5])
_NAMED_CODES = np.array([[*map(ord, text), 0, 0][:2] for text in ["", *html5.values()]], np.uint32)
_LONGEST_NAME = max(map(len, html5))
_AMPERSAND, _HASH, _SEMICOLON, _EQUALS, _SMALL_X, _CAPITAL_X = b"&#;=xX"
_NO_DIGIT = 36
_DIGITS = np.array(
    [int(c, 36) if c in string.ascii_letters + string.digits else _NO_DIGIT for c in map(chr, range(256))]
)
_REPLACEMENT, _BEYOND_UNICODE = 0xFFFD, 0x110000
# The HTML standard reads the references &#128; to &#159; as Windows-1252, not as control characters.
_LOW_CODES = np.array(
    [_REPLACEMENT] + [ord(bytes([n]).decode("cp1252", "ignore") or chr(n)) for n in range(1, 256)]
)


@subroutine
def decode(source: Bytes, at: int, end: int, context: int, codes: Codes, size: int) -> int:
    """Decode `source[at:end]` into `codes`, starting at index `size`, and return the index after the last.

    The span is valid UTF-8, and gives no more code points than it has bytes.

    `context` is `IN_TEXT`, `IN_ATTRIBUTE`, or `LITERAL` to leave character references as they are.
    """
    while at < end:
        code, second = int(source[at]), 0
        at += 1
        if code >= 0x80:
            following = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= 0x3F >> following
            for _ in range(following):
                code = code << 6 | source[at] & 0x3F
                at += 1
        elif code == _AMPERSAND and context != LITERAL:
            if source[at] == _HASH:
                code, at = _read_number(source, at, end)
            else:
                code, second, at = _read_name(source, at, end, context)
        codes[size] = code
        size += 1
        if second:
            codes[size] = second
            size += 1
    return size


@subroutine
def _read_number(source: Bytes, start: int, end: int) -> tuple[int, int]:
    """Decode a numeric reference whose `#` is at `start`. Return its code point and the offset after it.

    If it has no digits, return a plain ampersand and `start`.
    """
    base = 16 if source[start + 1] in (_SMALL_X, _CAPITAL_X) else 10
    first = at = start + 1 + (base == 16)
    code = 0
    while at < end and _DIGITS[source[at]] < base:
        code = min(code * base + _DIGITS[source[at]], _BEYOND_UNICODE)
        at += 1
    if at == first:
        return _AMPERSAND, start
    if code < len(_LOW_CODES):
        code = _LOW_CODES[code]
    elif code == _BEYOND_UNICODE or 0xD800 <= code <= 0xDFFF:
        code = _REPLACEMENT
    return code, at + (source[at] == _SEMICOLON)


@subroutine
def _read_name(source: Bytes, start: int, end: int, context: int) -> tuple[int, int, int]:
    """Decode the longest named reference at `start`, which is just after its ampersand.

    Return its code point, its second code point or 0, and the offset after it. If there is no such reference,
    return a plain ampersand, 0 and `start`.
    """
    key, found, after = 0, UNKNOWN, start
    for at in range(start, min(end, start + _LONGEST_NAME)):
        key = extend_key(key, source[at])
        number = look_up(_NAME_TABLE, key)
        if number != UNKNOWN:
            found, after = number, at + 1
        if _DIGITS[source[at]] == _NO_DIGIT:
            break
    # In `href="?a&copy=1"`, a name without its semicolon is a parameter.
    runs_on = source[after - 1] != _SEMICOLON and (
        source[after] == _EQUALS or _DIGITS[source[after]] != _NO_DIGIT
    )
    if found == UNKNOWN or (context == IN_ATTRIBUTE and runs_on):
        return _AMPERSAND, 0, start
    return _NAMED_CODES[found, 0], _NAMED_CODES[found, 1], after
