"""Reads a sitemap as a list of URLs to fetch."""

from collections.abc import Iterator

from classmark.errors import Unsupported
from classmark.readers.records import URL, Record, bad_record
from classmark.readers.source import Source
from classmark.readers.web.link_lists import elements


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each page; its pictures, videos and translations are left out."""
    for number, entry in enumerate(elements(source, "url", "sitemap"), 1):
        place, url = f"{source.name} entry {number}", (entry.findtext("{*}loc") or "").strip()
        if entry.tag.endswith("sitemap"):
            raise Unsupported(
                "unsupported_format",
                f"{source.name} lists sitemaps, not pages. Download those first, such as {url[:200]}",
            )
        if URL.fullmatch(url := url.replace(" ", "%20")):
            yield Record(place, {"url": url})
        else:
            yield bad_record(place, "has no URL that starts with http:// or https://.")
