"""Reads the subject files of Annif's full-text corpora, in which `1.tsv` or `1.key` labels `1.txt`."""

import re

from classmark.readers.columns.names import URI
from classmark.readers.source import Source

SUBJECT_EXTENSIONS = (".tsv", ".key")  # Annif reads the first that it finds
_MAX_BYTES = 1 << 16
_URI_AND_NAME = re.compile(rf'"?<({URI})>')


def read_subjects(source: Source) -> list[str] | None:
    """Return the subject of each line, by its URI if it has one; or None if this is no subject file.

    Every line of a `.tsv` file starts with a URI in angle brackets. A `.key` file lists names.
    """
    if len(source.head) > _MAX_BYTES or "\0" in source.opening:
        return None
    lines = list(filter(None, map(str.strip, source.opening.splitlines())))
    uris = [match[1] for line in lines if (match := _URI_AND_NAME.match(line))]
    if len(uris) == len(lines):
        return uris
    return lines if source.extension == ".key" else None
