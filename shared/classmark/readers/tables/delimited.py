"""CSV and its relatives."""

import csv
import re
from collections import deque
from collections.abc import Iterator

import clevercsv

from classmark.readers.columns.grid import HEADER_WITHIN, Row, read_table
from classmark.readers.columns.names import DELIMITERS, known_names, split_any
from classmark.readers.records import Record
from classmark.readers.source import MAX_RECORD, Source

csv.field_size_limit(MAX_RECORD)
_ONE_COLUMN = "\x1f"


def read(source: Source) -> Iterator[Record]:
    return read_table(source.name, _rows(source), source.options)


def _delimiter(source: Source) -> str:
    # Prose is full of commas and misleads any sniffer, so it sees the header alone if there is a known one.
    lines = re.split(r"\r\n?|\n", source.opening.strip("\r\n"))[:HEADER_WITHIN]
    header = max(lines, key=lambda line: known_names(split_any(line), source.options) * (len(line) < 4096))
    known = source.options.header and known_names(split_any(header), source.options)
    sample = header if known else "\n".join(lines)
    dialect = clevercsv.Detector().detect(sample[:16384].replace("\0", ""), delimiters=DELIMITERS)
    return (dialect and dialect.delimiter) or _ONE_COLUMN


def _rows(source: Source) -> Iterator[Row]:
    delimiter = _delimiter(source)
    lines = source.lines()
    taken: list[str] = []  # the lines of the row being parsed
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line

    def parse() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader, number = parse(), 1
    while True:
        taken.clear()
        rereading = len(returned) > 1
        cells: list[str] | str
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            reader = parse()
            if rereading and len(taken) > 1:  # reading lines over and over would take quadratic time
                cells = f"opens a quote that is still open on line {number + len(taken) - 1}."
            else:
                # The quote was part of the text, as is usual in TSV, and must not swallow the lines below.
                returned.extendleft(reversed(taken[1:]))
                del taken[1:]
                cells = taken[0].rstrip("\n").split(delimiter)
        cells = source.flaw("".join(taken)) or cells
        if not (len(taken) == 1 and taken[0].startswith("```") and len(taken[0]) < 9):  # a Markdown fence
            yield f"{source.name} line {number}", cells
        number += len(taken)
