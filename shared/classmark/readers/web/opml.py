"""Reads OPML, the list of subscriptions that feed readers export."""

import re
from collections.abc import Iterator
from pathlib import Path

from classmark.errors import Invalid, Unsupported
from classmark.readers.records import ReadOptions, Record
from classmark.readers.source import Budget, Source, open_file
from classmark.readers.web.link_lists import elements


def read(source: Source) -> Iterator[Record]:
    """Refuse the file as documents, and say where it belongs."""
    raise Unsupported(
        "unsupported_format",
        f"{source.name} lists feeds, not documents. To poll them: classmark settings PROJECT feeds=FILE",
    )


def read_feed_list(path: Path) -> list[str]:
    """Return the URLs of the feeds in an OPML file, from all its folders, each once."""
    with open_file(lambda: path.open("rb"), str(path)) as file:
        source = Source(file, str(path), ReadOptions(), Budget())
        urls = [
            re.sub(r"^feed:(?://|(?=https?:))", lambda old: "http://" * old[0].endswith("/"), url.strip())
            for outline in elements(source, "outline")
            for name, url in outline.items()
            if name.lower() == "xmlurl" and url.strip()
        ]
    if not urls:
        raise Invalid("no_feeds", f"{path} lists no feed. In OPML, each is an <outline> with an xmlUrl.")
    return list(dict.fromkeys(urls))
