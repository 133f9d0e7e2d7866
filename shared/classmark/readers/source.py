"""The stream that a reader is given, and the limits on what a file may expand to."""

import codecs
import io
import lzma
import math
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any, Protocol, TypeVar, cast

from classmark.errors import Invalid, TooLarge
from classmark.readers.decoding import MARK_UNDECODABLE, SAMPLE_BYTES, UNDECODABLE, detect_encoding
from classmark.readers.records import Findings, ReadOptions
from classmark.readers.sandbox import Sandbox, Stopped

T = TypeVar("T")
MAX_RECORD = 16 << 20  # higher than the service's limit on a document, which is checked later
MAX_WHOLE_FILE = 64 << 20  # for formats that cannot be read piece by piece
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class OverBudget(TooLarge):
    """An upload expands past its limit. Unlike other errors in an archive's member, it stops all reading."""


@dataclass
class Budget:
    """The bytes that one upload may expand to, over all its layers and members."""

    limit: float = math.inf
    spent: int = 0
    # Set for uploads, to parse formats where a small file can take much time or memory.
    sandbox: Sandbox | None = None

    def spend(self, size: int, name: str) -> None:
        """Count bytes that were unpacked, and raise `OverBudget` past the limit."""
        self.spent += size
        if self.spent > self.limit:
            raise OverBudget(
                "file_too_large",
                f"{name} expands past the limit of {self.limit:,} bytes. Split it, or use the command line.",
            )


class Source(io.RawIOBase):
    """A file being read. `head` holds its first MiB, which can be looked at without consuming it."""

    def __init__(self, file: Readable, name: str, options: ReadOptions, budget: Budget, depth: int = 0):
        self._file, self.name, self.options, self.budget, self.depth = file, name, options, budget, depth
        self.head, self.findings = b"", Findings()
        while len(self.head) <= SAMPLE_BYTES and (more := self._pull(SAMPLE_BYTES + 1 - len(self.head))):
            self.head += more
        self._unread, self._position = memoryview(self.head), 0

    def inner(self, file: Readable, name: str) -> "Source":
        """Return the source of a file that is packed inside this one."""
        if self.depth == 4:
            raise Invalid("nested_too_deep", f"{name} is packed too many times over. Unpack it first.")
        inner = Source(file, name, self.options, self.budget, self.depth + 1)
        if self.findings.format == "compressed":  # an archive's members may all differ
            inner.findings = self.findings
        return inner

    def _pull(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except DAMAGE as error:
            raise damaged(self.name, error) from error
        if self.depth:
            self.budget.spend(len(data), self.name)
        return data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._pull(len(buffer))
        self._unread = self._unread[len(data) :]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

    @property
    def extension(self) -> str:
        return PurePath(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", self.name.lower())).suffix

    @cached_property
    def encoding(self) -> str:
        named = self.options.encoding
        if named is None:
            return detect_encoding(self.head)
        try:
            b"\0\0\0\0".decode(named, MARK_UNDECODABLE)
        except (LookupError, ValueError):
            raise Invalid("unknown_encoding", f"{named} is not an encoding. Try utf-8 or cp1252.") from None
        return "utf-8-sig" if codecs.lookup(named).name == "utf-8" else named

    @cached_property
    def opening(self) -> str:
        """The first lines, as text."""
        return self.head[: 1 << 16].decode(self.encoding, "replace").lstrip("\ufeff")

    def problem(self, text: str, most: int = MAX_RECORD) -> str | None:
        """Return why a line or value is unreadable (longer than `most`, or wrongly encoded), or None."""
        if len(text) > most:
            return f"is over {most >> 20} MiB."
        if UNDECODABLE not in text:
            return None
        if self.options.encoding:
            return f"is not {self.options.encoding}. Mend it, or name another encoding."
        return f"is not {self.encoding} like the start of the file. Name the encoding with --encoding."

    def text(self) -> IO[str]:
        """Return the text, with every kind of line end as a line feed."""
        return io.TextIOWrapper(io.BufferedReader(self, 1 << 16), self.encoding, MARK_UNDECODABLE)

    def lines(self) -> Iterator[str]:
        """Yield the lines. One that is longer than MAX_RECORD comes cut to just past that length."""
        text = self.text()
        while line := text.readline(MAX_RECORD + 1):
            yield line
            while len(line) > MAX_RECORD and not line.endswith("\n"):
                line = text.readline(MAX_RECORD + 1)

    def whole(self, limit: int = MAX_RECORD) -> bytes:
        """Return all the bytes, for a format that cannot be streamed."""
        data = self.head if len(self.head) <= SAMPLE_BYTES else io.BufferedReader(self).read(limit + 1)
        if len(data) > limit:
            raise TooLarge(
                "file_too_large", f"{self.name} is over {limit >> 20} MiB, the limit for its format."
            )
        return data

    def whole_text(self) -> str:
        return self.whole().decode(self.encoding, "replace")

    @contextmanager
    def seekable_file(self) -> Iterator[IO[bytes]]:
        """Give the file itself if it is on disk, and else a temporary copy."""
        file = cast(IO[bytes], self._file)
        is_on_disk = not self.depth and isinstance(file, io.BufferedReader) and file.seekable()
        if is_on_disk and file.tell() == len(self.head):
            file.seek(0)
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self, copy)
            copy.seek(0)
            yield copy

    def run_limited(self, parse: Callable[[bytes, str, Budget], T], data: bytes) -> T:
        """Return `parse(data, name, budget)`. For an upload it runs in the sandbox, with its limits."""
        budget = self.budget
        if not budget.sandbox:
            return parse(data, self.name, budget)
        result: T
        try:
            copy = Budget(budget.limit, budget.spent)
            result, budget.spent = budget.sandbox.call(_with_spending, parse, data, self.name, copy)
        except Stopped:
            raise OverBudget(
                "file_too_large", f"{self.name} takes more time or memory to read than an upload may."
            ) from None
        return result


def _with_spending(
    parse: Callable[[bytes, str, Budget], T], data: bytes, name: str, budget: Budget
) -> tuple[T, int]:
    return parse(data, name, budget), budget.spent


def open_file(opener: Callable[[], IO[bytes]], name: str) -> IO[bytes]:
    """Open a file, or raise an error that says why it cannot be opened."""
    try:
        return opener()
    except OSError as error:
        raise Invalid("unreadable_file", f"{name} cannot be opened: {error.strerror}.") from error


def damaged(name: str, cause: object) -> Invalid:
    """Return the error for a file that is corrupt or cut short."""
    return Invalid("damaged_file", f"{name} is damaged or incomplete ({cause}). Export or copy it again.")
