"""Reads a file with one document a line: a URL to fetch, or a short text."""

from collections.abc import Iterator

from classmark.readers.records import URL, Record, bad_record, line_document
from classmark.readers.source import Source


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    only_urls = source.options.format != "lines"
    for number, line in enumerate(source.lines(), 1):
        place, text = f"{source.name} line {number}", line.strip()
        if not text or (only_urls and text.startswith("#")):
            continue
        if problem := source.problem(line):
            yield bad_record(place, problem)
        elif only_urls and not URL.fullmatch(text):
            yield bad_record(place, "is not a URL that starts with http:// or https://.")
        else:
            yield Record(place, line_document(text))
