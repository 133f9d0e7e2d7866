"""Reads one MIME message: an e-mail, an MHTML page, or a page saved with its HTTP headers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import MessageError
from email.header import decode_header
from email.utils import parsedate_to_datetime

from classmark.errors import Unsupported
from classmark.readers.decoding import decode_page
from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.source import Source, damaged

# A status line, or a crawler's remark, which the parser would take for the start of the body.
_NOT_HEADERS = re.compile(rb"\A(?:(?:HTTP/|\w+ [\w ]+:).*\n)+")
_FIELDS = {"text/html": "html", "text/plain": "text"}


def read(source: Source) -> Iterator[Record]:
    """Yield the file's one record."""
    data = _NOT_HEADERS.sub(b"", source.whole())
    yield file_record(source, message_document(data, source.name, source.options.encoding))


def message_document(data: bytes, place: str, encoding: str | None, *, dated: bool = False) -> dict[str, str]:
    """Return a message's subject and its first text or HTML part. `dated` adds the date of sending."""
    try:
        message = message_from_bytes(data)
        parts = [part for part in message.walk() if part.get_content_type() in _FIELDS]
        subject = decode_header(message.get("Subject", ""))
    except (RecursionError, MessageError) as error:
        raise damaged(place, error) from error
    bodies = [(part, body) for part in parts if isinstance(body := part.get_payload(decode=True), bytes)]
    if not bodies:
        raise Unsupported("unsupported_format", f"{place} holds neither text nor HTML.")
    part, body = next(((part, body) for part, body in bodies if body.strip()), bodies[0])
    document = {_FIELDS[part.get_content_type()]: decode_page(body, encoding or part.get_content_charset())}
    if title := "".join(
        word if isinstance(word, str) else decode_page(word, charset) for word, charset in subject
    ):
        document["title"] = " ".join(title.split())  # a long one is folded over several lines
    if dated:
        with suppress(ValueError, OverflowError):
            document["date"] = parsedate_to_datetime(str(message.get("Date"))).isoformat()
    return document
