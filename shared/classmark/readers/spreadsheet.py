"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from classmark.errors import Invalid, Unsupported
from classmark.readers.names import known_names
from classmark.readers.records import Record
from classmark.readers.source import DAMAGE, Source
from classmark.readers.table import HEADER_WITHIN, read_table


def read(source: Source) -> Iterator[Record]:
    with source.spooled() as file:
        try:
            _charge_expansion(source, file)
            sheets = _table_sheets(source, CalamineWorkbook.from_filelike(file))
        except PasswordError:
            raise Unsupported("encrypted_file", f"{source.name} has a password. Save it without.") from None
        except (CalamineError, RuntimeError, *DAMAGE) as error:
            raise Invalid(
                "damaged_file", f"{source.name} is not a readable workbook ({error}). Save it as XLSX or CSV."
            ) from error
    for sheet in sheets:
        name = f"{source.name} sheet {sheet.name}" if len(sheets) > 1 else source.name
        rows = ((f"{name} row {number}", cells) for number, cells in enumerate(sheet.iter_rows(), 1))
        yield from read_table(name, rows, source.options)


def _charge_expansion(source: Source, file: IO[bytes]) -> None:
    """Measure by unpacking, since the sizes that a zip file declares may be false."""
    if source.budget.limit < float("inf") and source.head.startswith(b"PK"):
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                with archive.open(member) as content:
                    while block := content.read(1 << 20):
                        source.budget.spend(len(block), source.name)
        file.seek(0)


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
    for sheet in sheets:
        source.budget.spend(sheet.height * sheet.width, source.name)
    merits = [
        max(known_names(cells, source.options) for cells in islice(sheet.iter_rows(), HEADER_WITHIN))
        for sheet in sheets
    ]
    if not any(merits):
        return sorted(sheets, key=lambda sheet: -sheet.height)[:1]
    return [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
