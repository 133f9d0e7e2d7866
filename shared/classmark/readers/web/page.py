"""Reads an HTML file as one document."""

from collections.abc import Iterator

from classmark.readers.documents.text import file_record
from classmark.readers.formats import unsupported
from classmark.readers.records import Record
from classmark.readers.source import Source


def read(source: Source) -> Iterator[Record]:
    """Yield the file's one record. XML of an unknown kind is refused, as it would pass for one page."""
    if source.extension == ".xml" and not source.options.format and "<html" not in source.opening.lower():
        raise unsupported(source)
    yield file_record(source, {"html": source.whole_text()})
