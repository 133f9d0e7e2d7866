"""Reads Parquet files a few rows at a time, with the class names that Hugging Face's hub stores in them."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import pyarrow
from pyarrow import parquet

from classmark.readers.columns.names import role_of
from classmark.readers.columns.objects import Item, read_objects
from classmark.readers.records import Record
from classmark.readers.source import Budget, Source, damaged

_BATCH_ROWS = 64
_BUFFER_BYTES = 1 << 20  # without a buffer, a row group's whole column is loaded


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each row."""
    with source.seekable_file() as file:
        if source.budget.sandbox:  # a few kilobytes can describe gigabytes
            source.run_limited(_check_size, file.read())
        try:
            table = _open(file)
            class_names = _class_names(table.schema_arrow.metadata or {})
            has_label_column = "labels" in map(role_of, table.schema_arrow.names)
            annotated = [] if has_label_column else list(class_names)
            yield from read_objects(source.name, _rows(source, table, class_names), source.options, annotated)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise damaged(source.name, error) from error


def _open(file: IO[bytes]) -> Any:
    return parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def _batches(table: Any) -> Iterator[Any]:
    """Yield batches of rows, one row group at a time, since a reader of several keeps them in memory."""
    for group in range(table.num_row_groups):
        yield from table.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False)


def _check_size(data: bytes, name: str, budget: Budget) -> None:
    """Count the rows' decoded size against the budget, which raises `OverBudget` if they are too large."""
    with suppress(pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, OSError):  # the reading reports it
        for batch in _batches(_open(io.BytesIO(data))):
            plain = [
                c.dictionary_decode() if pyarrow.types.is_dictionary(c.type) else c for c in batch.columns
            ]
            budget.spend(sum(column.nbytes + len(column) for column in plain), name)


def _rows(source: Source, table: Any, class_names: dict[str, list[str]]) -> Iterator[Item]:
    number = 0
    for batch in _batches(table):
        columns = {
            name: _cells(column, class_names.get(name))
            for name, column in zip(batch.schema.names, batch.columns, strict=True)
        }
        for cells in zip(*columns.values(), strict=True):
            number += 1
            yield f"{source.name} row {number}", dict(zip(columns, cells, strict=True))


def _cells(column: Any, class_names: list[str] | None) -> list[Any]:
    if pyarrow.types.is_timestamp(column.type):  # Python has no nanoseconds
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    cells: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    if class_names:
        return [_class_name(cell, class_names) for cell in cells]
    return cells if pyarrow.types.is_string(column.type) else list(map(_as_json, cells))


def _as_json(cell: Any) -> Any:
    """Convert a cell to JSON types. Bytes are decoded as UTF-8, and become None if they are not text."""
    if isinstance(cell, dict):
        return {str(key): _as_json(value) for key, value in cell.items()}
    if isinstance(cell, list):
        return list(map(_as_json, cell))
    if isinstance(cell, bytes):
        with suppress(UnicodeDecodeError):
            return cell.decode()
        return None
    return cell


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Return the names of the classes for each column that holds their numbers."""
    found = {}
    with suppress(KeyError, TypeError, AttributeError, ValueError):  # another program wrote the file
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            match feature:
                case {"names": list(names)} | {"feature": {"names": list(names)}} | [{"names": list(names)}]:
                    found[column] = list(map(str, names))
    return found


def _class_name(cell: Any, names: list[str]) -> Any:
    """Return the name of a class, or of each in a list. The hub marks an unlabelled row with -1."""
    if not isinstance(cell, list):
        return (names[cell] if 0 <= cell < len(names) else None) if isinstance(cell, int) else cell
    if len(cell) == len(names) > 2 and all(each in (0, 1) for each in cell):  # a flag for each class
        return [name for name, is_set in zip(names, cell, strict=True) if is_set]
    return [_class_name(each, names) for each in cell]
