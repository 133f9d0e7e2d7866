"""gzip, bzip2 and xz around any other format."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from typing import Any

from classmark.readers.formats import read_source
from classmark.readers.records import Record
from classmark.readers.source import Source

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}


def read(source: Source) -> Iterator[Record]:
    with _OPENERS.get(source.head[:1], gzip.open)(source) as file:
        yield from read_source(source.inner(file, source.name))
