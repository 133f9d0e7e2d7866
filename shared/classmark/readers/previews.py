"""Previews a file, so that the user can confirm its columns before it is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from typing import Any

from classmark import limits
from classmark.readers.columns.names import cell_text
from classmark.readers.columns.roles import UnclearColumns
from classmark.readers.formats import read_stream
from classmark.readers.records import Layout, ReadOptions
from classmark.readers.source import Readable

_ROWS, _CELL_LENGTH = 5, 200


@dataclass(frozen=True)
class Preview:
    """A file's columns, their roles and its first rows."""

    columns: list[str]  # empty for a file that is no table
    roles: dict[str, list[str]]  # from a document's field to the columns that give it
    rows: list[list[str]]
    unclear: str | None = None  # why the roles could not be guessed
    notes: Sequence[str] = ()  # what reading a table guesses or leaves out


def preview(
    file: Readable, name: str, options: ReadOptions | None = None, max_bytes: int | None = None
) -> Preview:
    """Read the start of a file. Unclear columns are no error here: the preview offers them."""
    stream = read_stream(file, name, options, max_bytes)
    try:
        records = list(islice(stream, _ROWS))
        further_rows = takewhile(lambda record: record.layout, islice(stream, limits.REQUEST_DOCUMENTS))
        notes = dict.fromkeys(note for record in chain(records, further_rows) for note in record.notes)
    except UnclearColumns as error:
        return Preview(
            list(error.columns), roles={}, rows=_shortened(error.columns, error.rows), unclear=error.detail
        )
    layout = next((record.layout for record in records if record.layout), Layout((), {}))
    rows = _shortened(layout.columns, [record.row for record in records if record.row])
    roles = {role: list(names) for role, names in layout.roles.items()}
    return Preview(list(layout.columns), roles, rows, notes=list(notes))


def _shortened(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    return [[cell_text(row.get(column))[:_CELL_LENGTH] for column in columns] for row in rows[:_ROWS]]
