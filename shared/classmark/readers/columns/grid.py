"""Reads rows of cells as records: finds the header below any title lines, and skips blank rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from classmark.errors import Invalid
from classmark.readers.columns.cells import row_record
from classmark.readers.columns.dates import add_dates
from classmark.readers.columns.names import BRACKETED_URIS, cell_text, count_known_names
from classmark.readers.columns.roles import Sample
from classmark.readers.records import ReadOptions, Record, bad_record
from classmark.readers.subject_files import LISTS_SUBJECTS

Cells = Sequence[Any]
Row = tuple[str, Cells | str]  # its place, and its cells or the reason why they cannot be read
HEADER_WITHIN = 30
SAMPLE_ROWS = 50
_ANNIF_COLUMNS = ("text", "subjects")
_DATE_OR_YEAR = re.compile(r"\b(?:19|20)\d\d\b|\d[/.-]\d\d?[/.-]\d")


def read_grid(name: str, rows: Iterator[Row], options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each row below the header."""
    return add_dates(_records(name, rows, options), options.date_order)


def _records(name: str, rows: Iterator[Row], options: ReadOptions) -> Iterator[Record]:
    header_is_given = bool(options.header and options.header_row)
    skipped = sum(1 for _ in islice(rows, (options.header_row or 1) - 1))
    top = list(islice(rows, SAMPLE_ROWS))
    if header_is_given and not (top and not isinstance(top[0][1], str) and _filled(top[0][1])):
        raise Invalid("unclear_columns", f"{name} has no names of columns in row {options.header_row}.")
    while top and not any(isinstance(cells, str) or _filled(cells) for _, cells in top):
        skipped, top = skipped + len(top), list(islice(rows, SAMPLE_ROWS))
    if not top:
        return
    grid = [() if isinstance(cells, str) else cells for _, cells in top]
    if options.header and (start := _start_of_annif_rows(grid)) is not None:
        header: Cells = _ANNIF_COLUMNS
        top, rows = list(map(_join_subjects, top)), map(_join_subjects, rows)
        grid = [() if isinstance(cells, str) else cells for _, cells in top]
    elif options.header:
        at = 0 if header_is_given else find_header(grid, options)
        header, start = grid[at], at + 1
        if header and BRACKETED_URIS.fullmatch(cell_text(header[0])):
            otherwise = "If it does hold documents, give --no-header, --text-column and --label-column."
            raise Invalid("unclear_columns", f"{name} {LISTS_SUBJECTS} {otherwise}")
    else:
        header, start = [""] * _usual_width(grid), 0
    columns = _column_names(header)
    sample = [dict(zip(columns, cells, strict=False)) for cells in grid[start:] if _filled(cells)]
    layout = Sample(name, columns, sample, options).find_layout()
    layout = replace(layout, header_row=skipped + start if options.header else None)
    required = [c for role in ("text", "labels") for c in layout.roles.get(role, ())]
    least_cells = max((columns.index(column) + 1 for column in required), default=0)
    expected = f"{'the header has' if options.header else 'most rows have'} {len(columns)}"
    if header is _ANNIF_COLUMNS:
        expected = "should have a text and its subjects"

    for place, cells in chain(top[start:], rows):
        if isinstance(cells, str):
            record = bad_record(place, cells)
        elif cells == header or not any(cell_text(cell).strip() for cell in cells):
            continue  # joined exports repeat their header
        elif len(cells) < least_cells or (len(cells) > len(columns) and _filled(cells[len(columns) :])):
            record = bad_record(place, f"has {len(cells)} cells, and {expected}. Check its quotes.")
            record.row = dict(zip(columns, cells, strict=False))
        else:
            record = row_record(place, dict(zip(columns, cells, strict=False)), layout, options)
        record.layout = layout
        yield record


def _start_of_annif_rows(grid: Sequence[Cells]) -> int | None:
    """Return the index of the first data row if the table is in Annif's short-text format, else None.

    That format has no header. Each row is a text, then its subjects' URIs in angle brackets.
    """
    texts = [_filled(cells) for cells in grid]
    pairs = [cells for cells in texts if len(cells) > 1]
    if not pairs or not BRACKETED_URIS.fullmatch(pairs[0][-1]):
        return None
    # The first text may be cut up by a delimiter that it should have quoted.
    if not any(_is_text_and_subjects(cells) for cells in grid):
        return None
    first = texts.index(pairs[0])
    # Documents without subjects may come first. A title has no second cell, or a blank row below it.
    while first and texts[first - 1] and len(grid[first - 1]) > 1:
        first -= 1
    return first


def _is_text_and_subjects(cells: Cells) -> bool:
    return bool(BRACKETED_URIS.fullmatch(" ".join(_filled(cells[1:]))))


def _join_subjects(row: Row) -> Row:
    """Join an Annif row's subjects into one cell. Annif allows tabs between them, which split them apart."""
    place, cells = row
    if isinstance(cells, str) or len(cells) <= 2 or not _is_text_and_subjects(cells):
        return row
    return place, [cells[0], " ".join(_filled(cells[1:]))]


def find_header(grid: Sequence[Cells], options: ReadOptions) -> int:
    """Return the index of the header among a table's first rows.

    A row with two known column names wins, then one with a single known name. Otherwise it is the first row
    that is not a title and has as many filled cells as the rows of data.
    """
    texts = [_filled(cells) for cells in grid]
    body_width = _usual_width(texts[len(texts) // 2 :])

    def header_score(index: int) -> tuple[int, bool, int]:
        cells = texts[index]
        names = count_known_names(cells, options)
        if names == 2:
            return names, True, len(cells)
        is_title = is_title_line(cells) or _precedes_header(texts, index, has_known_name=bool(names))
        if is_title or (names and index and _is_data(texts, index)):
            names = 0
        return names, not is_title, min(len(cells), body_width)

    filled = [index for index, cells in enumerate(texts) if cells]
    candidates = [index for index in filled if index < HEADER_WITHIN] or filled or [0]
    return max(candidates, key=header_score)


def is_title_line(cells: Sequence[str]) -> bool:
    """Tell whether a line's filled cells are a remark such as `Date:;2027-01-04`."""
    return len(cells) == 2 and (
        (cells[0].endswith(":") and not cells[1].endswith(":"))
        or (len(cells[0]) < 20 and bool(_DATE_OR_YEAR.match(cells[1])))
    )


def _precedes_header(texts: Sequence[list[str]], index: int, *, has_known_name: bool) -> bool:
    """Tell whether row `index` is a title, because the next row looks more like the header."""
    below = next((at for at in range(index + 1, len(texts)) if texts[at]), None)
    if below is None or not _names_long_texts(texts, below):
        return False
    is_set_apart = below > index + 1 and bool(texts[below + 1])
    if has_known_name:  # a short first document is likelier than a title with that name
        return is_set_apart
    return is_set_apart or len(texts[index]) != len(texts[below]) or _has_date(texts[index])


def _is_data(texts: Sequence[list[str]], index: int) -> bool:
    """Tell whether a row with one known column name is really data, as when a label is called "content"."""
    above = texts[index - 1]
    follows_its_like = len(above) >= len(texts[index]) and not is_title_line(above)
    is_wordy = any(len(cell) > 80 for cell in texts[index])
    return is_wordy or (follows_its_like and not _names_long_texts(texts, index))


def _names_long_texts(texts: Sequence[list[str]], index: int) -> bool:
    """Tell whether a row looks like a header: short cells that never recur, above much longer texts."""
    cells, below = texts[index], [row for row in texts[index + 1 :] if row]
    if not below or not cells or _has_date(cells) or any(len(cell.split()) > 3 for cell in cells):
        return False
    longest = sorted(max(map(len, row)) for row in below)[len(below) // 2]
    recurs = any(cell in row for row in below for cell in cells)
    return not recurs and not any(map(str.isdigit, cells)) and longest > 2 * max(map(len, cells))


def _has_date(cells: Sequence[str]) -> bool:
    return any(_DATE_OR_YEAR.search(cell[:200]) for cell in cells)


def _filled(cells: Cells) -> list[str]:
    return [text for cell in cells if (text := cell_text(cell).strip())]


def _usual_width(grid: Sequence[Cells]) -> int:
    """Return the commonest number of cells in a row; among equals, the first."""
    widths = Counter(len(cells) for cells in grid if cells)
    return widths.most_common(1)[0][0] if widths else 0


def _column_names(header: Cells) -> list[str]:
    """Return distinct names. A column without one is called by its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell_text(cell).strip() or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
