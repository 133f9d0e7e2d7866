"""Describes a page's markup as words, which tell its kind (shop, forum, article) whatever its subject."""

import re
from collections.abc import Iterable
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
_PUNCTUATION = re.compile("[^a-z0-9]")


def markup_signals(outline: Outline, main_size: int) -> str:
    """Return words such as `schema_product`, `og_article`, and `table_4` for four tables or more."""
    elements = np.bincount(outline.tags, minlength=len(tags.NAMES)).tolist()
    links = "\0" + outline.joined_values("href", outline.tagged("a"))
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
    # Every power of four up to a count, so that similar counts share most of their signals.
    words += [f"{kind}_{2**bit}" for kind, count in counts.items() for bit in range(0, count.bit_length(), 2)]
    return " ".join(words)
