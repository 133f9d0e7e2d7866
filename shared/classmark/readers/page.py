"""An HTML file is one document."""

from collections.abc import Iterator

from classmark.readers.records import Record
from classmark.readers.source import Source
from classmark.readers.text import file_record


def read(source: Source) -> Iterator[Record]:
    yield file_record(source, {"html": source.whole_text()})
