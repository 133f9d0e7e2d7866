"""RSS and Atom."""

import hashlib
import html
import io
import re
import time
from collections.abc import Iterator
from typing import Any

from classmark.errors import Invalid, TooLarge
from classmark.readers.records import Record
from classmark.readers.source import MAX_WHOLE_FILE, Source

_BASE = re.compile(rb"""[\s"'](?:xml:)?base\s*=\s*(?=("[^"<]*|'[^'<]*|[^\s"'<]*))""", re.I)


def read(source: Source) -> Iterator[Record]:
    for number, document in enumerate(_entries(source.whole(), source.name, {}), 1):
        yield Record(f"{source.name} entry {number}", document)


def feed_entries(data: bytes, url: str, content_type: str | None = None) -> list[dict[str, Any]]:
    """One document for each entry of the feed fetched from `url`, under an id that later polls repeat."""
    headers = {"content-location": url, "content-type": content_type or "application/xml"}
    return _entries(data, url, headers)


def _entries(data: bytes, name: str, headers: dict[str, str]) -> list[dict[str, Any]]:
    import feedparser

    # Declared entities could expand a few kilobytes to gigabytes; only in UTF-8 are they sure to be seen.
    data = feedparser.encodings.convert_to_utf8(headers, data, {}).replace(b"<!ENTITY", b"&lt;!ENTITY")
    if _longest_base(data) * data.count(b"<") > MAX_WHOLE_FILE:  # the parser may copy it for every element
        raise TooLarge("file_too_large", f"{name} has too long an xml:base for so many entries. Shorten it.")
    feed = feedparser.parse(
        io.BytesIO(data),  # bytes would be taken for the name of a file to open
        response_headers=headers | {"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,  # the engine takes only the text
        resolve_relative_uris=False,
    )
    if not feed.entries and not feed.get("version"):
        raise Invalid("not_a_feed", f"{name} is not an RSS or Atom feed.")
    return [_document(entry) for entry in feed.entries]


def _longest_base(data: bytes) -> int:
    """At most: relative ones add up when they are nested, and an absolute one starts afresh."""
    longest, relative = 0, 0
    for base in _BASE.findall(data):
        if base.lstrip(b"\"'").startswith((b"http://", b"https://", b"/")):
            longest = max(longest, len(base))
        else:
            relative += len(base)
    return longest + relative


def _document(entry: Any) -> dict[str, Any]:
    bodies = [*entry.get("content", ()), entry.get("summary_detail") or {"value": entry.get("summary", "")}]
    body = max(bodies, key=lambda body: len(body["value"]))
    markup = html.escape(body["value"]) if body.get("type") == "text/plain" else body["value"]
    title = html.unescape(entry.get("title", ""))
    # feedparser offers any guid as the link, also one that is no address.
    link = entry.get("link", "") if "://" in entry.get("link", "") else ""
    when = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    fields = {
        "id": entry.get("id") or link or hashlib.sha256(ascii((title, markup)).encode()).hexdigest()[:32],
        "url": link,
        "title": title,
        "html": markup,
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", when) if when and when.tm_year >= 1000 else "",
    }
    return {name: value for name, value in fields.items() if value.strip()}
