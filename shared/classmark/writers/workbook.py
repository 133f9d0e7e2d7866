"""Writes a table as an Excel workbook, where numbers and dates keep their type and no text is a formula."""

import datetime
import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from classmark.errors import TooLarge
from classmark.writers.cells import Table, value_cell

_SHEET_ROWS, _SHEET_COLUMNS = 1 << 20, 1 << 14  # Excel's limits
_CELL_CHARACTERS = 32_767  # Excel's limit, in which an emoji counts twice
_CELL_DIGITS = 15  # Excel's limit, past which it rounds a number
_FIRST_DAY = datetime.date(1900, 3, 1)  # spreadsheets disagree on the days before
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(path: Path, table: Table) -> None:
    """Write a table as XLSX. Past Excel's limits, texts continue in more columns and rows on more sheets."""
    import xlsxwriter

    from classmark.readers.tables.spreadsheet import CONTINUED

    widths, with_times = [1] * len(table.columns), set[int]()
    for row in table.rows():
        widths = [max(width, len(_cell_parts(cell))) for width, cell in zip(widths, row, strict=True)]
        with_times.update(column for column, cell in enumerate(row) if type(cell) in _TIME_FORMATS)
    starts = [0, *itertools.accumulate(widths)]
    if starts[-1] > _SHEET_COLUMNS:
        raise TooLarge("file_too_large", f"A workbook holds {_SHEET_COLUMNS:,} columns. Write .parquet.")
    header = [
        name + CONTINUED * (part > 0)
        for name, width in zip(table.columns, widths, strict=True)
        for part in range(width)
    ]
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    with xlsxwriter.Workbook(path, options) as workbook:
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}

        def add_sheet() -> Any:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for column in with_times:  # in a column that is too narrow, Excel shows a date as ###
                sheet.set_column(starts[column], starts[column], 20)
            for column, name in enumerate(header):
                sheet.write_string(0, column, name)
            return sheet

        sheet, number = add_sheet(), 0
        for row in table.rows():
            sheet, number = (sheet, number + 1) if number + 1 < _SHEET_ROWS else (add_sheet(), 1)
            for start, cell in zip(starts, row, strict=False):
                for column, part in enumerate(_cell_parts(cell), start):
                    # Given a string, `write` could turn it into a formula or a link.
                    write = sheet.write_string if isinstance(part, str) else sheet.write
                    write(number, column, part, formats.get(type(part)))


def _fits_a_sheet(cell: object) -> bool:
    """Tell whether a cell is a number, a truth value or a time that a workbook holds exactly."""
    match cell:
        case float():
            return math.isfinite(cell)
        case int():
            return len(str(abs(cell))) <= _CELL_DIGITS
        case Decimal():
            return cell.is_finite() and len(cell.as_tuple().digits) <= _CELL_DIGITS
        case datetime.datetime():
            return cell.tzinfo is None and cell.date() >= _FIRST_DAY
        case datetime.date():
            return cell >= _FIRST_DAY
        case datetime.time():
            return cell.tzinfo is None
    return isinstance(cell, datetime.timedelta) and cell.days >= 0


def _cell_parts(value: object) -> Sequence[object]:
    if not isinstance(value, str) and _fits_a_sheet(value):
        return [value]
    cell, half = value_cell(value), _CELL_CHARACTERS // 2
    if len(cell) <= half or len(cell.encode("utf-16-le")) <= 2 * _CELL_CHARACTERS:
        return [cell] if cell else []
    return [cell[start : start + half] for start in range(0, len(cell), half)]
