"""Parses a page into its elements, its blocks of text and its metadata."""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark_engine.extraction.arrays import Bytes, Codes, Flags, Floats, Indexes, Spans
from classmark_engine.extraction.errors import NoContent
from classmark_engine.extraction.parsing import tags
from classmark_engine.extraction.parsing.nesting import ROOTS, nest
from classmark_engine.extraction.parsing.references import IN_ATTRIBUTE, IN_TEXT
from classmark_engine.extraction.parsing.text import join_blocks, join_names, join_spans
from classmark_engine.extraction.parsing.tokenizer import PARTS, tokenize
from classmark_engine.extraction.phrases import code_points, string_of
from classmark_engine.extraction.texts import Texts

MAX_ELEMENTS = 100_000
_MAX_BYTES = 2**31  # places in the source are 32-bit numbers
_SAFE_DEPTH = 100
_MAX_NESTING_WORK = 200_000_000  # tags times depth: each tag may search every open element
_MAX_TITLE = 500
_MAX_DESCRIPTION = 1000

_PART = {name: number for number, name in enumerate(PARTS)}
_NAME_PARTS = [_PART[name] for name in ("tag name", "id", "role", "itemprop", "class")]
_UNDISPLAYED = re.compile(r"display\s*:\s*none"), re.compile(r"visibility\s*:\s*hidden")  # quicker apart
_SCHEMA_TYPE = re.compile(r'"@type"\s*:[\s\[]*"([^"]{1,80})"')


@dataclass
class Outline:
    """A parsed page. Elements are numbered in document order, and number 0 is the document itself."""

    source: Bytes
    # For each element.
    tags: Indexes  # positions in `tags.NAMES`
    parents: Indexes
    spans: Spans  # of each of its `PARTS` in the source
    in_view: Flags  # false inside an element whose text a browser does not show, such as an SVG picture
    # For each block, which is the text between two line breaks of the rendered page.
    texts: Texts
    holders: Indexes  # the element that directly holds the block's longest run of text
    linked: Floats  # the share of the block's characters that are inside links

    def tag(self, element: int) -> str:
        return tags.NAMES[int(self.tags[element])]

    def tagged(self, tag: str) -> Indexes:
        """Return the elements with this tag, except those inside an invisible element such as an SVG."""
        has_tag: Flags = self.tags == tags.NUMBERS[tag]
        return (has_tag & self.in_view).nonzero()[0]

    def places(self, part: str) -> Spans:
        """Return each element's span of one of `PARTS`. It starts at 0 if the element lacks that part."""
        return self.spans[:, _PART[part]]

    def having(self, attribute: str) -> Indexes:
        """Return the elements that have this attribute."""
        return self.places(attribute)[:, 0].nonzero()[0]

    def values(self, attribute: str, elements: Indexes) -> list[str]:
        """Return each element's value of an attribute, or "" if it has none."""
        return self.joined_values(attribute, elements).split("\0")[:-1]

    def joined_values(self, attribute: str, elements: Indexes, context: int = IN_ATTRIBUTE) -> str:
        """Return the elements' values of an attribute as one string, with a NUL after each value."""
        return string_of(join_spans(self.source, self.places(attribute), elements, context))

    def markup(self, element: int, part: str, limit: int = _MAX_BYTES) -> str:
        """Return at most `limit` bytes of a part of an element, as the page spells it."""
        start, end = self.spans[element, _PART[part]].tolist()
        return self.source[start:end][:limit].tobytes().decode(errors="ignore")

    def names(self, elements: Indexes) -> tuple[Codes, Indexes]:
        """Return the distinct names of the elements, and the index of each element's name among them.

        A name joins an element's tag, id, role, itemprop and classes. The names are given as code points,
        with a NUL after each.
        """
        spans = self.spans.take(elements, axis=0).take(_NAME_PARTS, axis=1)
        return join_names(self.source, spans, self.is_hidden[elements])

    @cached_property
    def is_hidden(self) -> Flags:
        """Whether each element's own attributes hide it."""
        hidden, styled = self.places("hidden")[:, 0] > 0, self.having("style")
        styles = self.joined_values("style", styled).lower()
        if found := [match.start() for pattern in _UNDISPLAYED for match in pattern.finditer(styles)]:
            ends = (code_points(styles) == 0).nonzero()[0]
            hidden[styled[ends.searchsorted(found)]] = True
        return hidden

    @cached_property
    def meta(self) -> dict[str, str]:
        """The content of the meta tags, by lower-cased property or name. Of several, the first one counts."""
        elements, found = self.tagged("meta"), dict[str, str]()
        columns = (self.values(attribute, elements) for attribute in ("property", "name", "content"))
        for property_, name, content in zip(*columns, strict=True):
            if property_ or name:
                found.setdefault((property_ or name).lower(), content)
        return found

    @cached_property
    def json_ld(self) -> list[str]:
        scripts = self.tagged("script")
        types = zip(scripts.tolist(), self.values("type", scripts), strict=True)
        return [self.markup(script, "raw text") for script, type_ in types if "ld+json" in type_]

    @cached_property
    def title(self) -> str:
        titles = self.joined_values("raw text", self.tagged("title"), IN_TEXT).split("\0")
        title = next(filter(str.strip, titles), self.meta.get("og:title", ""))
        return " ".join(title.split())[:_MAX_TITLE]

    @cached_property
    def description(self) -> str:
        description = self.meta.get("description") or self.meta.get("og:description", "")
        return " ".join(description.split())[:_MAX_DESCRIPTION]

    @cached_property
    def schema_types(self) -> list[str]:
        microdata = [each.rpartition("/")[2] for each in self.values("itemtype", self.having("itemtype"))]
        return _SCHEMA_TYPE.findall(" ".join(self.json_ld)) + microdata


def parse(html: str | bytes) -> Outline:
    """Parse a page. Raises `NoContent` if it has too many elements or nests them too deeply."""
    encoded = html.encode(errors="replace") if isinstance(html, str) else html
    encoded = encoded.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    source = np.frombuffer(b"".join([ROOTS, encoded, b"\0"]), np.uint8)
    if len(source) >= _MAX_BYTES:
        raise NoContent("too_complex")
    tokens, spans = tokenize(source, MAX_ELEMENTS)
    max_depth = max(_SAFE_DEPTH, _MAX_NESTING_WORK // len(tokens))
    is_shallow, element_tags, parents, in_view, pieces = nest(
        tokens, spans[:, _PART["href"], 0] > 0, max_depth
    )
    if len(spans) > MAX_ELEMENTS or not is_shallow:
        raise NoContent("too_complex")
    codes, holders, linked = join_blocks(source, pieces, element_tags)
    texts = Texts(codes, len(holders))
    return Outline(source, element_tags, parents, spans, in_view, texts, holders, linked)
