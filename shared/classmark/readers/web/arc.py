"""Reads ARC crawl archives, the format before WARC: a line of fields, then as many bytes as it says."""

import io
import re
from collections.abc import Iterator

from fastwarc.warc import WarcRecord

from classmark.readers.records import Record
from classmark.readers.source import MAX_RECORD, Source, damaged
from classmark.readers.web.warc import page_record

# The URL, the IP address, the time, the media type, in version 2 five more fields, and the length.
_HEADER = re.compile(rb"(\S.*?) \S+ (\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d) (\S+) (?:.* )?(\d{1,18})\s*")
_MAX_HEADER = 1 << 14
_MAX_BLOCK = MAX_RECORD + (1 << 16)  # with room for the HTTP headers


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each page, as for WARC."""
    file, number = io.BufferedReader(source, 1 << 16), 0
    while line := file.readline(_MAX_HEADER):
        if not line.strip():
            continue
        number += 1
        if not (header := _HEADER.fullmatch(line)):
            raise damaged(source.name, f"record {number} has no header")
        url, *time, media_type, length = header.groups()
        block = file.read(min(int(length), _MAX_BLOCK))
        unread = int(length) - len(block)
        while unread and (skipped := file.read(min(unread, 1 << 20))):
            unread -= len(skipped)
        if unread:
            raise damaged(source.name, "its last record is cut short")
        kind = b"application/http; msgtype=response" if block.startswith(b"HTTP/") else media_type
        as_warc = (
            b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: %b\r\n" % url
            + b"WARC-Date: %b-%b-%bT%b:%b:%bZ\r\n" % tuple(time)
            + b"Content-Type: %b\r\nContent-Length: %d\r\n\r\n" % (kind, len(block))
        )
        entry = WarcRecord.from_bytes(as_warc + block)
        if record := page_record(source, f"{source.name} record {number}", entry):
            yield record
