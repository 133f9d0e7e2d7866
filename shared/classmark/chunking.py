"""Documents of any origin, cut into the parts that one request holds."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Raw

from classmark import limits
from classmark.messages import validation
from classmark.readers import ReadOptions, Record, read_path
from classmark.readers.columns.names import cell_text

Documents = Iterable[Any] | Path


@dataclass
class Part:
    """A record with a problem goes as an empty document, so that it keeps its place and gets an error."""

    records: list[Record] = field(default_factory=list)
    documents: list[Raw] = field(default_factory=list)


def as_records(documents: Documents, *, labelled: bool) -> Iterator[Record]:
    items = [documents] if isinstance(documents, str | dict | os.PathLike) else documents
    for number, item in enumerate(items, 1):
        if isinstance(item, Record):
            yield item
        elif isinstance(item, os.PathLike):
            yield from _with_warnings(Path(item), ReadOptions(labelled=labelled))
        else:
            yield Record(f"document {number}", {"text": item} if isinstance(item, str) else item)


def _with_warnings(path: Path, options: ReadOptions) -> Iterator[Record]:
    told: set[str] = set()
    for record in read_path(path, options):
        for note in set(record.notes) - told:
            told.add(note)
            warnings.warn(f"{record.place}: {note}", stacklevel=1)
        yield record


def split(records: Iterable[Record], most: int, most_bytes: int, most_urls: int) -> Iterator[Part]:
    """A part ends with the record that reaches one of the limits."""
    part, size, urls = Part(), 0, 0
    for record in records:
        encoded = validation.encode(record.document)
        if len(encoded) > limits.DOCUMENT_BYTES:
            record.problem = validation.too_large(len(encoded))
        if record.problem:
            encoded = validation.encode({"id": _own_id(record) or record.place[-200:]})
        part.records.append(record)
        part.documents.append(Raw(encoded))
        size += max(len(encoded), _row_size(record))
        urls += _needs_fetch(record.document)
        if len(part.records) == most or size >= most_bytes or urls == most_urls:
            yield part
            part, size, urls = Part(), 0, 0
    if part.records:
        yield part


def _needs_fetch(document: object) -> bool:
    return (
        isinstance(document, dict)
        and bool(document.get("url"))
        and not any(map(document.get, ("text", "html", "title")))
    )


def _row_size(record: Record) -> int:
    """A row's other columns are held in memory too."""
    return sum(len(cell) if isinstance(cell, str) else len(str(cell)) for cell in (record.row or {}).values())


def _own_id(record: Record) -> str:
    if record.row and record.layout and "id" in record.layout.roles:
        return cell_text(record.row.get(record.layout.roles["id"][0]))
    return cell_text(record.document.get("id")) if isinstance(record.document, dict) else ""
