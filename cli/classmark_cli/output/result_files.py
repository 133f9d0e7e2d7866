"""Results written to a file, which appears only once it is whole."""

import contextlib
import csv
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import msgspec

from classmark.client.streaming import Answered
from classmark.readers import Record
from classmark.readers.columns.cells import cell_text
from classmark_cli.output.result_cells import result_cells

Write = Callable[[Answered], None]
_FORMULA = re.compile(r"[\t\r]|\s*[=+@＝＋－＠-](?!\d+(?:[.,]\d+)?\Z)|\s*[=@]")
_ALWAYS = {
    "categories": ("status", "labels", "guess", "score", "model", "error"),
    "clusters": ("status", "cluster", "cluster_id", "score", "model", "error"),
}


@contextlib.contextmanager
def result_file(path: Path) -> Iterator[Write]:
    draft = path.with_name(f".{path.name}.unfinished")
    try:
        if path.suffix.lower() == ".jsonl":
            with draft.open("wb") as file:

                def write(answered: Answered) -> None:
                    file.write(msgspec.json.Encoder().encode_lines(result for _, result in answered))

                yield write
        else:
            # The mark at the start tells Excel that the text is UTF-8.
            with (
                draft.open("w", encoding="utf-8-sig", newline="") as text,
                tempfile.TemporaryFile(dir=path.parent) as spool,
            ):
                table = _Table(spool)
                yield table.add
                table.write(text, "\t" if path.suffix.lower() == ".tsv" else ",")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class _Table:
    """Rows wait in a spool, because a later file or record may bring another column."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._columns: dict[str, None] = {}
        self._answers: dict[str, None] = {}

    def add(self, answered: Answered) -> None:
        rows = []
        for record, result in answered:
            own, answer = _input_cells(record), result_cells(result)
            self._columns |= dict.fromkeys(own)
            self._answers |= dict.fromkeys(answer)
            rows.append((own, answer))
        self._spool.write(msgspec.json.Encoder().encode_lines(rows))

    def write(self, file: IO[str], delimiter: str) -> None:
        usual = _ALWAYS["clusters" if "cluster" in self._answers else "categories"]
        answers = list(dict.fromkeys([*usual, *self._answers]))
        headings = [f"result_{name}" for name in answers]
        # An earlier run's results are replaced.
        columns = [column for column in self._columns if column not in headings]
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(_as_text, [*columns, *headings]))
        self._spool.seek(0)
        for own, answer in map(msgspec.json.decode, self._spool):
            writer.writerow(
                map(_as_text, [*(own.get(c, "") for c in columns), *(answer.get(a, "") for a in answers)])
            )


def _input_cells(record: Record) -> dict[str, str]:
    row: Mapping[str, Any] | None = record.row
    if row is None and record.layout is None:
        kept = ("id", "url", "title", "date", *(() if "metadata" in (record.document or {}) else ("text",)))
        row = {"source": record.place} | {
            name: value for name, value in (record.document or {}).items() if name in kept
        }
    return {
        column: msgspec.json.encode(cell).decode() if isinstance(cell, list | dict) else cell_text(cell)
        for column, cell in (row or {}).items()
    }


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
