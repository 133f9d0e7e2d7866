"""Reads a zip or tar file as the folder that it holds."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import IO, cast

from classmark.errors import Unsupported
from classmark.readers.folder import Member, is_hidden, read_members
from classmark.readers.records import Record
from classmark.readers.source import DAMAGE, Source, damaged

Members = Mapping[str, Callable[[], IO[bytes]]]


def read(source: Source) -> Iterator[Record]:
    """Yield the records of every member, in the order of their names."""
    with source.seekable_file() as file:
        try:
            if source.head.startswith(b"PK"):
                with zipfile.ZipFile(file) as zipped:
                    if any(member.flag_bits & 1 for member in zipped.infolist()):
                        raise Unsupported("encrypted_file", f"{source.name} has a password. Unpack it first.")
                    names = [name for name in zipped.namelist() if not name.endswith("/")]
                    yield from _records(source, {name: partial(zipped.open, name) for name in names})
            else:
                with tarfile.open(fileobj=file, mode="r:") as tar:
                    files = {
                        member.name: partial(tar.extractfile, member) for member in tar if member.isfile()
                    }
                    yield from _records(source, cast(Members, files))
        except (NotImplementedError, *DAMAGE) as error:
            raise damaged(source.name, error) from error


def _records(source: Source, members: Members) -> Iterator[Record]:
    paths = {name: PurePosixPath(name).parts for name in sorted(members)}
    paths = {name: parts for name, parts in paths.items() if not any(map(is_hidden, parts))}
    # If one top folder holds everything, it is the folder that was packed, and not a category.
    wrapped = len({parts[:1] for parts in paths.values()}) == 1
    files = [
        Member(f"{source.name}/{name}", members[name], parts[wrapped:-1]) for name, parts in paths.items()
    ]
    return read_members(files, source.inner)
