"""Reads CSV, TSV and other delimited text."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence

import clevercsv

from classmark.errors import Invalid
from classmark.readers.columns.grid import HEADER_WITHIN, Row, is_title_line, read_grid
from classmark.readers.columns.names import DELIMITERS, annif_delimiter, count_known_names, split_any
from classmark.readers.records import Record
from classmark.readers.source import MAX_RECORD, Source

csv.field_size_limit(MAX_RECORD)
_ONE_COLUMN = "\x1f"


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each row."""
    return read_grid(source.name, rows(source), source.options)


def _given_delimiter(source: Source) -> str | None:
    given = "\t" if source.options.delimiter in ("tab", "\\t") else source.options.delimiter
    if given and (len(given) > 1 or given in '"\r\n '):
        raise Invalid(
            "invalid_request", f"{given!r} cannot stand between columns. Give one character, or tab."
        )
    return given


def _delimiter(source: Source) -> str:
    """Detect the delimiter. If there is a known header, only that is used, since prose is full of commas."""

    def known_names(line: str) -> int:
        if len(line) >= 4096 or not source.options.header:
            return 0
        cells = [cell.strip('" ') for cell in split_any(line)]
        names = count_known_names(cells, source.options)
        is_short = all(len(cell) <= 80 for cell in cells) or line is lines[0]
        return names if names == 2 or (is_short and not is_title_line(list(filter(None, cells)))) else 0

    lines = re.split(r"\r\n?|\n", source.opening.strip("\r\n"))[:HEADER_WITHIN]
    header = max(lines, key=known_names)
    if known_names(header) < 2:
        if not known_names(header) and (before_subjects := annif_delimiter(lines)):
            return before_subjects
        tabbed = sum("\t" in line.lstrip() for line in lines)
        has_other_header = known_names(lines[0]) and len(split_any(lines[0])) > 1 and not tabbed
        if (source.extension in (".tsv", ".tab") and not has_other_header) or tabbed > 0.75 * len(lines):
            return "\t"
    sample = header if known_names(header) else "\n".join(lines)
    dialect = clevercsv.Detector().detect(sample[:16384].replace("\0", ""), delimiters=DELIMITERS)
    return (dialect and dialect.delimiter) or _ONE_COLUMN


def _are_whole_rows(lines: Sequence[str], cells: Sequence[str], width: int) -> bool:
    """Tell whether `lines`, which parsed as one row of quoted `cells`, are really unquoted TSV rows.

    They are if each line has a full set of tabs by itself. `width` is the number of cells in the last row
    that had several.
    """
    widths = {line.count("\t") + 1 for line in lines if line.strip()}
    if len(lines) == 1:
        return widths == {width} and len(cells) < width
    if all(line.startswith("\t") for line in lines[1:] if line.strip()):  # an indented text
        return False
    return len(widths) == 1 and min(widths) >= max(2, len(cells), width)


def rows(source: Source) -> Iterator[Row]:
    """Yield the rows. A quote that does not fit the rules of CSV is taken for part of the text."""
    delimiter = _given_delimiter(source) or _delimiter(source)
    source.findings.delimiter = None if delimiter == _ONE_COLUMN else delimiter
    lines = source.lines()
    taken: list[str] = []  # the lines of the row being parsed
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line

    def parse() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader, number, width = parse(), 1, 0
    while True:
        taken.clear()
        rereading = len(returned) > 1
        cells: list[str] | str
        try:
            cells = next(reader)
            if delimiter == "\t" and '"' in taken[0] and _are_whole_rows(taken, cells, width):
                rereading = False
                raise csv.Error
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
        width = len(cells) if isinstance(cells, list) and len(cells) > 1 else width
        cells = source.problem("".join(taken)) or cells
        if not (len(taken) == 1 and taken[0].startswith("```") and len(taken[0]) < 9):  # a Markdown fence
            yield f"{source.name} line {number}", cells
        number += len(taken)
