"""Reads a mailbox in mbox format, one message at a time. The standard library's reader needs a path."""

import codecs
import io
import re
from collections.abc import Iterator

from classmark.errors import ClassmarkError
from classmark.readers.documents.mime import message_document
from classmark.readers.records import Record, bad_record
from classmark.readers.source import MAX_RECORD, MAX_WHOLE_FILE, Source

# The "From " line that starts a message. It must have a time, so that an unescaped sentence that starts with
# "From" does not match.
_SEPARATOR = re.compile(rb"From \S+ .{0,60}\d:\d\d.{0,40}\s*\Z")
_ESCAPED_FROM = re.compile(rb"(?m)^>(>*From )")


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each message."""
    for number, data in enumerate(_messages(source), 1):
        place = f"{source.name} message {number}"
        if len(data) > MAX_WHOLE_FILE:
            yield bad_record(place, f"is over {MAX_WHOLE_FILE >> 20} MiB.")
            continue
        try:
            message = _ESCAPED_FROM.sub(rb"\1", data).rstrip()
            yield Record(place, message_document(message, place, source.options.encoding, dated=True))
        except ClassmarkError as error:
            yield Record(place, problem=error)


def _messages(source: Source) -> Iterator[bytearray]:
    """Yield each message without its separator. One that is too long comes cut to just past the limit."""
    # In Latin-1 each byte is a character, so only the line ends change.
    file, message = io.TextIOWrapper(io.BufferedReader(source, 1 << 16), "latin-1"), bytearray()
    while line := file.readline(MAX_RECORD).encode("latin-1"):
        if _SEPARATOR.match(line.removeprefix(codecs.BOM_UTF8)):
            if message.strip():
                yield message
            message = bytearray()
        elif len(message) <= MAX_WHOLE_FILE:
            message += line
    if message.strip():
        yield message
