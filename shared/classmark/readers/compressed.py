"""Reads gzip, bzip2, xz and zstd around any other format."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from classmark.readers.formats import read_source
from classmark.readers.records import Record
from classmark.readers.source import Source, damaged


def import_zstd() -> Any:
    """Return the zstd module, which joined the standard library in Python 3.14."""
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@contextmanager
def _open_zstd(source: Source) -> Iterator[Any]:
    zstd = import_zstd()
    # Large dumps are packed with a window of 2 GiB, which is more memory than an upload may take.
    window = {} if source.budget.sandbox else {zstd.DecompressionParameter.window_log_max: 31}
    try:
        with zstd.open(source, options=window) as file:
            yield file
    except zstd.ZstdError as error:
        raise damaged(source.name, error) from error


_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}


@contextmanager
def unpacked(source: Source) -> Iterator[Source]:
    """Open the file inside."""
    opener: Callable[..., Any] = _OPENERS.get(source.head[:1], _open_zstd)
    with opener(source) as file:
        yield source.inner(file, source.name)


def read(source: Source) -> Iterator[Record]:
    """Yield the records of the file inside."""
    with unpacked(source) as inner:
        yield from read_source(inner)
