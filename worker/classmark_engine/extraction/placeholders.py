"""Recognizes pages that show no content until JavaScript runs, or until cookies are accepted."""

import re

import numpy as np

from classmark_engine.extraction.outline import Outline
from classmark_engine.extraction.tree import Tree

_MAX_NOTICE = 300  # characters of a block that are searched
_MAX_WALL = 4000  # bytes of a request for consent that no class or id marks as one
_MAX_CONTROL = 50  # bytes of a button's label
_SENTENCE_ENDS = tuple(".?。？")
_SCRIPT_NOTICE = re.compile(
    r"^(loading|please wait)\W*$"
    r"|\b(enable|requires?|turn on|a[ck]tiv\w+|habilit\w+) (\w+ ){0,2}javascript"
    r"|javascript (\w+ ){0,2}(enabled|disabled|required|a[ck]tiv)",
    re.IGNORECASE,
)
_COOKIES = re.compile(r"cookie|consent|einwilligung|куки|çerez|クッキー|쿠키|คุกกี้")
_ACCEPT = re.compile(
    r"\b(a[ck][cz]?ept|agree|allow (all|cookies)|got it|ok\b|zustimm|einverstanden"
    r"|accett|aceit|akkoord|godkänn|kabul)"
    r"|принять|соглас|同意|接受|동의|ยอมรับ",
    re.IGNORECASE,
)


def is_script_shell(outline: Outline) -> bool:
    """Tell whether a page has scripts, and no text but notices such as "Loading" or "Enable JavaScript"."""
    blocks = ((outline.texts[block], element) for block, element in enumerate(outline.holders))
    return (
        all(
            len(text) <= _MAX_NOTICE
            and (_SCRIPT_NOTICE.search(text) or _is_fallback_notice(outline, element, text))
            for text, element in blocks
        )
        and len(outline.tagged("script")) > 0
    )


def _is_fallback_notice(outline: Outline, element: int, text: str) -> bool:
    around = (element, outline.parents[element], outline.parents[outline.parents[element]])
    return "javascript" in text.lower() and any(outline.tag(each) == "noscript" for each in around)


def is_consent_wall(tree: Tree) -> bool:
    """Tell whether a page asks to accept cookies, and has no other text but menus and headings."""
    # Blogs put a post's tags in its class, so an article named for cookies is no notice.
    request = tree.closest("consent") > tree.closest("article")
    unlinked = tree.linked < 0.5
    if tree.sizes.dot(unlinked & ~request) > _MAX_WALL:
        return False
    mentions = np.cumsum([bool(_COOKIES.search(text[:_MAX_NOTICE].lower())) for text in tree.texts]) > 0
    if not mentions[-1]:
        return False
    is_sentence = tree.inside("paragraph") | [text.endswith(_SENTENCE_ENDS) for text in tree.texts]
    can_be_pressed = ~unlinked | tree.inside("form") | ~is_sentence
    is_control = can_be_pressed & (tree.sizes <= _MAX_CONTROL) & (np.cumsum(mentions) > 1)
    candidates = np.flatnonzero(mentions & request | is_control).tolist()
    offer = next((n for n in candidates if _ACCEPT.search(tree.texts[n][-_MAX_NOTICE:])), None)
    if offer is None:
        return False
    if not request[offer]:  # no class or id marks the request: take it from "cookie" to the accept button
        request[: offer + 1] |= (mentions & ~tree.inside("article", "prose"))[: offer + 1]
    boilerplate = tree.inside("navigation", "footer", "heading", "form", "fallback")
    is_body = tree.inside("article", "main") & tree.inside("paragraph")
    return not (unlinked & ~request & (is_body | ~boilerplate)).any()
