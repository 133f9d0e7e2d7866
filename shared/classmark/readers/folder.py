"""A path: a file, or a folder whose first level names the categories."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from classmark.errors import ClassmarkError, Invalid
from classmark.readers.formats import read_source
from classmark.readers.records import ReadOptions, Record, bad_record
from classmark.readers.repeats import mind_repeats
from classmark.readers.source import Budget, OverBudget, Source

OpenSource = Callable[[IO[bytes], str], Source]


def read_path(path: Path, options: ReadOptions | None = None) -> Iterator[Record]:
    """As `read_stream`. In a folder, a file that cannot be read is one record with a problem."""
    options = options or ReadOptions()
    return mind_repeats(_read_all(path, partial(Source, options=options, budget=Budget())), options)


def _read_all(path: Path, open_source: OpenSource) -> Iterator[Record]:
    if not path.is_dir():
        yield from _read_file(partial(_open, path), open_source, _name(path))
        return
    for file in _files(path, ()):
        folders = [_name(part) for part in file.relative_to(path).parts[:-1]]
        yield from read_member(partial(_open, file), open_source, _name(file), folders)


def read_member(
    open_file: Callable[[], IO[bytes]], open_source: OpenSource, name: str, folders: Sequence[str]
) -> Iterator[Record]:
    """The records of one file among many. Unless it has a label column, its outermost folder labels them."""
    record = None
    try:
        for record in _read_file(open_file, open_source, name):
            if folders and record.document and not (record.layout and "labels" in record.layout.roles):
                record.document["labels"] = [folders[0]]
            yield record
    except OverBudget:
        raise
    except ClassmarkError as error:
        yield Record(name, problem=error)
    else:
        if record is None:
            yield bad_record(name, "is empty.")


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read_file(open_file: Callable[[], IO[bytes]], open_source: OpenSource, name: str) -> Iterator[Record]:
    try:
        file = open_file()
    except OSError as error:
        raise Invalid("unreadable_file", f"{name} cannot be opened: {error.strerror}.") from error
    with file:
        yield from read_source(open_source(file, name))


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """In a fixed order, following links unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
    except OSError as error:
        raise Invalid("unreadable_file", f"{_name(folder)} cannot be opened: {error.strerror}.") from error
    for entry in entries:
        if entry.is_dir():
            yield from _files(entry, (*above, real))
        elif entry.is_file():
            yield entry


def _name(path: Path | str) -> str:
    """A name that can be sent as JSON, whatever bytes the file system holds."""
    return os.fsencode(path).decode(errors="replace")
