"""Excel and OpenDocument workbooks."""

import contextlib
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from classmark.errors import Invalid, Unsupported
from classmark.readers.columns.grid import HEADER_WITHIN, Row, read_table
from classmark.readers.columns.names import known_names
from classmark.readers.records import Record
from classmark.readers.sandbox import Confined, Stopped
from classmark.readers.source import OverBudget, Source


def read(source: Source) -> Iterator[Record]:
    with source.spooled() as file:
        try:
            if source.budget.confined:
                _try_loading(source.budget.confined, source, file)
            sheets = _table_sheets(source, CalamineWorkbook.from_filelike(file))
        except PasswordError:
            raise Unsupported("encrypted_file", f"{source.name} has a password. Save it without.") from None
        except (CalamineError, OSError) as error:
            raise Invalid(
                "damaged_file", f"{source.name} is not a readable workbook ({error}). Save it as XLSX or CSV."
            ) from error
    for sheet in sheets:
        name = f"{source.name} sheet {sheet.name}" if len(sheets) > 1 else source.name
        yield from read_table(name, _rows(source, name, sheet), source.options)


def _rows(source: Source, name: str, sheet: CalamineSheet) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        source.budget.spend(
            len(cells) + sum(len(cell) for cell in cells if isinstance(cell, str)), source.name
        )
        yield f"{name} row {number}", cells


def _try_loading(confined: Confined, source: Source, file: IO[bytes]) -> None:
    """A few kilobytes can describe gigabytes, and the loader aborts its process when memory runs out."""
    data = file.read()
    try:
        confined.call(_load, data, memory=int(4 * source.budget.limit) + 2 * len(data) + (64 << 20))
    except Stopped:
        raise OverBudget(
            "file_too_large",
            f"{source.name} expands past what an upload may, or is damaged. Save it as CSV.",
        ) from None
    file.seek(0)


def _load(data: bytes) -> None:
    sheets = []
    with contextlib.suppress(CalamineError):  # the real reading reports it
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            with contextlib.suppress(CalamineError):
                sheets.append(workbook.get_sheet_by_name(name, load_merged_cells=False))


def _table_sheets(source: Source, workbook: CalamineWorkbook) -> list[CalamineSheet]:
    """The sheet that was named; else those whose header looks most like one, which leaves out notes."""
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted := source.options.sheet:
        if wanted not in workbook.sheet_names:
            listed = ", ".join(workbook.sheet_names)
            raise Invalid("unknown_sheet", f"{source.name} has no sheet {wanted}. Its sheets are {listed}.")
        names = [wanted]
    sheets = [
        sheet for name in names if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height
    ]
    merits = [
        max(known_names(cells, source.options) for cells in islice(sheet.iter_rows(), HEADER_WITHIN))
        for sheet in sheets
    ]
    if not any(merits):
        return sorted(sheets, key=lambda sheet: -sheet.height)[:1]
    return [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
