"""Reads Excel and OpenDocument workbooks."""

import contextlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetVisibleEnum,
)

from classmark.errors import Invalid, Unsupported
from classmark.readers.columns.grid import SAMPLE_ROWS, Row, find_header, read_grid
from classmark.readers.columns.names import cell_text, count_known_names, normalize_name
from classmark.readers.records import ReadOptions, Record
from classmark.readers.sandbox import Sandbox, Stopped
from classmark.readers.source import DAMAGE, OverBudget, Source

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last
CONTINUED = " (continued)"  # the suffix of a column that holds the rest of texts too long for one cell
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each row of the sheet that was named, or else of the sheets with documents."""
    sheets = _open_sheets(source)
    chosen = _document_sheets([sheet for sheet, _ in sheets], source.options)
    source.findings.sheets_read = chosen
    notes = _sheet_notes(chosen, [sheet.name for sheet, _ in sheets])
    for sheet, merges in sheets:
        if sheet.name in chosen:
            name = f"{source.name} sheet {sheet.name}" if len(chosen) > 1 else source.name
            for record in read_grid(name, _rows(source, name, sheet, merges), source.options):
                record.notes += notes
                yield record


def rows_by_sheet(source: Source) -> list[Iterator[Row]]:
    """Return the rows of the sheet that was named, or else of each visible one."""
    return [_rows(source, source.name, sheet, merges) for sheet, merges in _open_sheets(source)]


def _open_sheets(source: Source) -> list[tuple[CalamineSheet, list[Merge]]]:
    """Load the sheets, or raise an error that says why the workbook cannot be read."""
    with source.seekable_file() as file:
        try:
            if source.budget.sandbox:
                _check_size(source.budget.sandbox, source, file)
            return _load_sheets(source, file)
        except PasswordError:
            raise Unsupported("encrypted_file", f"{source.name} has a password. Save it without.") from None
        except (CalamineError, SyntaxError, ValueError, *DAMAGE) as error:
            raise Invalid(
                "damaged_file", f"{source.name} is not a readable workbook ({error}). Save it as XLSX or CSV."
            ) from error


def _check_size(sandbox: Sandbox, source: Source, file: IO[bytes]) -> None:
    """Try loading an uploaded workbook in the sandbox, and raise `OverBudget` if that passes its limits.

    A few kilobytes can expand to gigabytes, which would abort this process.
    """
    data = file.read()
    try:
        sandbox.call(_load_all, data, memory=int(4 * source.budget.limit) + 2 * len(data) + (64 << 20))
    except Stopped:
        raise OverBudget(
            "file_too_large",
            f"{source.name} expands past what an upload may, or is damaged. Save it as CSV.",
        ) from None
    file.seek(0)


def _load_all(data: bytes) -> None:
    sheets = []
    with contextlib.suppress(CalamineError):  # the real reading reports it
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            with contextlib.suppress(CalamineError):
                sheets.append(_load_sheet(workbook, name))


def _load_sheet(workbook: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Merge] | None]:
    """Return a sheet and its merged cells, which calamine does not give for OpenDocument."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False), None
    return sheet, sheet.merged_cell_ranges


def _load_sheets(source: Source, file: IO[bytes]) -> list[tuple[CalamineSheet, list[Merge]]]:
    """Return the sheet that was named, or else every visible one that is not empty."""
    workbook = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    source.findings.sheets = names
    if wanted := source.options.sheet:
        if wanted not in workbook.sheet_names:
            listed = ", ".join(workbook.sheet_names)
            raise Invalid("unknown_sheet", f"{source.name} has no sheet {wanted}. Its sheets are {listed}.")
        names = [wanted]
    sheets = [_load_sheet(workbook, name) for name in names]
    by_name = _opendocument_merges(source, file) if any(merges is None for _, merges in sheets) else {}
    return [(sheet, merges or by_name.get(sheet.name, [])) for sheet, merges in sheets if sheet.height]


def _opendocument_merges(source: Source, file: IO[bytes]) -> dict[str, list[Merge]]:
    """Return the cells that span several rows, by the name of their sheet."""
    from lxml import etree

    merges: dict[str, list[Merge]] = defaultdict(list)
    sheet, row = "", 0
    with zipfile.ZipFile(file) as archive, archive.open("content.xml") as content:
        tags = (f"{_TABLE}table", f"{_TABLE}table-row")
        xml = source.inner(content, source.name)
        events = etree.iterparse(xml, ("start", "end"), tag=tags, resolve_entities=False, recover=True)
        for event, element in events:
            if (event, element.tag) == ("start", tags[0]):
                sheet, row = element.get(f"{_TABLE}name", ""), 0
            elif (event, element.tag) == ("end", tags[1]):
                column = 0
                for cell in element.iterchildren(f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
                    if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        merges[sheet].append(((row, column), (row + height - 1, column)))
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
    return merges


def _document_sheets(sheets: Sequence[CalamineSheet], options: ReadOptions) -> list[str]:
    """Return the names of the sheets that hold documents, leaving out notes and lookup tables.

    The main sheet is the one with the most text, preferring those with the given columns or a known header.
    Other sheets are included if they have mostly the same columns.
    """
    if len(sheets) < 2:
        return [sheet.name for sheet in sheets]
    headers, merits = [], []
    for sheet in sheets:
        top = list(islice(sheet.iter_rows(), SAMPLE_ROWS))
        header = top[min((options.header_row or 1 + find_header(top, options)), len(top)) - 1]
        characters = sum(len(cell_text(cell)) for cells in top for cell in cells) * sheet.height / len(top)
        headers.append({normalize_name(cell_text(cell)) for cell in header} - {""})
        has_given = all(normalize_name(column) in headers[-1] for column in options.given_columns)
        merits.append((has_given, count_known_names(header, options) > 0 and sheet.height > 1, characters))
    main = headers[merits.index(max(merits))]
    return [
        sheet.name
        for sheet, header, merit in zip(sheets, headers, merits, strict=True)
        if merit == max(merits) or 2 * len(header & main) > len(header | main)
    ]


def _sheet_notes(chosen: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    if len(names) < 2:
        return ()
    others = [name for name in names if name not in chosen]
    left_out = f" Left out for their other columns: {', '.join(others)}." if others else ""
    return (f"Sheets read: {', '.join(chosen)}.{left_out} To read one, give --sheet.",)


def _rows(source: Source, name: str, sheet: CalamineSheet, merges: Sequence[Merge]) -> Iterator[Row]:
    """Yield the rows, each with the value of any merged cell that reaches down into it."""
    first_column = sheet.start[1] if sheet.start else 0
    starting = defaultdict(list)
    for (row, column), (last_row, _) in merges:
        if last_row > row and 0 <= column - first_column < sheet.width:
            starting[row].append((column - first_column, last_row))
    reaching: dict[int, tuple[int, Any]] = {}  # by column: the last row, and the value
    continued: list[int] = []
    cells: list[Any]
    for row, cells in enumerate(sheet.iter_rows()):
        if reaching and any(cell != "" for cell in cells):
            reaching = {column: merge for column, merge in reaching.items() if merge[0] >= row}
            for column, (_, value) in reaching.items():
                cells[column] = value
        reaching |= {column: (last_row, cells[column]) for column, last_row in starting.get(row, ())}
        source.budget.spend(len(cells) + sum(len(c) for c in cells if isinstance(c, str)), source.name)
        if row == 0:
            continued = [n for n, cell in enumerate(cells) if n and cell_text(cell).endswith(CONTINUED)]
        for column in reversed(continued):
            if (rest := cells.pop(column)) and row:
                cells[column - 1] = cell_text(cells[column - 1]) + cell_text(rest)
        yield f"{name} row {row + 1}", cells
