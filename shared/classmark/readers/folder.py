"""Reads a path: a file, or a folder whose first level of folders names the categories."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from classmark.errors import ClassmarkError, Invalid
from classmark.readers.formats import read_source
from classmark.readers.records import ReadOptions, Record, bad_record
from classmark.readers.repeats import check_repeats
from classmark.readers.source import Budget, OverBudget, Source, open_file

OpenSource = Callable[[IO[bytes], str], Source]


def read_path(path: Path, options: ReadOptions | None = None) -> Iterator[Record]:
    """Yield the records of a file or folder. In a folder, an unreadable file is a record with a problem."""
    options = options or ReadOptions()
    return check_repeats(_read_all(path, partial(Source, options=options, budget=Budget())), options)


def _read_all(path: Path, open_source: OpenSource) -> Iterator[Record]:
    if not path.is_dir():
        yield from _read_file(partial(_open, path), open_source, _name(path))
        return
    for file in _files(path, ()):
        folders = [_name(part) for part in file.relative_to(path).parts[:-1]]
        yield from read_member(partial(_open, file), open_source, _name(file), folders)


def read_member(
    opener: Callable[[], IO[bytes]], open_source: OpenSource, name: str, folders: Sequence[str]
) -> Iterator[Record]:
    """Yield the records of one file among many. Without a label column, its outermost folder labels them."""
    record = None
    try:
        for record in _read_file(opener, open_source, name):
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
    """Tell whether a file or folder is one that an operating system or an editor keeps for itself."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read_file(opener: Callable[[], IO[bytes]], open_source: OpenSource, name: str) -> Iterator[Record]:
    with open_file(opener, name) as file:
        yield from read_source(open_source(file, name))


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files in a fixed order, following links unless they lead back up."""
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
    """Return a name that can be sent as JSON, whatever bytes the file system holds."""
    return os.fsencode(path).decode(errors="replace")
