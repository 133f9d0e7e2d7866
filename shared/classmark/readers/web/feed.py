"""Reads RSS and Atom feeds, and the exports of WordPress and Blogger, which are feeds too."""

import hashlib
import html
import io
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin

from classmark.errors import Invalid, TooLarge
from classmark.readers.decoding import strip_markup
from classmark.readers.records import Record, bad_record
from classmark.readers.source import MAX_RECORD, MAX_WHOLE_FILE, Source

_BASE = re.compile(rb"""[\s"'](?:xml:)?base\s*=\s*(?=("[^"<]*|'[^'<]*|[^\s"'<]*))""", re.I)
_ROOT = re.compile(rb"<((?:\w+:)?(?:rss|feed|RDF))(?:\s[^<>]*)?(?<!/)>")
_ENTRY_END = re.compile(rb"</(?:\w+:)?(?:item|entry)\s*>")
_MEDIA_PREFIX = re.compile(rb"""xmlns:(\w+)\s*=\s*["']https?://search\.yahoo\.com/mrss""")
_BLOGGER_KIND = "http://schemas.google.com/g/2005#kind"
# Schemes that hold keywords or bookkeeping, though they are written as categories.
_NOT_CATEGORIES = {"http://www.itunes.com/", _BLOGGER_KIND, "post_tag", "tag", "post_format", "author"}
_WORDPRESS_INTERNALS = re.compile(
    r"attachment|nav_menu_item|revision|custom_css|customize_changeset|oembed_cache|user_request|wp_.*|acf-.*"
)


class Entries(NamedTuple):
    """A feed's complete entries as documents, and whether its XML is truncated after them."""

    documents: list[dict[str, Any]]
    is_cut_off: bool


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each entry. For training, an entry's categories are its labels."""
    data = source.whole(MAX_RECORD if source.budget.sandbox else MAX_WHOLE_FILE)
    found, is_cut_off = _parse(data, source.name)
    entries = {n: entry for n, entry in enumerate(found, 1) if _is_article(entry)}
    documents = {number: _document(entry, "") for number, entry in entries.items()}
    _separate_shared_ids(list(documents.values()))
    wants_labels = source.options.labelled and source.options.needs_labels
    for number, document in documents.items():
        if wants_labels and (labels := _categories(entries[number])):
            document["labels"] = labels
        yield Record(f"{source.name} entry {number}", document)
    if is_cut_off:
        yield bad_record(f"{source.name} entry {len(found) + 1}", "is cut off, as the file ends too early.")


def feed_entries(data: bytes, url: str, content_type: str | None = None) -> Entries:
    """Return a document for each whole entry of the feed that was fetched from `url`, in the feed's order.

    A document's id is the guid as written, else the link, else a hash of the content, so later polls
    repeat it. Several entries may share one.
    """
    entries, is_cut_off = _parse(data, url, {"content-type": content_type or "application/xml"})
    return Entries([_document(entry, url) for entry in entries], is_cut_off)


def _parse(data: bytes, name: str, headers: dict[str, str] | None = None) -> tuple[list[Any], bool]:
    """Return the complete entries as feedparser gives them, and whether the feed is truncated after them."""
    import feedparser

    data = feedparser.encodings.convert_to_utf8(headers or {}, data, {})
    # Disable entity declarations, which could expand a few kilobytes to gigabytes. This comes after the
    # conversion to UTF-8, since another encoding could hide them.
    data = data.replace(b"<!ENTITY", b"&lt;!ENTITY")
    if _longest_base(data) * data.count(b"<") > MAX_WHOLE_FILE:  # the parser may copy it for every element
        raise TooLarge("file_too_large", f"{name} has too long an xml:base for so many entries. Shorten it.")
    whole = _whole_part(data)
    feed = feedparser.parse(
        io.BytesIO(_rename_captions(whole)),  # bytes would be taken for the name of a file to open
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,  # the engine takes only the text
        resolve_relative_uris=False,
    )
    if not feed.entries and not feed.get("version"):
        raise Invalid("not_a_feed", f"{name} is not an RSS or Atom feed.")
    return list(feed.entries), whole is not data


def _whole_part(data: bytes) -> bytes:
    """Return `data` itself if its root element is closed, or else a copy that ends after its last entry."""
    if not (root := _ROOT.search(data)):
        return data
    is_rss = root[1] == b"rss"
    if re.search(rb"</%b\s*>" % (b"(?:rss|channel)" if is_rss else root[1]), data, re.I):
        return data
    # Closed again, it is read by the strict parser, and so gives the same entries as the whole feed would.
    end = max((entry.end() for entry in _ENTRY_END.finditer(data)), default=0)
    return data[: end or root.end()] + (b"</channel>" if is_rss and end else b"") + b"</%b>" % root[1]


def _longest_base(data: bytes) -> int:
    """Return an upper bound on the length of any resolved xml:base in the feed.

    Nested relative bases are joined, so it is the longest absolute one plus all the relative ones.
    """
    longest, relative = 0, 0
    for base in _BASE.findall(data):
        if base.lstrip(b"\"'").startswith((b"http://", b"https://", b"/")):
            longest = max(longest, len(base))
        else:
            relative += len(base)
    return longest + relative


def _rename_captions(data: bytes) -> bytes:
    """Rename a picture's Media RSS elements, which feedparser would take for the entry's own."""
    declared = _MEDIA_PREFIX.search(data)
    prefix = declared[1] if declared else b"media"
    element = rb"<(/?)%b:(title|description|category|keywords)\b[^<>]*?(/?)>" % prefix
    return re.sub(element, rb"<\1caption_\2\3>", data)


def _is_article(entry: Any) -> bool:
    """Tell a blog export's posts from its pictures, menus, comments and deleted posts."""
    kinds = [tag.term or "" for tag in entry.get("tags", ()) if tag.scheme == _BLOGGER_KIND]
    return not (
        _WORDPRESS_INTERNALS.fullmatch(str(entry.get("wp_post_type")))
        or entry.get("wp_status") in ("trash", "auto-draft")
        or any(kind.endswith(("#comment", "#settings", "#template")) for kind in kinds)
    )


def _document(entry: Any, feed_url: str) -> dict[str, Any]:
    bodies = [*entry.get("content", ()), entry.get("summary_detail") or {"value": entry.get("summary", "")}]
    body = max(bodies, key=lambda body: len(body["value"]))
    markup = html.escape(body["value"]) if body.get("type") == "text/plain" else body["value"]
    markup = markup or entry.get("caption_description", "")  # all that a video's entry has
    title = entry.get("title") or entry.get("caption_title", "")
    is_html = "html" in entry.get("title_detail", {}).get("type", "")
    link = _link(entry, feed_url)
    when = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    fields = {
        "id": entry.get("id") or link or _digest(html.unescape(title), markup),
        "url": link,
        "title": strip_markup(title) if is_html else html.unescape(title),
        "html": markup,
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", when) if when and when.tm_year >= 1000 else "",
    }
    return {name: value for name, value in fields.items() if value.strip()}


def _link(entry: Any, feed_url: str) -> str:
    """Return the entry's absolute URL, or "". feedparser offers any guid as the link, also a number."""
    with suppress(ValueError):
        if (link := entry.get("link")) and "://" in (link := urljoin(feed_url, link)):
            return str(link)
    return ""


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _separate_shared_ids(documents: list[dict[str, Any]]) -> None:
    """Give different entries that share a guid an id each, which does not depend on their order."""
    digests = [_digest(*(each.get(name, "") for name in ("url", "title", "html"))) for each in documents]
    by_id = defaultdict(set)
    for document, digest in zip(documents, digests, strict=True):
        by_id[document.get("id")].add(digest)
    for document, digest in zip(documents, digests, strict=True):
        if len(by_id[document.get("id")]) > 1:
            document["id"] = digest


def _categories(entry: Any) -> list[str]:
    tags = [tag for tag in entry.get("tags", ()) if tag.scheme not in _NOT_CATEGORIES]
    if "wp_post_type" in entry:  # plugins add taxonomies, such as a post's language
        tags = [tag for tag in tags if tag.scheme == "category"] or tags
    names = (html.unescape(tag.label or tag.term or "").strip() for tag in tags)
    return [name for name in dict.fromkeys(names) if name not in ("", "Uncategorized")]
