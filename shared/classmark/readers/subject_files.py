"""Reads the subject files of Annif's full-text corpora, in which `1.tsv` or `1.key` labels `1.txt`."""

import re

from classmark.errors import Invalid
from classmark.readers.columns.names import DELIMITERS, URI
from classmark.readers.source import Source

SUBJECT_EXTENSIONS = (".tsv", ".key")  # Annif reads the first that it finds
LISTS_SUBJECTS = (
    "lists subjects, not documents. A subject file is read with its folder, in which it needs a .txt file "
    "of the same name. A vocabulary is given with --categories."
)
_MAX_BYTES = 1 << 16
_URI_AND_NAME = re.compile(rf'"?<({URI})>')


class BadSubjectFile(Invalid):
    """A subject file has a line that is no subject."""


def read_subjects(source: Source) -> list[str] | None:
    """Return the subject of each line, by its URI if it has one; or None if this is no subject file.

    Every line of a `.tsv` file starts with a URI in angle brackets. A `.key` file lists names.
    """
    if len(source.head) > _MAX_BYTES or "\0" in source.opening:
        return None
    lines = [(number, line.strip()) for number, line in enumerate(source.opening.splitlines(), 1)]
    filled = [(number, line, _URI_AND_NAME.match(line)) for number, line in lines if line.strip(DELIMITERS)]
    without_uri = [number for number, _, match in filled if not match]
    if without_uri and source.extension != ".key":
        if len(without_uri) == len(filled):
            return None
        raise BadSubjectFile(
            "bad_record",
            f"{source.name} line {without_uri[0]} does not start with a subject's URI in angle brackets.",
        )
    return [match[1] if match else line for _, line, match in filled]
