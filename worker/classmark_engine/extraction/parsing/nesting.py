"""Decides which element holds each element and piece of text, with the HTML standard's implied end tags.

Nothing is moved or copied: stray text stays in its table, and formatting ends with its block.
"""

import numpy as np

from classmark_engine.compiled import compiled_with_folder, subroutine
from classmark_engine.extraction.arrays import Flags, Indexes, Records
from classmark_engine.extraction.parsing import tags
from classmark_engine.extraction.parsing.tokenizer import END, OTHER, SELF_CLOSING

ROOTS = b"<html><html><body>"  # the document and the two elements that every page is parsed in
_ROOT_DEPTH = 2

# What sets a piece of text apart from the one before.
NO_GAP, SPACE, LINE_BREAK = range(3)
_PIECE = np.dtype([(field, np.int32) for field in ("start", "end", "element", "gap", "is_linked")])
_OPEN_ELEMENT = np.dtype(
    [(field, np.int32) for field in ("element", "tag", "key")]
    + [(field, np.bool_) for field in ("is_visible", "is_linked", "is_foreign", "in_table", "in_p")],
    align=True,
)
_A, _BR, _FORM, _P, _SPAN, _TABLE = (tags.NUMBERS[name] for name in ("a", "br", "form", "p", "span", "table"))


@compiled_with_folder
def nest(tokens: Records, has_href: Flags, max_depth: int) -> tuple[bool, Indexes, Indexes, Flags, Records]:
    """Build the element tree from the tokens, and collect the visible pieces of text.

    Return five values: whether the page stays within `max_depth`; each element's tag, its parent, and whether
    that parent is visible; and the pieces. A piece is the text between two tags.
    """
    element_tags, parents = np.empty(len(has_href), np.int64), np.empty(len(has_href), np.int64)
    in_view, pieces = np.empty(len(has_href), np.bool_), np.empty(len(tokens), _PIECE)
    stack = np.zeros(min(len(has_href), max_depth + 1) + 1, _OPEN_ELEMENT)
    stack[0]["is_visible"] = True
    top = element = count = 0
    gap, after_end_tag = NO_GAP, False
    for token in tokens:
        tag, inner = token["tag"], stack[top]
        if token["text_end"] > token["text_start"] and inner["is_visible"]:
            piece = pieces[count]
            piece["start"], piece["end"], piece["gap"] = token["text_start"], token["text_end"], gap
            piece["element"], piece["is_linked"] = inner["element"], inner["is_linked"]
            count, gap, after_end_tag = count + 1, NO_GAP, False
        if token["kind"] == OTHER:
            continue
        if token["kind"] == END:
            new_top, breaks = _end(stack, top, token)
            top, after_end_tag = new_top, after_end_tag or new_top < top
        else:
            top, breaks = _end_implied(stack, top, tag)
            parent, opened = stack[top], stack[top + 1]
            element_tags[element], parents[element] = tag, parent["element"]
            in_view[element] = parent["is_visible"]
            _describe(opened, parent, token, element, has_href[element])
            breaks |= _breaks_line(opened)
            if after_end_tag and tag in (_A, _SPAN) and parent["is_visible"]:
                gap = max(gap, SPACE)  # style sheets usually put space between adjacent links or spans
            if 0 < element <= _ROOT_DEPTH or not _is_empty(opened, token):
                top += 1
            else:
                after_end_tag = True
            element += 1
            if top > max_depth:
                break
        gap = LINE_BREAK if breaks else gap
    return top <= max_depth, element_tags, parents, in_view, pieces[:count]


@subroutine
def _describe(opened: np.void, parent: np.void, token: np.void, element: int, has_href: bool) -> None:
    """Fill in a new element's entry on the stack, with what it inherits."""
    tag = token["tag"]
    opened["element"], opened["tag"], opened["key"] = element, tag, token["key"]
    opened["is_visible"] = parent["is_visible"] and not tags.IS_INVISIBLE[tag]
    opened["is_linked"] = parent["is_linked"] or (tag == _A and has_href)
    opened["is_foreign"] = tags.IS_FOREIGN[tag] or _holds_foreign(parent)
    opened["in_p"] = parent["in_p"] or tag == _P
    opened["in_table"] = parent["in_table"] or tag == _TABLE


@subroutine
def _holds_foreign(entry: np.void) -> bool:
    """Tell whether an element's children are SVG or MathML."""
    return bool(entry["is_foreign"] and not tags.HOLDS_HTML[entry["tag"]])


@subroutine
def _is_empty(opened: np.void, token: np.void) -> bool:
    tag = opened["tag"]
    if token["kind"] == SELF_CLOSING and (
        opened["is_foreign"] or tags.IS_RAW_TEXT[tag] or tags.IS_INVISIBLE[tag]
    ):
        return True
    return bool(tags.IS_VOID[tag] or (tags.IS_TABLE_PART[tag] and not opened["in_table"]))


@subroutine
def _breaks_line(entry: np.void) -> bool:
    return bool(entry["is_visible"] and not tags.IS_INLINE[entry["tag"]])


@subroutine
def _end_implied(stack: Records, top: int, tag: int) -> tuple[int, bool]:
    """Close the open elements that this start tag implicitly ends, as `<li>` ends the previous `<li>`.

    Return the new top of the stack, and whether closing them breaks the line.
    """
    kept = top
    while _holds_foreign(stack[kept]):
        if not tags.ENDS_FOREIGN[tag]:
            return top, False
        kept -= 1
    if tag == _A:
        link = _find_open(stack, top, tag, 0)
        return _end_alone(stack, top, link) if link else (top, False)
    if tags.ENDS_PARAGRAPH[tag] and stack[kept]["in_p"]:
        paragraph = _find_open(stack, kept, _P, 0)
        kept = paragraph - 1 if paragraph else kept
    for depth in range(kept, _ROOT_DEPTH, -1):
        if tags.IMPLIES_END[tag, stack[depth]["tag"]]:
            kept = depth - 1
        if tags.START_SCOPES[tag, stack[depth]["tag"]]:
            break
    return _pop(stack, top, kept)


@subroutine
def _end(stack: Records, top: int, token: np.void) -> tuple[int, bool]:
    """Apply an end tag. Return the new top of the stack, and whether the tag breaks the line."""
    tag = token["tag"]
    depth = _find_open(stack, top, tag, token["key"])
    if not depth:
        return top, bool(tag in (_BR, _P) and stack[top]["is_visible"])  # a stray </br> or </p> breaks too
    if not tags.ENDS_ALONE[tag]:
        return _pop(stack, top, depth - 1)
    if tag == _FORM and stack[top]["tag"] == _P:
        top -= 1
    return _end_alone(stack, top, depth)


@subroutine
def _find_open(stack: Records, top: int, tag: int, key: int) -> int:
    """Return the stack depth of the open element that this end tag closes, or 0 if none is in scope.

    Unknown tags all have the number 0, so they are told apart by `key`, the hash of their name.
    """
    for depth in range(top, _ROOT_DEPTH, -1):
        other = stack[depth]["tag"]
        if other == tag and (tag or stack[depth]["key"] == key):
            return depth
        if tags.IS_HEADING[tag] and tags.IS_HEADING[other]:
            return depth
        if tags.END_SCOPES[tag, other] and not (stack[depth]["is_foreign"] and stack[top]["is_foreign"]):
            break
    return 0


@subroutine
def _pop(stack: Records, top: int, kept: int) -> tuple[int, bool]:
    breaks = False
    for depth in range(kept + 1, top + 1):
        breaks |= _breaks_line(stack[depth])
    return kept, breaks


@subroutine
def _end_alone(stack: Records, top: int, depth: int) -> tuple[int, bool]:
    """End an element but not the blocks that are open in it, as in `<b><p>bold</b> plain</p>`."""
    ended, kept = stack[depth]["tag"], top
    breaks = _breaks_line(stack[depth])
    while kept > depth and not tags.IS_SPECIAL[stack[kept]["tag"]]:
        kept -= 1
    breaks |= _pop(stack, top, kept)[1]
    for inner in range(depth, kept):
        stack[inner] = stack[inner + 1]
        stack[inner]["is_linked"] &= ended != _A
    return kept - 1, breaks
