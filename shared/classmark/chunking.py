"""Splits documents from lists, iterators and files into chunks that each fit in one request."""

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
class Chunk:
    """The records of one request, and their documents as JSON.

    A record that could not be read is sent as a document with only an id, so that it keeps its position and
    gets an error from the service.
    """

    records: list[Record] = field(default_factory=list)
    documents: list[Raw] = field(default_factory=list)
    size: int = 0  # roughly the bytes held: for each record, the larger of its JSON and its table row


def as_records(documents: Documents, *, labelled: bool) -> Iterator[Record]:
    """Yield records for texts, dicts and paths, or for one of them."""
    items = [documents] if isinstance(documents, str | dict | os.PathLike) else documents
    for number, item in enumerate(items, 1):
        if isinstance(item, Record):
            yield item
        elif isinstance(item, os.PathLike):
            yield from _with_warnings(Path(item), ReadOptions(labelled=labelled))
        else:
            yield Record(f"document {number}", {"text": item} if isinstance(item, str) else item)


def _with_warnings(path: Path, options: ReadOptions) -> Iterator[Record]:
    """Read a path, and raise each of the readers' notes once as a warning."""
    warned: set[str] = set()
    for record in read_path(path, options):
        for note in set(record.notes) - warned:
            warned.add(note)
            warnings.warn(f"{record.place}: {note}", stacklevel=1)
        yield record


def split_into_chunks(
    records: Iterable[Record], max_documents: int, max_bytes: int, max_urls: int
) -> Iterator[Chunk]:
    """Yield chunks of records. A chunk ends with the record that reaches one of the limits."""
    chunk, urls = Chunk(), 0
    for record in records:
        encoded = validation.encode(record.document)
        if len(encoded) > limits.DOCUMENT_BYTES:
            record.problem = validation.too_large(len(encoded))
        if record.problem:
            encoded = validation.encode({"id": _own_id(record) or record.place[-200:]})
        chunk.records.append(record)
        chunk.documents.append(Raw(encoded))
        chunk.size += max(len(encoded), _row_size(record))
        urls += _needs_fetch(record.document)
        if len(chunk.records) == max_documents or chunk.size >= max_bytes or urls == max_urls:
            yield chunk
            chunk, urls = Chunk(), 0
    if chunk.records:
        yield chunk


def _needs_fetch(document: object) -> bool:
    return (
        isinstance(document, dict)
        and bool(document.get("url"))
        and not any(map(document.get, ("text", "html", "title")))
    )


def _row_size(record: Record) -> int:
    """Return the number of characters in a record's table row, including the columns that are not sent."""
    return sum(len(cell) if isinstance(cell, str) else len(str(cell)) for cell in (record.row or {}).values())


def _own_id(record: Record) -> str:
    """Return the id that the file gave a record, even if the record has a problem."""
    if record.row and record.layout and "id" in record.layout.roles:
        return cell_text(record.row.get(record.layout.roles["id"][0]))
    return cell_text(record.document.get("id")) if isinstance(record.document, dict) else ""
