"""Describes a page's markup as words, which tell its kind (shop, forum, article) whatever its subject."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice

import numpy as np

from classmark_engine.extraction.outline import Outline
from classmark_engine.extraction.parsing import tags

_PER_KIND = 40
_COUNTED_TAGS = (
    "a", "address", "article", "aside", "blockquote", "br", "button", "code", "dd", "details", "figure",
    "form", "h1", "h2", "h3", "h4", "hr", "img", "input", "li", "ol", "p", "pre", "section", "select",
    "table", "td", "time", "ul", "video",
)  # fmt: skip
_LINK_KINDS = {scheme: f"\0{scheme}:" for scheme in ("mailto", "tel", "ftp")} | {
    suffix: f".{suffix}\0" for suffix in ("pdf", "ps", "gz", "zip", "doc", "txt")
}
_MAY_OPEN_SCHEME = np.isin(np.arange(256), list(b"mtf&"))
_PUNCTUATION = re.compile("[^a-z0-9]")


def markup_signals(outline: Outline, main_size: int) -> str:
    """Return words such as `schema_product`, `og_article`, and `table_4` for four tables or more."""
    elements = np.bincount(outline.tags, minlength=len(tags.NAMES)).tolist()
    links = _unusual_links(outline)
    kinds: dict[str, Iterable[str]] = {
        "schema": outline.schema_types,
        "og": outline.meta.get("og:type", "").split(),
        "generator": outline.meta.get("generator", "").split()[:1],
        "meta": outline.meta,
        "link": (kind for kind, mark in _LINK_KINDS.items() if mark in links),
    }
    words = [
        f"{kind}_{_PUNCTUATION.sub('', value[:40].lower())}"
        for kind, values in kinds.items()
        for value in islice(dict.fromkeys(values), _PER_KIND)
    ]
    counts = {"text": main_size // 256} | {tag: elements[tags.NUMBERS[tag]] for tag in _COUNTED_TAGS}
    words += [_count_signals(kind, count.bit_length()) for kind, count in counts.items() if count]
    return " ".join(words)


@cache
def _count_signals(kind: str, bits: int) -> str:
    """Return a word for each power of four up to a count that is `bits` bits long, as in `li_1 li_4 li_16`.

    Similar counts thus share most of their words.
    """
    return " ".join(f"{kind}_{2**bit}" for bit in range(0, bits, 2))


def _unusual_links(outline: Outline) -> str:
    """Return the link targets that may be one of `_LINK_KINDS`, each with a NUL before and after it.

    This is a quick filter on their first and last bytes, so that most links need no decoding.
    """
    anchors, source = outline.tagged("a"), outline.source
    starts, ends = outline.places("href")[anchors].T
    has_suffix = (source[ends - 3] == ord(".")) | (source[ends - 4] == ord("."))
    return "\0" + outline.joined_values("href", anchors[_MAY_OPEN_SCHEME[source[starts]] | has_suffix])
