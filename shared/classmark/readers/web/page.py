"""An HTML file is one document."""

from collections.abc import Iterator

from classmark.readers.documents.text import file_record
from classmark.readers.records import Record
from classmark.readers.source import Source


def read(source: Source) -> Iterator[Record]:
    yield file_record(source, {"html": source.whole_text()})
