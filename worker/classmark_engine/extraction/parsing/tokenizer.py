"""Finds a page's tags, their attributes and the text between them, as the HTML standard's tokenizer does.

The source ends in a NUL and has no other. Every loop stops there, which keeps all reads within bounds.
"""

from typing import Any

import numpy as np
from numba import types

from classmark_engine.compiled import compiled_with_folder, subroutine
from classmark_engine.extraction.arrays import Bytes, Flags, Records, Spans
from classmark_engine.extraction.parsing import tags
from classmark_engine.extraction.parsing.lookup import extend_key, look_up, name_table

# A token is a piece of markup with the text before it. Its key tells unknown tags apart.
_TOKEN = np.dtype([(field, np.int32) for field in ("text_start", "text_end", "kind", "tag", "key")])
START, SELF_CLOSING, END, OTHER = range(4)

# The parts of an element whose spans are recorded: its tag name, start tag and raw text, and some attributes.
PARTS = (
    "", "tag name", "start tag", "raw text", "class", "content", "datetime", "hidden", "href", "id",
    "itemprop", "itemtype", "name", "property", "role", "style", "type",
)  # fmt: skip
_TAG_NAME, _START_TAG, _RAW_TEXT = 1, 2, 3

_TAG_TABLE, _PART_TABLE = name_table(tags.NAMES), name_table(PARTS)
_SCRIPT, _PLAINTEXT = tags.NUMBERS["script"], tags.NUMBERS["plaintext"]
_LESS, _GREATER, _SLASH, _EQUALS, _BANG, _QUESTION, _DASH, _QUOTE, _APOSTROPHE = b"<>/=!?-\"'"
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_IS_LETTER, _IS_SPACE, _ENDS_VALUE, _ENDS_TAG_NAME, _ENDS_ATTRIBUTE_NAME = (
    np.isin(np.arange(256), list(members))
    for members in (
        [byte for byte in range(128) if chr(byte).isalpha()],
        b"\t\n\f\r ",
        b"\t\n\f\r >\0",
        b"\t\n\f\r >\0/",
        b"\t\n\f\r >\0/=",
    )
)
_memchr: Any = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@compiled_with_folder
def tokenize(source: Bytes, max_elements: int) -> tuple[Records, Spans]:
    """Return the tokens, and the span of each part of each element. A missing part starts at 0.

    Each start tag is an element. It stops after the first one beyond `max_elements`.
    """
    room = _count_less_signs(source) + 1
    tokens = np.empty(room, _TOKEN)
    spans = np.empty((min(room, max_elements + 1), len(PARTS), 2), np.int32)
    count = elements = at = text_start = 0
    while elements <= max_elements:
        at = _find_markup(source, at)
        token = tokens[count]
        token["text_start"], token["text_end"], token["kind"] = text_start, at, OTHER
        count += 1
        if not source[at]:
            break
        is_end = source[at + 1] == _SLASH
        if _IS_LETTER[source[at + 1 + is_end]]:
            text_start, at = _read_tag(source, at, token, spans[elements])
            elements += token["kind"] == START or token["kind"] == SELF_CLOSING
        else:
            text_start = at = _skip_comment(source, at)
    return tokens[:count], spans[:elements]


@subroutine
def _count_less_signs(source: Bytes) -> int:
    count = np.int32(0)
    for at in range(len(source)):
        count = np.int32(count + (source[at] == _LESS))  # int32 fills twice as many SIMD lanes as int64
    return int(count)


@subroutine
def _find(source: Bytes, byte: int, at: int) -> int:
    """Return the offset of the first `byte` from `at` on, or the offset of the final NUL if there is none."""
    address: int = _memchr(source.ctypes.data + at, byte, len(source) - at)
    return address - int(np.intp(source.ctypes.data)) if address else len(source) - 1


@subroutine
def _find_markup(source: Bytes, at: int) -> int:
    while True:
        at = _find(source, _LESS, at)
        if not source[at]:
            return at
        after = source[at + 1]
        if _IS_LETTER[after] or after in (_SLASH, _BANG, _QUESTION):
            return at
        at += 1


@subroutine
def _skip_comment(source: Bytes, start: int) -> int:
    """Return the end of a comment, or of other markup that is no tag, such as a doctype."""
    at = _find(source, _GREATER, start)
    if _opens_comment(source, start):
        while source[at] and not (
            _has_two_dashes(source, at - 2)
            or (source[at - 1] == _BANG and at - 3 >= start + 4 and _has_two_dashes(source, at - 3))
        ):
            at = _find(source, _GREATER, at + 1)
    return min(at + 1, len(source) - 1)


@subroutine
def _opens_comment(source: Bytes, at: int) -> bool:
    return bool(source[at] == _LESS and source[at + 1] == _BANG and _has_two_dashes(source, at + 2))


@subroutine
def _has_two_dashes(source: Bytes, at: int) -> bool:
    return bool(source[at] == _DASH and source[at + 1] == _DASH)


@subroutine
def _read_tag(source: Bytes, start: int, token: np.void, parts: Spans) -> tuple[int, int]:
    """Fill in a tag's token and parts. Return the offset after it, and where to look for the next tag.

    The two differ after the start tag of a raw text element, such as a script, whose content is skipped.
    """
    is_end = source[start + 1] == _SLASH
    key, name_end = _read_name(source, start + 1 + is_end, _ENDS_TAG_NAME)
    for part in range(len(PARTS)):
        _set_span(parts, part, 0, 0)
    at, closes_itself = _read_attributes(source, name_end, parts)
    if not source[at]:  # a tag that is cut off does not count
        return at, at
    tag, end = look_up(_TAG_TABLE, key), at + 1
    token["kind"] = END if is_end else SELF_CLOSING if closes_itself else START
    token["tag"], token["key"] = tag, key >> 31 ^ key & 0x7FFFFFFF
    _set_span(parts, _TAG_NAME, start + 1, name_end)
    _set_span(parts, _START_TAG, start, end)
    # Unlike in the standard, `<script/>` is empty, or it would swallow a page that was served as XHTML.
    if token["kind"] != START or not tags.IS_RAW_TEXT[tag]:
        return end, end
    at = len(source) - 1 if tag == _PLAINTEXT else _skip_raw_text(source, end, start + 1, name_end, tag)
    _set_span(parts, _RAW_TEXT, end, at)
    return end, at


@subroutine
def _set_span(parts: Spans, part: int, start: int, end: int) -> None:
    parts[part, 0], parts[part, 1] = start, end


@subroutine
def _read_name(source: Bytes, at: int, ends: Flags) -> tuple[int, int]:
    """Return the hash of the lower-cased name at `at`, and the offset after it.

    The name runs up to a byte that is flagged in `ends`, but always includes its first byte.
    """
    key = 0
    while True:
        key = extend_key(key, _LOWER[source[at]])
        at += 1
        if ends[source[at]]:
            return key, at


@subroutine
def _read_attributes(source: Bytes, at: int, parts: Spans) -> tuple[int, bool]:
    """Record the attributes' spans in `parts`. Return the offset of the tag's `>`, and whether it is `/>`."""
    while True:
        closes_itself = False
        while _IS_SPACE[source[at]] or source[at] == _SLASH:
            closes_itself = source[at] == _SLASH
            at += 1
        if source[at] == _GREATER or not source[at]:
            return at, closes_itself
        key, at = _read_name(source, at, _ENDS_ATTRIBUTE_NAME)
        start = end = at = _skip_spaces(source, at)
        if source[at] == _EQUALS:
            start, end, at = _read_value(source, _skip_spaces(source, at + 1))
        part = look_up(_PART_TABLE, key)
        if not parts[part, 0]:  # of repeated attributes, the first counts
            _set_span(parts, part, start, end)


@subroutine
def _read_value(source: Bytes, start: int) -> tuple[int, int, int]:
    """Return the span of an attribute's value, and the place after it and its quotes."""
    if source[start] in (_QUOTE, _APOSTROPHE):
        end = _find(source, source[start], start + 1)
        return start + 1, end, min(end + 1, len(source) - 1)
    end = start
    while not _ENDS_VALUE[source[end]]:
        end += 1
    return start, end, end


@subroutine
def _skip_spaces(source: Bytes, at: int) -> int:
    while _IS_SPACE[source[at]]:
        at += 1
    return at


@subroutine
def _skip_raw_text(source: Bytes, at: int, name_start: int, name_end: int, tag: int) -> int:
    """Return the offset of the end tag of a raw text element, such as a script, or that of the final NUL.

    Between `<!--` and `-->`, a script may contain a whole `<script>` element, whose end tag does not count.
    """
    in_comment = in_inner_script = False
    while True:
        at = at if in_comment else _find(source, _LESS, at)
        if not source[at]:
            return at
        if source[at] == _LESS:
            is_end = source[at + 1] == _SLASH
            if _repeats_name(source, at + 1 + is_end, name_start, name_end):
                if is_end and not in_inner_script:
                    return at
                in_inner_script = in_comment and not is_end
            elif tag == _SCRIPT and _opens_comment(source, at):
                in_comment = True
        elif source[at] == _GREATER and _has_two_dashes(source, at - 2):
            in_comment = in_inner_script = False
        at += 1


@subroutine
def _repeats_name(source: Bytes, at: int, name_start: int, name_end: int) -> bool:
    for offset in range(name_end - name_start):
        if _LOWER[source[at + offset]] != _LOWER[source[name_start + offset]]:
            return False
    after = source[at + name_end - name_start]
    return bool(after and _ENDS_TAG_NAME[after])
