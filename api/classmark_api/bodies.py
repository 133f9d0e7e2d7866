"""Request bodies: JSON, JSON Lines or an uploaded file, each within the limits."""

import codecs
import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeVar, cast
from wsgiref.types import WSGIEnvironment

import msgspec
from flask import request
from msgspec import Raw

from classmark import limits
from classmark.errors import Invalid, Malformed, TooLarge
from classmark.messages import validation
from classmark.messages.documents import Documents
from classmark.messages.jobs import JobRequest
from classmark.messages.uploads import FileQuery
from classmark.readers import ReadOptions, read_stream
from classmark.readers.repeats import check_repeats
from classmark_api.backpressure import LARGE_BODY_BYTES, large_body

T = TypeVar("T")
WithDocuments = TypeVar("WithDocuments", Documents, JobRequest)
JSON_LINES = "application/x-ndjson"
MULTIPART = "multipart/form-data"


class File(NamedTuple):
    documents: list[bytes]
    notes: list[str]


def too_large() -> TooLarge:
    return TooLarge(
        "request_too_large", f"A request holds at most {limits.REQUEST_BYTES >> 20} MiB. Split it."
    )


def turn() -> contextlib.AbstractContextManager[None]:
    """Around all use of a body of documents. Uploads can be compressed, and chunks announce no length."""
    length = request.content_length or limits.REQUEST_BYTES
    return (
        large_body()
        if request.mimetype == MULTIPART or length > LARGE_BODY_BYTES
        else contextlib.nullcontext()
    )


def parse(kind: type[T]) -> T:
    """A body that holds no documents, and so has no need to be large."""
    data = request.stream.read(LARGE_BODY_BYTES + 1)
    if len(data) > LARGE_BODY_BYTES:
        raise TooLarge("request_too_large", f"This request holds at most {LARGE_BODY_BYTES >> 20} MiB.")
    return validation.decode_json(data or b"{}", kind)


def with_documents(kind: type[WithDocuments], data: bytes) -> WithDocuments:
    if len(data) > LARGE_BODY_BYTES:  # millions of tiny documents would fill memory before they were counted
        first = validation.decode_json(data, _first_documents()).documents
        _counted(filter(None, msgspec.structs.astuple(first)))
    body = validation.decode_json(data or b"{}", kind)
    _counted(body.documents)
    return body


@functools.cache
def _first_documents() -> Any:
    """A type that takes one document more than the limit, and skips the rest."""
    slots = [(f"d{number}", Raw, Raw()) for number in range(limits.REQUEST_DOCUMENTS + 1)]
    return msgspec.defstruct("Body", [("documents", msgspec.defstruct("First", slots, array_like=True))])


def _counted(documents: Iterable[T]) -> list[T]:
    within = list(itertools.islice(documents, limits.REQUEST_DOCUMENTS + 1))
    if len(within) > limits.REQUEST_DOCUMENTS:
        raise TooLarge(
            "too_many_documents", f"A request holds at most {limits.REQUEST_DOCUMENTS:,} documents. Split it."
        )
    return within


def from_file(query: FileQuery, *, stored: bool, needs_labels: bool = False) -> File | None:
    """A body that is JSON Lines or an upload; None for any other. `stored` is false for a job."""
    if request.mimetype == JSON_LINES:
        return File(_counted(_lines(read().removeprefix(codecs.BOM_UTF8))), [])
    if request.mimetype != MULTIPART:
        return None
    options = dataclasses.replace(read_options(query, labelled=stored), needs_labels=needs_labels)
    records = read_stream(*upload(), options, max_bytes=limits.REQUEST_BYTES)
    if stored and not query.labelled:  # rows that share an id must not replace each other, labels or none
        records = check_repeats(records, ReadOptions())
    rows = _counted(records)
    documents = [
        validation.unreadable(record.problem.detail) if record.problem else validation.encode(record.document)
        for record in rows
    ]
    return File(documents, list(dict.fromkeys(note for record in rows for note in record.notes)))


def upload() -> tuple[BinaryIO, str]:
    """The uploaded file and its name."""
    if stray := [name for name in request.form if name != "file"]:
        raise Invalid(
            "invalid_request", f"The form field `{stray[0]}` is not read. Options go in the query string."
        )
    files = request.files.getlist("file")
    if len(files) != 1 or len(request.files) != 1:
        raise Invalid("invalid_request", "Send one file, in the multipart field `file`.")
    return cast(BinaryIO, files[0].stream), files[0].filename or "the upload"


def read_options(query: FileQuery, *, labelled: bool) -> ReadOptions:
    return ReadOptions(
        text_columns=tuple(query.text_column),
        label_columns=tuple(filter(None, query.label_column)),
        label_separator=query.label_separator,
        labelled=labelled and query.labelled,
        header=query.header,
        date_order=query.date_order,
        sheet=query.sheet,
        format=query.format,
        encoding=query.encoding,
    )


def read() -> bytes:
    if announced := request.content_length:
        return read_announced(request.environ, announced)
    data = request.get_data(cache=False)
    if len(data) > limits.REQUEST_BYTES:  # a chunked body announces no length
        raise too_large()
    return data


def read_announced(environ: WSGIEnvironment, length: int) -> bytes:
    """In one piece, which Werkzeug would copy over in small ones. It would also pass a body cut short."""
    data: bytes = environ["wsgi.input"].read(length)
    if len(data) < length:
        raise Malformed("bad_request", f"The body ended after {len(data):,} of its {length:,} bytes.")
    return data


def _lines(data: bytes) -> Iterator[bytes]:
    number, counted_to = 1, 0
    for line in re.finditer(rb"\S[^\n]*", data):
        number, counted_to = number + data.count(b"\n", counted_to, line.start()), line.end()
        try:
            yield bytes(validation.decode_json(line[0], Raw))
        except Malformed:
            yield validation.unreadable(f"Line {number} is not valid JSON.")
