"""The files, folders, URLs and standard input named on a command line, as one stream of records."""

import os.path
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from classmark.errors import Invalid
from classmark.readers import Layout, ReadOptions, Record, read_path, read_stream
from classmark_cli.output import terminal

_SHOWN = 10  # of each kind of message


class Inputs:
    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self._names, self.options = names, options
        self._told: set[str] = set()
        self.layout: Layout | None = None  # of the last table read
        for name in names:
            # Path's own test raises on a text that is too long for a name.
            if name != "-" and not is_url(name) and not os.path.exists(name):  # noqa: PTH110
                raise Invalid(
                    "unreadable_file",
                    f"There is no file {name[:200]}. A URL starts with https://, and - reads a piped text.",
                )

    def __iter__(self) -> Iterator[Record]:
        for name in self._names:
            record = None
            for record in self._read(name):
                if record.layout and record.layout is not self.layout:
                    self.layout = record.layout
                    self._tell(_describe(record.layout))
                for note in record.notes:
                    self._tell(note, f"{record.place}: ")
                yield record
            if record is None:
                terminal.note(f"{'Standard input' if name == '-' else name} holds no documents.")

    def how_to_label(self) -> str:
        if self.layout:
            return f"The columns are {', '.join(self.layout.columns[:60])}. Choose one with --label-column"
        return "Put each category's files in a folder of its own, and name the folder above those"

    def _read(self, name: str) -> Iterator[Record]:
        if name == "-":
            return read_stream(sys.stdin.buffer, "standard input", self.options)
        if is_url(name):
            return iter([Record(name, {"url": name})])
        return read_path(Path(name), self.options)

    def _tell(self, message: str, first_place: str = "") -> None:
        if message and message not in self._told and len(self._told) < _SHOWN:
            self._told.add(message)
            terminal.note(first_place + message)


class Problems:
    """Shows the first few, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, place: str, message: str) -> None:
        self.count += 1
        if self.count <= _SHOWN:
            terminal.note(with_place(place, message))
        elif self.count == _SHOWN + 1:
            terminal.note("Further problems are only counted.")


def with_place(place: str, message: str) -> str:
    """A reader's messages start with their place; the service's do not."""
    return message if message.startswith(place) else f"{place}: {message}"


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _describe(layout: Layout) -> str:
    """Which column gives what, unless their names say so."""
    guessed = [
        f"{role} from {' + '.join(columns)}"
        for role, columns in layout.roles.items()
        if columns[0].lower() not in (role, role.removesuffix("s")) or len(columns) > 1
    ]
    return f"Reading {', '.join(guessed)}." if guessed else ""
