"""Parses the XML of sitemaps and OPML files, which are lists of links."""

import io
import re
from collections.abc import Iterator
from typing import Any

from classmark.readers.source import MAX_WHOLE_FILE, Source, damaged

# Many programs leave the & of a URL unescaped.
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:#\w+|amp|lt|gt|quot|apos);)", re.S)


def elements(source: Source, *names: str) -> Iterator[Any]:
    """Yield the elements with these names in any namespace. Each is emptied when the next is asked for."""
    from lxml import etree

    text = source.whole(MAX_WHOLE_FILE).decode(source.encoding, "replace").lstrip("\ufeff \t\r\n")
    text = re.sub(r"\A<\?xml\s[^>]*>", "", text)  # it names an encoding that the text no longer has
    data = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text).encode()
    try:
        for _, element in etree.iterparse(io.BytesIO(data), resolve_entities=False):
            parent = element.getparent()
            if (is_wanted := str(element.tag).rpartition("}")[2] in names) and parent is not None:
                yield element
            if parent is not None and (is_wanted or parent.getparent() is None):
                parent.remove(element)
    except etree.XMLSyntaxError as error:
        raise damaged(source.name, error.msg) from error
