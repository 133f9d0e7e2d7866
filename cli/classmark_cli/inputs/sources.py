"""Reads the files, folders, URLs and standard input of a command line as one stream of records."""

import dataclasses
import os.path
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from classmark.errors import Invalid
from classmark.readers import Layout, ReadOptions, Record, read_path, read_stream
from classmark.readers.columns.names import role_of
from classmark.readers.records import with_place
from classmark_cli.output import terminal

_SHOWN = 10  # of each kind of message


class Inputs:
    """Iterates over the records of all inputs, and prints once what the readers guessed."""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self._names, self.options = names, options
        self._printed: set[str] = set()
        self.single_records: list[Record] = []  # from the first few inputs that held only one record
        self.layout: Layout | None = None  # of the last table read
        for name in names:
            # `Path.exists` raises on a text that is too long for a file name.
            if name != "-" and not is_url(name) and not os.path.exists(name):  # noqa: PTH110
                raise Invalid(
                    "unreadable_file",
                    f"There is no file {name[:200]}. A URL starts with https://, and - reads a piped text.",
                )

    def __iter__(self) -> Iterator[Record]:
        for name in self._names:
            record, count = None, 0
            for record in self._read(name):
                count += 1
                if record.layout and record.layout is not self.layout:
                    self.layout = record.layout
                    self._print_once(_describe_guesses(record.layout))
                    self._print_once(self._missing_features(record))
                for note in record.notes:
                    self._print_once(note, f"{record.place}: ")
                yield record
            if record is None:
                terminal.note(f"{'Standard input' if name == '-' else name} holds no documents.")
            elif count == 1 and len(self.single_records) < _SHOWN:
                self.single_records.append(record)

    @property
    def file_names(self) -> str:
        """The names of the files and folders among the inputs."""
        return ", ".join(
            Path(name).absolute().name for name in self._names if name != "-" and not is_url(name)
        )

    def choose_feature_columns(self, given: Sequence[str] | None, of_project: Sequence[str]) -> None:
        """Choose the columns to read as metadata features.

        Columns in `given` must exist. If it is None, those in `of_project` are read where a table has them.
        """
        columns = list(filter(None, of_project if given is None else given))
        self.options = dataclasses.replace(self.options, feature_columns=columns, needs_features=bool(given))

    def _missing_features(self, record: Record) -> str:
        assert record.layout
        missing = [name for name in self.options.feature_columns if name not in record.layout.features]
        if not missing or "metadata" in record.layout.roles:
            return ""
        return f"The model also reads {', '.join(missing)}, but the table has no such column."

    def how_to_label(self) -> str:
        """Return advice on where the labels go, for the kind of input that was read."""
        if self.layout:
            columns = ", ".join(column[:40] for column in self.layout.columns[:60])
            may_lack_header = self.options.header and sum(map(bool, map(role_of, self.layout.columns))) < 2
            hint = " (after --no-header, if the first row is a document)" if may_lack_header else ""
            hint += ", or repeat it for 0/1 columns" if len(self.layout.columns) > 3 else ""
            return f"The columns are {columns}. Choose one with --label-column{hint}"
        return "Put each category's files in a folder of its own, and name the folder above those"

    def _read(self, name: str) -> Iterator[Record]:
        if name == "-":
            return read_stream(sys.stdin.buffer, "standard input", self.options)
        if is_url(name):
            return iter([Record(name, {"url": name})])
        return read_path(Path(name), self.options)

    def _print_once(self, message: str, first_place: str = "") -> None:
        if message and message not in self._printed and len(self._printed) < _SHOWN:
            self._printed.add(message)
            terminal.note(first_place + message)


class Problems:
    """Prints the first few problems with records, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, place: str, message: str) -> None:
        self.count += 1
        if self.count <= _SHOWN:
            terminal.note(with_place(place, message))
        elif self.count == _SHOWN + 1:
            terminal.note("Further problems are only counted.")


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def describe_columns(layout: Layout, roles: Iterable[str]) -> str:
    """Say which columns give these fields, as in "text from Body, labels from Queue"."""
    names = {role: layout.roles[role] for role in roles}
    return ", ".join(
        f"{role} from {' + '.join(columns[:8])}{f' and {len(columns) - 8} more' if len(columns) > 8 else ''}"
        for role, columns in names.items()
    )


def _describe_guesses(layout: Layout) -> str:
    """Say which columns were chosen for which fields, leaving out a column that has its field's name."""
    guessed = [
        role
        for role, columns in layout.roles.items()
        if columns[0].lower() not in (role, role.removesuffix("s")) or len(columns) > 1
    ]
    return f"Reading {describe_columns(layout, guessed)}." if guessed else ""
