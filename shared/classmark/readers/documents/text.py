"""Reads a plain text file as one document."""

import re
from collections.abc import Iterator

from classmark.readers.formats import unsupported
from classmark.readers.records import Record
from classmark.readers.source import Source

_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a]")


def read(source: Source) -> Iterator[Record]:
    """Yield the file's one record. Binary files and XML of an unknown kind are refused."""
    opening = source.opening
    if len(_CONTROL.findall(opening)) > 2 + len(opening) // 100 or opening.lstrip().startswith("<?xml"):
        raise unsupported(source)
    yield file_record(source, {"text": source.whole_text()})


def file_record(source: Source, document: dict[str, str]) -> Record:
    """Return the record of a file that is one document, with the file's name in its metadata.

    The name is not used as the id, or another folder's `1.txt` would replace this one.
    """
    return Record(source.name, {**document, "metadata": {"file": source.name}})
