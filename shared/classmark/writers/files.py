"""Writes a file in the format that its name asks for.

The caller gives each item as a JSON value and as a row of cells; the format takes the one that it needs.
Every cell is written as text, and a file appears only once it is whole.
"""

import contextlib
import csv
import gzip
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import msgspec

from classmark.errors import TooLarge
from classmark.messages.validation import encode
from classmark.readers import cell_text

T = TypeVar("T")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋－＠-](?!\d+(?:[.,]\d+)?\Z)|\s*[=@]")
_SHEET_ROWS, _SHEET_COLUMNS = 1 << 20, 1 << 14  # Excel's limits
_CELL_CHARACTERS = 32_767  # Excel's limit, in which an emoji counts twice
_ROW_GROUP_CHARACTERS = 8 << 20


@dataclass(frozen=True)
class Output(Generic[T]):
    """How the items of a file are written."""

    to_json: Callable[[T], object]
    to_cells: Callable[[T], Mapping[str, str]]
    order_columns: Callable[[list[str]], list[str]]  # from those that some row has to those of the file


@dataclass(frozen=True)
class _Table:
    columns: list[str]
    rows: Callable[[], Iterator[list[str]]]  # each call starts from the first


@contextlib.contextmanager
def open_output(
    path: Path, output: Output[T], delimiter: str | None = None
) -> Iterator[Callable[[Iterable[T]], object]]:
    """Give a function that adds items to the file, which is completed when the block ends without error.

    With a `delimiter`, it is delimited text whatever its name.
    """
    draft, ending = path.with_name(f".{path.name}.unfinished"), ending_of(path)
    try:
        if ending in _JSON_OPENERS:
            with draft.open("wb") as raw, _JSON_OPENERS[ending](raw) as file:
                yield lambda items: file.write(_json_lines(map(output.to_json, items)))
        else:
            # Rows wait in a spool, because a later one may bring another column.
            with tempfile.TemporaryFile(dir=path.parent) as spool:
                seen: dict[str, object] = {}

                def add(items: Iterable[T]) -> None:
                    rows = list(map(output.to_cells, items))
                    seen.update(dict.fromkeys(itertools.chain.from_iterable(rows)))
                    spool.write(_json_lines(rows))

                def spooled_rows() -> Iterator[list[str]]:
                    spool.seek(0)
                    for cells in map(msgspec.json.decode, spool):
                        yield [cells.get(column, "") for column in columns]

                yield add
                columns = output.order_columns(list(seen))
                write = (
                    partial(_write_delimited, delimiter=delimiter) if delimiter else _TABLE_WRITERS[ending]
                )
                write(draft, _Table(columns, spooled_rows))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, items: Iterable[T], output: Output[T], delimiter: str | None = None) -> int:
    """Write all the items to a file, and return how many they were."""
    count, remaining = 0, iter(items)
    with open_output(path, output, delimiter) as add:
        while some := list(itertools.islice(remaining, 100)):
            add(some)
            count += len(some)
    return count


def value_cell(value: object) -> str:
    """Return any value as a cell: a list or an object as JSON, which the readers decode again."""
    return encode(value).decode() if isinstance(value, list | dict) else cell_text(value)


def ending_of(path: Path) -> str:
    """Return the one of `ENDINGS` that a file's name has, or an empty string."""
    return next((end for end in ENDINGS if path.name.lower().endswith(end)), "")


def _json_lines(values: Iterable[object]) -> bytes:
    return b"".join(encode(value) + b"\n" for value in values)


def _write_delimited(path: Path, table: _Table, delimiter: str) -> None:
    # The mark at the start tells Excel that the text is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in itertools.chain([table.columns], table.rows()):
            # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
            writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in row)


def _write_parquet(path: Path, table: _Table) -> None:
    """Write every column as strings, and an empty cell as null."""
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema([(column, pyarrow.string()) for column in table.columns])
    with path.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        for rows in _row_groups(table.rows()):
            columns = [[cell or None for cell in column] for column in zip(*rows, strict=True)]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _row_groups(rows: Iterator[list[str]]) -> Iterator[list[list[str]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(map(len, row)) + 50 * len(row)  # a short string takes more memory than its characters
        if size >= _ROW_GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _write_workbook(path: Path, table: _Table) -> None:
    """Lose nothing to Excel's limits: long texts go on in further columns, and rows on further sheets."""
    import xlsxwriter

    from classmark.readers.tables.spreadsheet import CONTINUED

    widths = [1] * len(table.columns)
    for row in table.rows():
        widths = [max(width, len(_cell_parts(cell))) for width, cell in zip(widths, row, strict=True)]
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

        def add_sheet() -> Any:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(header):
                sheet.write_string(0, column, name)
            return sheet

        sheet, number = add_sheet(), 0
        for row in table.rows():
            sheet, number = (sheet, number + 1) if number + 1 < _SHEET_ROWS else (add_sheet(), 1)
            for start, cell in zip(starts, row, strict=False):
                for column, part in enumerate(_cell_parts(cell), start):
                    sheet.write_string(number, column, part)


def _cell_parts(cell: str) -> list[str]:
    half = _CELL_CHARACTERS // 2
    if len(cell) <= half or len(cell.encode("utf-16-le")) <= 2 * _CELL_CHARACTERS:
        return [cell] if cell else []
    return [cell[start : start + half] for start in range(0, len(cell), half)]


def _open_zstd(file: IO[bytes]) -> Any:
    from classmark.readers.compressed import import_zstd

    return import_zstd().open(file, "wb")


@contextlib.contextmanager
def _open_array(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Give a file for JSON Lines, which become one array when the block ends."""
    with tempfile.TemporaryFile() as lines:
        yield lines
        lines.seek(0)
        file.write(b"[")
        file.writelines((b",\n" if number else b"\n") + line[:-1] for number, line in enumerate(lines))
        file.write(b"\n]\n")


_TABLE_WRITERS: dict[str, Callable[[Path, _Table], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
_JSON_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".json": _open_array,
    ".jsonl": contextlib.nullcontext,
    ".jsonl.gz": lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file),
    ".jsonl.zst": _open_zstd,
}
ENDINGS = (*_TABLE_WRITERS, *_JSON_OPENERS)
