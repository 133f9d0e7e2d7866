"""Parses a page, in one streaming pass, into its elements, blocks of text and metadata.

libxml2 builds no tree here, and can be stopped at any element. A parser that follows the whole HTML
standard cannot be stopped, and takes quadratic time or memory on deep or misnested markup.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lxml import etree

from classmark_engine.extraction.errors import NoContent

MAX_ELEMENTS = 100_000
_SAFE_DEPTH = 100
_MAX_NESTING_WORK = 200_000_000  # tags times depth: each tag may search every open element
_MAX_TITLE = 500
_MAX_DESCRIPTION = 1000

INLINE = frozenset({
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "blink", "cite", "code", "data", "del", "dfn", "em",
    "font", "i", "img", "ins", "kbd", "mark", "nobr", "q", "rb", "ruby", "s", "samp", "small", "span",
    "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
})  # fmt: skip
_INVISIBLE = frozenset(
    {"script", "style", "title", "svg", "select", "datalist", "textarea", "iframe", "noframes", "rt", "rp"}
)

Attributes = Mapping[str, str]
_NO_ATTRIBUTES: Attributes = {}  # far quicker to search than the empty mapping that lxml gives


@dataclass
class Outline:
    """A parsed page: flat lists of its elements and of its blocks of text, and its metadata."""

    # For each element, in document order; number 0 is the document itself.
    tags: list[str] = field(default_factory=lambda: ["html"])
    attributes: list[Attributes] = field(default_factory=lambda: [{}])
    parents: list[int] = field(default_factory=lambda: [0])
    # For each block, which is the text between two line breaks of the rendered page.
    texts: list[str] = field(default_factory=list)
    holders: list[int] = field(default_factory=list)  # the element with its longest piece
    linked: list[float] = field(default_factory=list)  # the share of it inside links

    images: list[int] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    title_tag: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    json_ld: list[str] = field(default_factory=list)

    @cached_property
    def title(self) -> str:
        return _collapse_spaces(self.title_tag or self.meta.get("og:title", ""))[:_MAX_TITLE]

    @cached_property
    def description(self) -> str:
        return _collapse_spaces(self.meta.get("description") or self.meta.get("og:description", ""))[
            :_MAX_DESCRIPTION
        ]

    @cached_property
    def schema_types(self) -> list[str]:
        microdata = [each["itemtype"].rpartition("/")[2] for each in self.attributes if "itemtype" in each]
        return re.findall(r'"@type"\s*:[\s\[]*"([^"]{1,80})"', " ".join(self.json_ld)) + microdata


def parse(html: str) -> Outline:
    """Parse a page. Raises `NoContent` if it has too many elements or nests them too deeply."""
    outline = Outline()
    target: Any = _OutlineBuilder(outline, html)  # lxml's stubs ask for methods that a target may leave out
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    etree.fromstring(html.encode(errors="replace").replace(b"\0", b""), parser)
    return outline


def _collapse_spaces(text: str) -> str:
    text = text.strip()
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


class _OutlineBuilder:
    """Fills an `Outline` as lxml's parser target: it calls `start`, `data` and `end`, then `close`."""

    def __init__(self, outline: Outline, html: str) -> None:
        self._outline = outline
        self._html = html
        self._max_depth = _SAFE_DEPTH
        self._depth = 0
        self._element = 0  # the innermost open one
        self._link = 0  # the open link
        self._invisible = 0  # the outermost open element whose text a browser does not show
        self._invisible_pieces: list[str] = []
        self._just_ended = False
        self._pieces: list[str] = []
        self._size = self._linked = self._longest = self._holder = 0

    def start(self, tag: str, attributes: Attributes) -> None:
        outline = self._outline
        outline.parents.append(self._element)
        self._element = element = len(outline.tags)
        outline.tags.append(tag)
        outline.attributes.append(attributes or _NO_ATTRIBUTES)
        self._depth += 1
        if element > MAX_ELEMENTS or self._depth > self._max_depth:
            self._check_limits()
        if self._invisible:
            return
        if tag in INLINE:
            if tag == "a" and "href" in attributes:
                self._link = element
                outline.links.append(attributes["href"])
            elif tag == "img":
                outline.images.append(element)
            if self._just_ended and self._size and tag in ("a", "span"):
                self._pieces.append(" ")  # such neighbours are set apart by a style sheet
        elif tag in _INVISIBLE:
            self._invisible = element
        elif tag == "meta":
            if name := attributes.get("property") or attributes.get("name"):
                outline.meta.setdefault(name.lower(), attributes.get("content", ""))
        elif self._size:
            self._end_block()

    def data(self, text: str) -> None:
        if self._invisible:
            self._invisible_pieces.append(text)
            return
        if stripped := text.strip():
            size = len(stripped)
            self._size += size
            if self._link:
                self._linked += size
            if size > self._longest:
                self._longest, self._holder = size, self._element
        elif not self._size:
            return
        self._pieces.append(text)
        self._just_ended = False

    def end(self, tag: str) -> None:
        element = self._element
        self._element = self._outline.parents[element]
        self._depth -= 1
        self._just_ended = True
        if element == self._invisible:
            self._end_invisible(tag, element)
        elif element == self._link:
            self._link = 0
        elif self._size and not self._invisible and tag not in INLINE:
            self._end_block()

    def close(self) -> None:
        if self._size:
            self._end_block()
        del self._outline, self._html  # lxml keeps its target in a cycle, which is freed late

    def _check_limits(self) -> None:
        self._max_depth = _MAX_NESTING_WORK // (self._html.count("<") + 1)  # few pages need counting
        if self._element > MAX_ELEMENTS or self._depth > self._max_depth:
            raise NoContent("too_complex")

    def _end_invisible(self, tag: str, element: int) -> None:
        outline = self._outline
        if tag == "title":
            outline.title_tag = outline.title_tag or "".join(self._invisible_pieces).strip()
        elif tag == "script" and "ld+json" in outline.attributes[element].get("type", ""):
            outline.json_ld.append("".join(self._invisible_pieces))
        self._invisible = 0
        self._invisible_pieces.clear()

    def _end_block(self) -> None:
        outline = self._outline
        outline.texts.append(_collapse_spaces("".join(self._pieces)))
        outline.holders.append(self._holder)
        outline.linked.append(self._linked / self._size)
        self._size = self._linked = self._longest = 0
        self._pieces.clear()
