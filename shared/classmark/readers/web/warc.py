"""Crawl archives: the pages of a WARC file, or the texts of a WET file."""

import io
from collections.abc import Iterator

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from classmark.readers.decoding import decode_page
from classmark.readers.records import Record, bad_record
from classmark.readers.source import MAX_RECORD, Source, damaged

_KINDS = WarcRecordType.response | WarcRecordType.resource | WarcRecordType.conversion
_FIELDS = {"text/html": "html", "application/xhtml+xml": "html", "text/plain": "text"}


def read(source: Source) -> Iterator[Record]:
    end = 0
    try:
        entries = ArchiveIterator(source, _KINDS, parse_http=False, stream_detect=False)
        for number, entry in enumerate(entries, 1):
            end = entry.stream_pos + entry.headers.write(io.BytesIO()) + entry.content_length
            if record := _page(source, f"{source.name} record {number}", entry):
                yield record
    except OSError as error:
        source.budget.spend(0, source.name)  # the parser reports the stream's own errors as OSError
        raise damaged(source.name, error) from error
    if source.tell() < end:
        raise damaged(source.name, "its last record is cut short")


def _page(source: Source, place: str, entry: WarcRecord) -> Record | None:
    """None for what a crawl holds besides pages: images, redirects, robots.txt and the crawler's logs."""
    url = (entry.headers.get("WARC-Target-URI") or "").strip("<>")
    if not url.startswith("http") or url.endswith("/robots.txt"):
        return None
    try:
        entry.parse_http(auto_decode="all", quirks_mode=True)
        if entry.is_http and entry.http_headers.status_code != 200:
            return None
        kind = entry.http_content_type if entry.is_http else entry.headers.get("Content-Type")
        if not (field := _FIELDS.get((kind or "text/html").partition(";")[0].strip().lower())):
            return None
        body = entry.reader.read(MAX_RECORD + 1)
    except OSError as error:
        return bad_record(place, f"cannot be unpacked ({error}).")
    source.budget.spend(max(0, len(body) - entry.content_length), source.name)
    if len(body) > MAX_RECORD:
        return bad_record(place, f"is over {MAX_RECORD >> 20} MiB.")
    if not body.strip():  # with no content, its URL would be fetched
        return bad_record(place, "has no text.")
    document = {"url": url, field: decode_page(body, entry.http_charset if entry.is_http else "utf-8")}
    if date := entry.headers.get("WARC-Date"):
        document["date"] = date
    return Record(place, document)
