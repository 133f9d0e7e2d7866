"""One streaming parse of a page into its elements, blocks of text and metadata.

libxml2 builds no tree here, and can be stopped at any element. A parser that follows the whole HTML
standard cannot be stopped, and takes quadratic time or memory on deep or misnested markup.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from classmark_engine.extraction.errors import NoContent

MAX_ELEMENTS = 150_000
_MAX_NESTING_WORK = 300_000_000  # end tags times depth: each end tag may search every open element
_MAX_NAMES = 200  # characters of one element's class, id and role
_MAX_TITLE = 500
_MAX_DESCRIPTION = 1000

INLINE = frozenset(
    re.split(
        " ",
        "a abbr acronym b bdi bdo big blink cite code data del dfn em font i img ins kbd mark nobr q rb ruby "
        "s samp small span strike strong sub sup time tt u var wbr",
    )
)
_UNSEEN = frozenset(
    {"script", "style", "title", "svg", "select", "datalist", "textarea", "iframe", "noframes", "rt", "rp"}
)
_SCHEMA_TYPE = re.compile(r'"@type"\s*:[\s\[]*"([^"]{1,80})"')


class Block(NamedTuple):
    """The text between two line breaks of the rendered page."""

    text: str
    element: int  # the one that holds its longest piece
    linked: float  # the share of it inside links


@dataclass
class Outline:
    """Elements are numbered in document order; 0 is the document itself."""

    tags: list[str] = field(default_factory=lambda: ["html"])
    names: list[str] = field(default_factory=lambda: [""])  # what the author calls each element
    parents: list[int] = field(default_factory=lambda: [0])
    blocks: list[Block] = field(default_factory=list)
    title_tag: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    schema_types: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return _squeeze(self.title_tag or self.meta.get("og:title", ""))[:_MAX_TITLE]

    @property
    def description(self) -> str:
        return _squeeze(self.meta.get("description") or self.meta.get("og:description", ""))[
            :_MAX_DESCRIPTION
        ]


def parse(html: str) -> Outline:
    reader = _Reader(max_depth=_MAX_NESTING_WORK // (html.count("</") + 1))
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(html.encode(errors="replace"), parser)
    return reader.outline


def _squeeze(text: str) -> str:
    return " ".join(text.split())


def _names(attributes: Mapping[str, str]) -> str:
    get = attributes.get
    names = f"{get('id', '')} {get('role', '')} {get('itemprop', '')} {get('class', '')}"[:_MAX_NAMES]
    if "hidden" in attributes or "display:none" in get("style", "").replace(" ", ""):
        return names + " undisplayed"
    return names


class _Reader:
    """A parser target: lxml calls `start`, `data` and `end` in document order, then `close`."""

    def __init__(self, max_depth: int) -> None:
        self.outline = Outline()
        self._max_depth = max_depth
        self._open = [0]
        self._unseen = 0  # the outermost open element whose text a browser does not show
        self._unseen_pieces: list[str] = []
        self._link = 0  # the open link
        self._just_ended = False
        self._pieces: list[str] = []
        self._size = self._linked = self._longest = self._holder = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        outline = self.outline
        element = len(outline.tags)
        if element > MAX_ELEMENTS or len(self._open) > self._max_depth:
            raise NoContent("too_complex")
        outline.tags.append(tag)
        outline.parents.append(self._open[-1])
        outline.names.append(_names(attributes) if attributes and not self._unseen else "")
        self._open.append(element)
        if self._unseen:
            return
        if tag in _UNSEEN:
            self._unseen = element
        elif tag not in INLINE:
            self._end_block()
        elif self._just_ended and tag in ("a", "span"):
            self._pieces.append(" ")  # such neighbours are set apart by a style sheet
        if attributes:
            self._note(tag, attributes, element)

    def data(self, text: str) -> None:
        if self._unseen:
            self._unseen_pieces.append(text)
            return
        self._just_ended = False
        self._pieces.append(text)
        if size := len(text.strip()):
            self._size += size
            if self._link:
                self._linked += size
            if size > self._longest:
                self._longest, self._holder = size, self._open[-1]

    def end(self, tag: str) -> None:
        element = self._open.pop()
        self._just_ended = True
        if element == self._unseen:
            self._end_unseen(tag)
        elif element == self._link:
            self._link = 0
        elif not self._unseen and tag not in INLINE:
            self._end_block()

    def close(self) -> None:
        self._end_block()

    def _note(self, tag: str, attributes: Mapping[str, str], element: int) -> None:
        if tag == "a" and "href" in attributes:
            self._link = element
            self.outline.links.append(attributes["href"])
        elif tag == "meta" and (name := attributes.get("property") or attributes.get("name")):
            self.outline.meta.setdefault(name.lower(), attributes.get("content", ""))
        if "itemtype" in attributes:
            self.outline.schema_types.append(attributes["itemtype"])

    def _end_unseen(self, tag: str) -> None:
        if tag == "title":
            self.outline.title_tag = self.outline.title_tag or "".join(self._unseen_pieces).strip()
        elif tag == "script":
            self.outline.schema_types += _SCHEMA_TYPE.findall("".join(self._unseen_pieces))
        self._unseen = 0
        self._unseen_pieces.clear()

    def _end_block(self) -> None:
        if self._size:
            text = _squeeze("".join(self._pieces))
            self.outline.blocks.append(Block(text, self._holder, self._linked / self._size))
            self._size = self._linked = self._longest = 0
        self._pieces.clear()
