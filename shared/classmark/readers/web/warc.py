"""Reads crawl archives: the pages of a WARC file, or the texts of a WET file."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fastwarc import stream_io
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from classmark.readers.decoding import decode_page
from classmark.readers.records import Record, bad_record
from classmark.readers.source import MAX_RECORD, Source, damaged

_KINDS = WarcRecordType.response | WarcRecordType.resource | WarcRecordType.conversion
_FIELDS = {"text/html": "html", "application/xhtml+xml": "html", "text/plain": "text"}
# For each HTTP coding, how a body in it starts, and its decoder. Some crawlers store a body decoded and
# keep the headers, so those alone prove nothing. Brotli has no signature, but is never plain text.
_CODINGS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "chunked": (rb"[0-9A-Fa-f]+ *(?:;.*)?\r\n", stream_io.ChunkedReader),
    "gzip": (rb"\x1f\x8b", stream_io.GzipReader),
    "x-gzip": (rb"\x1f\x8b", stream_io.GzipReader),
    "deflate": (rb"\x78[\x01\x5e\x9c\xda]", partial(stream_io.GzipReader, zlib=True)),
    "zstd": (rb"\x28\xb5\x2f\xfd", stream_io.ZstdReader),
    "br": (rb"(?s).{0,200}?[\0-\x08\x0e-\x1a]", stream_io.BrotliReader),
}


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each page. A page that cannot be decoded gives a record with a problem."""
    end = 0
    try:
        entries = ArchiveIterator(source, _KINDS, parse_http=False, stream_detect=False)
        for number, entry in enumerate(entries, 1):
            end = entry.stream_pos + entry.headers.write(io.BytesIO()) + entry.content_length
            if record := page_record(source, f"{source.name} record {number}", entry):
                yield record
    except OSError as error:
        source.budget.spend(0, source.name)  # the parser reports the stream's own errors as OSError
        raise damaged(source.name, error) from error
    if source.tell() < end:
        raise damaged(source.name, "its last record is cut short")


def page_record(source: Source, place: str, entry: WarcRecord) -> Record | None:
    """Return the record of a page; None for images, redirects, robots.txt and the crawler's logs."""
    url = (entry.headers.get("WARC-Target-URI") or "").strip("<>")
    if not url.startswith("http") or url.endswith("/robots.txt"):
        return None
    try:
        entry.parse_http(auto_decode="none", quirks_mode=True)
        if entry.is_http and entry.http_headers.status_code != 200:
            return None
        kind = entry.http_content_type if entry.is_http else entry.headers.get("Content-Type")
        if not (field := _FIELDS.get((kind or "text/html").partition(";")[0].strip().lower())):
            return None
        body = _body(entry)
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


def _body(entry: WarcRecord) -> bytes:
    """Return the decoded body, cut to just past MAX_RECORD."""
    body: bytes = entry.reader.read(MAX_RECORD + 1)
    headers = ("Content-Encoding", "Transfer-Encoding") if entry.is_http else ()
    codings = re.findall(r"[\w-]+", " ".join(entry.http_headers.get(name) or "" for name in headers).lower())
    for coding in reversed(codings[-4:]):
        if coding in _CODINGS and len(body) <= MAX_RECORD and re.match(_CODINGS[coding][0], body):
            decoder, pieces, size = _CODINGS[coding][1](io.BytesIO(body)), [], 0
            while size <= MAX_RECORD and (piece := decoder.read(1 << 18)):
                pieces.append(piece)
                size += len(piece)
            body = b"".join(pieces)
    if codings and b"\0" in body[:2000] and not body.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise OSError(f"it is not in the coding {', '.join(codings)}")
    return body
