"""Reads a request's body, as JSON, JSON Lines or an uploaded file, within the limits on its size."""

import codecs
import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple, TypeVar, cast
from wsgiref.types import WSGIEnvironment

import msgspec
from flask import request
from msgspec import Raw

from classmark import limits
from classmark.errors import Invalid, Malformed, TooLarge
from classmark.messages import validation
from classmark.messages.documents import Documents, Refusal
from classmark.messages.jobs import JobRequest
from classmark.messages.projects import Settings
from classmark.messages.uploads import FileQuery
from classmark.readers import ReadOptions
from classmark.readers.previews import read_upload
from classmark.readers.records import with_place
from classmark.readers.repeats import check_repeats
from classmark.server.services import services
from classmark.server.store import projects
from classmark_api.backpressure import LARGE_BODY_BYTES, large_body_slot

T = TypeVar("T")
WithDocuments = TypeVar("WithDocuments", Documents, JobRequest)
JSON_LINES = "application/x-ndjson"
MULTIPART = "multipart/form-data"


class FileBody(NamedTuple):
    """The documents in a request's body, each encoded as JSON.

    An uploaded file also has its `name`, each document's place in it (such as its row), and the file readers'
    `notes` for the user.
    """

    documents: Sequence[bytes | Raw]
    name: str = ""
    places: Sequence[str] = ()
    notes: Sequence[str] = ()

    def with_place(self, refusal: Refusal) -> Refusal:
        """Return a refusal whose message says where in the file its document is."""
        if not self.places:
            return refusal
        return msgspec.structs.replace(
            refusal, message=with_place(self.places[refusal.index], refusal.message)
        )


def too_large() -> TooLarge:
    """Return the error for a body over the limit."""
    return TooLarge(
        "request_too_large", f"A request holds at most {limits.REQUEST_BYTES >> 20} MiB. Split it."
    )


def slot_if_large() -> contextlib.AbstractContextManager[None]:
    """Hold one of the few slots for large bodies, if this one may be large.

    An upload may be compressed and a chunked body announces no length, so both count as large.
    """
    length = request.content_length or limits.REQUEST_BYTES
    return (
        large_body_slot()
        if request.mimetype == MULTIPART or length > LARGE_BODY_BYTES
        else contextlib.nullcontext()
    )


def parse_json(kind: type[T]) -> T:
    """Decode a JSON body that holds no documents. Raise TooLarge if it is over `LARGE_BODY_BYTES`."""
    data = request.stream.read(LARGE_BODY_BYTES + 1)
    if len(data) > LARGE_BODY_BYTES:
        raise TooLarge("request_too_large", f"This request holds at most {LARGE_BODY_BYTES >> 20} MiB.")
    return validation.decode_json(data or b"{}", kind)


def parse_documents(kind: type[WithDocuments], data: bytes) -> WithDocuments:
    """Decode a JSON body with documents, and refuse one with too many."""
    if len(data) <= LARGE_BODY_BYTES:
        body = validation.decode_json(data or b"{}", kind)
        _within_limit(body.documents)
        return body
    # Millions of tiny documents would fill memory before they were counted.
    fields = msgspec.structs.asdict(validation.decode_json(data, _with_first_documents(kind)))
    fields["documents"] = _within_limit(filter(None, msgspec.structs.astuple(fields["documents"])))
    return kind(**fields)


@functools.cache
def _with_first_documents(kind: Any) -> Any:
    """Return a type like `kind` that decodes one document more than the limit, and skips the rest."""
    slots = [(f"d{number}", Raw, Raw()) for number in range(limits.REQUEST_DOCUMENTS + 1)]
    first = msgspec.defstruct("First", slots, array_like=True)
    return msgspec.defstruct("Body", [("documents", first)], bases=(kind,))


def _within_limit(documents: Iterable[T]) -> list[T]:
    """Return the documents as a list, or raise as soon as they are more than a request may hold."""
    within = list(itertools.islice(documents, limits.REQUEST_DOCUMENTS + 1))
    if len(within) > limits.REQUEST_DOCUMENTS:
        raise TooLarge(
            "too_many_documents", f"A request holds at most {limits.REQUEST_DOCUMENTS:,} documents. Split it."
        )
    return within


def read_file_body(query: FileQuery, name: str, *, stored: bool) -> FileBody | None:
    """Read the documents of a JSON Lines body or an upload. Return None for any other content type.

    `name` is the project's. `stored` is true if the documents are being added to it, and false if they are a
    job's, in which case an upload needs no labels.
    """
    if request.mimetype == JSON_LINES:
        return FileBody(_within_limit(_json_lines(read().removeprefix(codecs.BOM_UTF8))))
    if request.mimetype != MULTIPART:
        return None
    project = projects.find(services().database, name)
    options = read_options(query, project.settings, labelled=stored)
    options = dataclasses.replace(options, needs_labels=stored and project.capabilities.uses_labels)
    file, file_name = uploaded_file()
    records = read_upload(file, file_name, options)
    if stored and not query.labelled:  # rows that share an id must not replace each other, labels or none
        records = check_repeats(records, ReadOptions())
    documents, places, notes = [], [], dict[str, None]()
    for record in records:
        problem = record.problem
        documents.append(
            validation.unreadable(problem.detail) if problem else validation.encode(record.document)
        )
        places.append(record.place)
        notes |= dict.fromkeys(record.notes)
    return FileBody(documents, file_name, places, list(notes))


def uploaded_file() -> tuple[BinaryIO, str]:
    """Return the uploaded file and its name."""
    if stray := [name for name in request.form if name != "file"]:
        raise Invalid(
            "invalid_request", f"The form field `{stray[0]}` is not read. Options go in the query string."
        )
    files = request.files.getlist("file")
    if len(files) != 1 or len(request.files) != 1:
        raise Invalid("invalid_request", "Send one file, in the multipart field `file`.")
    return cast(BinaryIO, files[0].stream), files[0].filename or "the upload"


def read_options(query: FileQuery, settings: Settings, *, labelled: bool) -> ReadOptions:
    """Return the readers' options from the query string. Feature columns default to the project's."""
    return ReadOptions(
        text_columns=tuple(query.text_column),
        label_columns=tuple(filter(None, query.label_column)),
        feature_columns=tuple(filter(None, query.feature_column or settings.metadata_keys)),
        needs_features=bool(query.feature_column),
        label_separator=query.label_separator,
        labelled=labelled and query.labelled,
        header=query.header,
        header_row=query.header_row,
        delimiter=query.delimiter,
        id_column=query.id_column,
        date_order=query.date_order,
        sheet=query.sheet,
        format=query.format,
        encoding=query.encoding,
    )


def read() -> bytes:
    """Return the whole body."""
    if announced := request.content_length:
        return read_announced(request.environ, announced)
    data = request.get_data(cache=False)
    if len(data) > limits.REQUEST_BYTES:  # a chunked body announces no length
        raise too_large()
    return data


def read_announced(environ: WSGIEnvironment, length: int) -> bytes:
    """Read a body of `length` bytes from the WSGI input. Raise Malformed if it ends early.

    Werkzeug's reader would copy the body, and accept one that was cut short.
    """
    data: bytes = environ["wsgi.input"].read(length)
    if len(data) < length:
        raise Malformed("bad_request", f"The body ended after {len(data):,} of its {length:,} bytes.")
    return data


def _json_lines(data: bytes) -> Iterator[bytes]:
    """Yield each line's JSON. A bad line keeps its place, as a document that will get an error."""
    number, counted_to = 1, 0
    for line in re.finditer(rb"\S[^\n]*", data):
        number, counted_to = number + data.count(b"\n", counted_to, line.start()), line.end()
        try:
            yield bytes(validation.decode_json(line[0], Raw))
        except Malformed:
            yield validation.unreadable(f"Line {number} is not valid JSON.")
