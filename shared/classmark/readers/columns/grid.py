"""Rows of cells to records: finds the header below any title lines, and skips blank rows."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from classmark.readers.columns.cells import cell_text, row_record
from classmark.readers.columns.names import known_names
from classmark.readers.columns.roles import find_layout
from classmark.readers.records import ReadOptions, Record, bad_record

# Its place, and its cells or why they cannot be told.
Row = tuple[str, Sequence[Any] | str]
HEADER_WITHIN = 30
SAMPLE_ROWS = 50


def read_table(name: str, rows: Iterator[Row], options: ReadOptions) -> Iterator[Record]:
    top = list(islice(rows, SAMPLE_ROWS))
    while top and not any(_filled(cells) for _, cells in top):
        top = list(islice(rows, SAMPLE_ROWS))
    if not top:
        return
    grid = [() if isinstance(cells, str) else cells for _, cells in top]
    if options.header:
        at = _header_index(grid[:HEADER_WITHIN], options)
        header, start = grid[at], at + 1
    else:
        header, start = [""] * max(map(len, grid)), 0
    columns = _column_names(header)
    sample = [dict(zip(columns, cells, strict=False)) for cells in grid[start:] if _filled(cells)]
    layout = find_layout(name, columns, sample, options)
    needed = max(
        (columns.index(c) + 1 for role in ("text", "labels") for c in layout.roles.get(role, ())), default=0
    )

    for place, cells in chain(top[start:], rows):
        if isinstance(cells, str):
            record = bad_record(place, cells)
        elif cells == header or not any(cell_text(cell).strip() for cell in cells):
            continue  # joined exports repeat their header
        elif len(cells) < needed or (len(cells) > len(columns) and _filled(cells[len(columns) :])):
            cause = f"has {len(cells)} cells, and the header has {len(columns)}. Check its quotes."
            record = bad_record(place, cause)
            record.row = dict(zip(columns, cells, strict=False))
        else:
            record = row_record(place, dict(zip(columns, cells, strict=False)), layout, options)
        record.layout = layout
        yield record


def _filled(cells: Sequence[Any] | str) -> int:
    return 1 if isinstance(cells, str) else sum(bool(cell_text(cell).strip()) for cell in cells)


def _header_index(grid: Sequence[Sequence[Any]], options: ReadOptions) -> int:
    """The row with the most known names; among equals the fullest, then the first."""

    def merit(index: int) -> tuple[int, int]:
        cells = grid[index]
        names = known_names(cells, options)
        # One known name amid rows like it is a value, such as the label "content".
        amid = index and _filled(grid[index - 1]) >= _filled(cells)
        wordy = any(len(cell_text(cell)) > 80 for cell in cells)
        return (0 if names == 1 and (amid or (index and wordy)) else names), _filled(cells)

    return max(range(len(grid)), key=merit)


def _column_names(header: Sequence[Any]) -> list[str]:
    """Distinct names. A column without one is called by its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell_text(cell).strip() or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
