"""Request bodies: JSON, JSON Lines or an uploaded file, each within the limits."""

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import BinaryIO, TypeVar, cast

from flask import request
from msgspec import Raw

from classmark import intake, limits
from classmark.errors import Invalid, Malformed, TooLarge
from classmark.messages.uploads import FileQuery
from classmark.readers import ReadOptions, read_stream

T = TypeVar("T")
JSON_LINES = "application/x-ndjson"
MULTIPART = "multipart/form-data"


def too_large() -> TooLarge:
    return TooLarge(
        "request_too_large", f"A request holds at most {limits.REQUEST_BYTES >> 20} MiB. Split it."
    )


def parse(kind: type[T]) -> T:
    return intake.decode_json(_read() or b"{}", kind)


def counted(documents: Iterable[T]) -> list[T]:
    within = list(itertools.islice(documents, limits.REQUEST_DOCUMENTS + 1))
    if len(within) > limits.REQUEST_DOCUMENTS:
        raise TooLarge(
            "too_many_documents", f"A request holds at most {limits.REQUEST_DOCUMENTS:,} documents. Split it."
        )
    return within


def from_file(query: FileQuery, *, labelled: bool) -> list[bytes] | None:
    """The documents of a body that is JSON Lines or an upload; None for any other body."""
    if request.mimetype == JSON_LINES:
        return counted(_lines(_read()))
    if request.mimetype != MULTIPART:
        return None
    records = read_stream(*upload(), read_options(query, labelled=labelled), max_bytes=limits.REQUEST_BYTES)
    return counted(
        intake.unreadable(record.problem.detail) if record.problem else intake.encode(record.document)
        for record in records
    )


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
        label_column=query.label_column,
        label_separator=query.label_separator,
        labelled=labelled and query.labelled,
        header=query.header,
        date_order=query.date_order,
        sheet=query.sheet,
        format=query.format,
        encoding=query.encoding,
    )


def _read() -> bytes:
    data = request.get_data(cache=False)
    if len(data) > limits.REQUEST_BYTES:  # a chunked body announces no length
        raise too_large()
    return data


def _lines(data: bytes) -> Iterator[bytes]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if not line.isspace():
            try:
                yield bytes(intake.decode_json(line, Raw))
            except Malformed:
                yield intake.unreadable(f"Line {number} is not valid JSON.")
