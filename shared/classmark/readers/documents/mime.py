"""A page saved with its HTTP headers, an MHTML page or an e-mail."""

import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import MessageError
from email.header import decode_header

from classmark.errors import Unsupported
from classmark.readers.decoding import decode_page
from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.source import Source, damaged

# A status line, or a crawler's remark, which the parser would take for the start of the body.
_NOT_HEADERS = re.compile(rb"\A(?:(?:HTTP/|\w+ [\w ]+:).*\n)+")
_FIELDS = {"text/html": "html", "text/plain": "text"}


def read(source: Source) -> Iterator[Record]:
    try:
        message = message_from_bytes(_NOT_HEADERS.sub(b"", source.whole()))
        part = next((part for part in message.walk() if part.get_content_type() in _FIELDS), None)
        subject = decode_header(message.get("Subject", ""))
    except (RecursionError, MessageError) as error:
        raise damaged(source.name, error) from error
    if part is None or not isinstance(body := part.get_payload(decode=True), bytes):
        raise Unsupported("unsupported_format", f"{source.name} holds neither text nor HTML.")
    charset = source.options.encoding or part.get_content_charset()
    document = {_FIELDS[part.get_content_type()]: decode_page(body, charset)}
    if title := "".join(
        word if isinstance(word, str) else decode_page(word, named) for word, named in subject
    ):
        document["title"] = title
    yield file_record(source, document)
