"""Reads a path: a file, or a folder whose first level of folders names the categories."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from classmark.errors import ClassmarkError, Invalid
from classmark.readers.formats import read_source
from classmark.readers.records import ReadOptions, Record, bad_record
from classmark.readers.repeats import check_repeats
from classmark.readers.source import Budget, OverBudget, Source, open_file
from classmark.readers.subject_files import LISTS_SUBJECTS, SUBJECT_EXTENSIONS, BadSubjectFile, read_subjects

OpenSource = Callable[[IO[bytes], str], Source]


class Member(NamedTuple):
    """A file in a folder or an archive."""

    name: str
    opener: Callable[[], IO[bytes]]
    folders: tuple[str, ...]  # those that it is in, the outermost first


def read_path(path: Path, options: ReadOptions | None = None) -> Iterator[Record]:
    """Yield the records of a file or folder. In a folder, an unreadable file is a record with a problem."""
    options = options or ReadOptions()
    return check_repeats(_read_all(path, partial(Source, options=options, budget=Budget())), options)


def _read_all(path: Path, open_source: OpenSource) -> Iterator[Record]:
    if not path.is_dir():
        yield from _read_file(partial(_open, path), open_source, _name(path))
        return
    members = [
        Member(_name(file), partial(_open, file), tuple(map(_name, file.relative_to(path).parts[:-1])))
        for file in _files(path, ())
    ]
    yield from read_members(members, open_source)


def read_members(members: Sequence[Member], open_source: OpenSource) -> Iterator[Record]:
    """Yield the records of the files in a folder or an archive.

    A text file with an Annif subject file beside it takes its labels from that. In a folder without subject
    files, the label is the name of the top-level folder.
    """
    subjects, subject_files = _find_subjects(members, open_source)
    # Beside subject files, a folder is called "train" or "test", which is no category.
    indexed_folders = {member.folders for member in members if member.name in subjects}

    def open_as_text(file: IO[bytes], name: str) -> Source:
        source = open_source(file, name)
        source.options = dataclasses.replace(source.options, format="text")
        return source

    for member in members:
        if member.name in subjects:
            yield from _read_member(member, open_as_text, subjects[member.name])
        elif member.name in subject_files:
            if problem := subject_files[member.name]:
                yield Record(member.name, problem=problem)
        elif member.folders not in indexed_folders:
            yield from _read_member(member, open_source, member.folders[:1])
        elif member.name.lower().endswith(".key"):
            yield bad_record(member.name, LISTS_SUBJECTS)
        else:
            yield from _read_member(member, open_source, ())


def _find_subjects(
    members: Sequence[Member], open_source: OpenSource
) -> tuple[dict[str, list[str]], dict[str, Invalid | None]]:
    """Read the Annif subject files among `members`, and return two dicts by file name.

    The first has the subjects of each text file that has a subject file. The second has each subject file's
    error, or None if it is valid.
    """
    by_name = {(member.name[:-4], member.name[-4:].lower()): member for member in members}
    subjects: dict[str, list[str]] = {}
    subject_files: dict[str, Invalid | None] = {}
    for (stem, extension), text in by_name.items():
        for beside in SUBJECT_EXTENSIONS if extension == ".txt" else ():
            if member := by_name.get((stem, beside)):
                try:
                    with open_file(member.opener, member.name) as file:
                        found, problem = read_subjects(open_source(file, member.name)), None
                except BadSubjectFile as error:
                    found, problem = [], error
                except Invalid:
                    continue  # a file that cannot be read is reported when its own turn comes
                if found is not None:
                    subjects[text.name] = subjects.get(text.name) or found
                    subject_files[member.name] = problem
    return subjects, subject_files


def _read_member(member: Member, open_source: OpenSource, labels: Sequence[str]) -> Iterator[Record]:
    """Yield the records of one file among many, with `labels` unless it has a label column."""
    record = None
    try:
        for record in _read_file(member.opener, open_source, member.name):
            if labels and record.document and not (record.layout and "labels" in record.layout.roles):
                record.document["labels"] = list(labels)
            yield record
    except OverBudget:
        raise
    except ClassmarkError as error:
        yield Record(member.name, problem=error)
    else:
        if record is None:
            yield bad_record(member.name, "is empty.")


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
