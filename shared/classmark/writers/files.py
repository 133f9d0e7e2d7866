"""Writes a file in the format that its extension names.

An `Output` turns each item into a JSON value or a row of cells, whichever the format needs. Workbooks and
Parquet keep a cell's type, and a text is never turned into a number or a formula. The file appears only once
it is complete.
"""

import contextlib
import csv
import gzip
import itertools
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from classmark.messages.validation import encode
from classmark.writers.cells import Table, value_cell
from classmark.writers.parquet import write_parquet
from classmark.writers.workbook import write_workbook

T = TypeVar("T")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋－＠-](?!\d+(?:[.,]\d+)?\Z)|\s*[=@]")


@dataclass(frozen=True)
class Output(Generic[T]):
    """How the items of a file are written."""

    to_json: Callable[[T], object]
    to_cells: Callable[[T], Mapping[str, object]]
    # Given the columns that occur in any row, returns the file's columns in order.
    order_columns: Callable[[list[str]], list[str]]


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
                    spool.writelines(map(pickle.dumps, rows))

                def spooled_rows() -> Iterator[list[Any]]:
                    end, _ = spool.seek(0, os.SEEK_END), spool.seek(0)
                    while spool.tell() < end:
                        yield list(map(pickle.load(spool).get, columns))

                yield add
                columns = output.order_columns(list(seen))
                write = (
                    partial(_write_delimited, delimiter=delimiter) if delimiter else _TABLE_WRITERS[ending]
                )
                write(draft, Table(columns, spooled_rows))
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


def ending_of(path: Path) -> str:
    """Return the one of `ENDINGS` that a file's name has, or an empty string."""
    return next((end for end in ENDINGS if path.name.lower().endswith(end)), "")


def _json_lines(values: Iterable[object]) -> bytes:
    return b"".join(encode(value) + b"\n" for value in values)


def _write_delimited(path: Path, table: Table, delimiter: str) -> None:
    # The mark at the start tells Excel that the text is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in itertools.chain([table.columns], table.rows()):
            # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
            writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in map(value_cell, row))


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


_TABLE_WRITERS: dict[str, Callable[[Path, Table], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": write_workbook,
    ".parquet": write_parquet,
}
_JSON_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".json": _open_array,
    ".jsonl": contextlib.nullcontext,
    ".jsonl.gz": lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file),
    ".jsonl.zst": _open_zstd,
}
ENDINGS = (*_TABLE_WRITERS, *_JSON_OPENERS)
