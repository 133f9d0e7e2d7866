"""Writes a table as Parquet."""

import datetime
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from classmark.writers.cells import Table, value_cell

_ARROW_TIMES: dict[type, str] = {
    datetime.date: "date32",
    datetime.datetime: "timestamp[us]",
    datetime.time: "time64[us]",
    datetime.timedelta: "duration[us]",
}
_DECIMAL_DIGITS = 38  # of Arrow's decimal128
_ROW_GROUP_CHARACTERS = 8 << 20


def write_parquet(path: Path, table: Table) -> None:
    """Write each column in the one type that its cells have, or else as strings. An empty cell is null."""
    import pyarrow
    from pyarrow import parquet

    kinds: list[set[object]] = [set() for _ in table.columns]
    for row in table.rows():
        for seen, cell in zip(kinds, row, strict=True):
            seen.add(_kind(cell))
    types = list(map(_column_type, kinds))
    schema = pyarrow.schema(zip(table.columns, types, strict=True))
    with path.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        for rows in _row_groups(table.rows()):
            columns = [
                [None if cell == "" else cell for cell in (map(value_cell, cells) if is_text else cells)]
                for is_text, cells in zip(
                    map(pyarrow.types.is_string, types), zip(*rows, strict=True), strict=True
                )
            ]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _column_type(kinds: set[object]) -> Any:
    """Return the Arrow type that holds cells of these kinds exactly."""
    import pyarrow

    match list(kinds - {None}):
        case [Decimal() as unit]:
            return pyarrow.decimal128(_DECIMAL_DIGITS, -unit.adjusted())
        case ["zoned"]:
            return pyarrow.timestamp("us", "UTC")
        case [str(alias)]:
            return pyarrow.type_for_alias("int64" if alias == "long" else alias)
        case ["int64", "double"] | ["double", "int64"]:
            return pyarrow.float64()
        case ["int64", "long"] | ["long", "int64"]:
            return pyarrow.int64()
    return pyarrow.string()


def _kind(cell: object) -> object:
    """Return a cell's kind for `_column_type`: usually the name of an Arrow type, or None if it is empty.

    A decimal gives its smallest unit, such as 0.01. A 64-bit integer that no float holds exactly gives
    "long", and a time with a zone gives "zoned".
    """
    match cell:
        case None | "":
            return None
        case bool():
            return "bool"
        case int():
            return "int64" if abs(cell) <= 1 << 53 else "long" if abs(cell) < 1 << 63 else "string"
        case float():
            return "double"
        case Decimal():
            _, digits, exponent = cell.as_tuple()
            if isinstance(exponent, int) and 0 <= -exponent <= _DECIMAL_DIGITS >= len(digits):
                return Decimal(1).scaleb(exponent)
        case datetime.datetime() if cell.tzinfo:
            return "zoned"
    return _ARROW_TIMES.get(type(cell), "string")


def _row_groups(rows: Iterator[list[Any]]) -> Iterator[list[list[Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        # A short string takes more memory than its characters.
        size += sum(len(value_cell(cell)) + 50 for cell in row)
        if size >= _ROW_GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group
