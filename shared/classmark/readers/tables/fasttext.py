"""Reads fastText's training files: one document a line, among whose words are `__label__NAME`."""

import re
from collections.abc import Iterator

from classmark.readers.columns.cells import row_record
from classmark.readers.records import Layout, Record, bad_record
from classmark.readers.source import Source

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_COLUMNS = ("label", "text")


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    labels = {"labels": ("label",)} if source.options.labelled else {}
    layout = Layout(_COLUMNS, {"text": ("text",), **labels})
    for number, line in enumerate(source.lines(), 1):
        place = f"{source.name} line {number}"
        if problem := source.problem(line):
            yield bad_record(place, problem)
        elif line.strip():
            # fastText's own scripts put a comma between the labels and the text.
            names = [name.removesuffix(",") for name in _LABEL.findall(line)]
            text = _LABEL.sub("", line).strip().removeprefix(", ")
            yield row_record(place, {"label": names or None, "text": text}, layout, source.options)
