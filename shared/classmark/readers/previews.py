"""Reads an upload within its limits, and previews one, so that the user can confirm how it is read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from classmark import limits
from classmark.errors import Invalid, TooLarge
from classmark.messages import validation
from classmark.readers.columns.names import cell_text
from classmark.readers.columns.roles import UnclearColumns
from classmark.readers.formats import read_stream
from classmark.readers.records import Findings, Layout, ReadOptions, Record, with_place
from classmark.readers.source import Readable

_ROWS, _CELL_LENGTH, _PROBLEMS = 5, 200, 20


@dataclass
class Preview:
    """A file's columns, their roles, its first rows, and counts over all its rows."""

    columns: list[str] = field(default_factory=list)  # empty for a file that is no table
    roles: dict[str, list[str]] = field(default_factory=dict)  # from a document's field to its columns
    rows: list[list[str]] = field(default_factory=list)
    # For a file that is no table: [first words, labels] of its first documents.
    examples: list[list[str]] = field(default_factory=list)
    unclear: str | None = None  # why the roles could not be guessed; nothing is counted then
    notes: list[str] = field(default_factory=list)  # what reading it guesses or leaves out
    total: int = 0  # rows, or other items
    repeats: int = 0  # rows with the id and content of an earlier one
    unreadable: int = 0
    problems: list[str] = field(default_factory=list)  # of the first unreadable rows
    labelled: int = 0  # rows with labels
    header_row: int | None = None
    findings: Findings = field(default_factory=Findings)


def read_upload(
    file: Readable, name: str, options: ReadOptions, findings: Findings | None = None
) -> Iterator[Record]:
    """Yield an uploaded file's records. Raise `TooLarge` as soon as it passes a limit."""
    for number, record in enumerate(read_stream(file, name, options, limits.REQUEST_BYTES, findings)):
        if number == limits.UPLOAD_DOCUMENTS:
            raise TooLarge(
                "too_many_documents",
                f"An upload holds at most {number:,} documents. Split {name}, or use the command line.",
            )
        yield record


def preview(file: Readable, name: str, options: ReadOptions | None = None) -> Preview:
    """Read a file and describe it. If its columns' roles are unclear, set `unclear` instead of raising."""
    found, layout = Preview(), Layout((), {})
    first_rows: list[Mapping[str, Any]] = []
    notes: dict[str, None] = {}
    seen: set[tuple[str, str]] = set()  # ids with their content's hash
    try:
        for record in read_upload(file, name, options or ReadOptions(), found.findings):
            found.total += 1
            notes |= dict.fromkeys(record.notes)
            if record.layout and not layout.columns:
                layout = record.layout
            if record.row and len(first_rows) < _ROWS:
                first_rows.append(record.row)
            try:
                document, labels = _validated(record)
            except Invalid as error:
                found.unreadable += 1
                if found.unreadable <= _PROBLEMS:
                    found.problems.append(with_place(record.place, error.detail))
                continue
            seen.add((document.id, document.content_hash()))
            found.labelled += bool(labels)
            if not record.row and len(found.examples) < _ROWS:
                words = document.title or document.text or document.url or record.place
                found.examples.append([words[:_CELL_LENGTH], "; ".join(labels)[:_CELL_LENGTH]])
    except UnclearColumns as error:
        rows = _shortened(error.columns, error.rows)
        return Preview(list(error.columns), rows=rows, unclear=error.detail, findings=found.findings)
    found.columns, found.header_row = list(layout.columns), layout.header_row
    found.roles = {role: list(names) for role, names in layout.roles.items()}
    found.rows, found.notes = _shortened(layout.columns, first_rows), list(notes)
    found.repeats = found.total - found.unreadable - len(seen)
    return found


def _validated(record: Record) -> tuple[validation.ValidDocument, list[str]]:
    """Return a record's document and labels. Raise `Invalid` if the service would refuse it."""
    if record.problem:
        raise Invalid(record.problem.code, record.problem.detail)
    document = validation.parse(validation.encode(record.document))
    return document, validation.labels_of(document) or []


def _shortened(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    return [[cell_text(row.get(column))[:_CELL_LENGTH] for column in columns] for row in rows[:_ROWS]]
