"""Validates submitted documents: turns a JSON value into a clean document, or says why it cannot."""

import codecs
import contextlib
import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from classmark import limits
from classmark.errors import Invalid, Malformed
from classmark.messages.explanations import explain
from classmark.schemes import label_problem

T = TypeVar("T")
ABSENT = Raw()
NEAR_MISSES = {"label": "labels", "category": "labels", "body": "text"}
_QUOTABLE_BYTES = 1 << 20
_REPLACEMENT = rb"\ufffd"
_UNREADABLE = b"!"  # starts the placeholder that `unreadable` makes; no JSON value starts with it

# The escape of NUL, or of a surrogate with its partner if it has one. The pattern starts with a literal,
# which makes searching much faster.
_ESCAPE = re.compile(rb"\\u(?i:0000|d[89ab][0-9a-f]{2}(\\ud[c-f][0-9a-f]{2})?|d[c-f][0-9a-f]{2})")


def decode_json(data: bytes, kind: type[T]) -> T:
    """Decode a request body, with lone surrogates and NUL replaced."""
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        try:
            if not _has_nul(data):
                return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError:
            pass  # msgspec refuses a whole body over one lone surrogate
        return msgspec.json.decode(replace_invalid_escapes(data), type=kind)
    except msgspec.ValidationError as error:
        raise explain(error, kind, _quotable(data)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None
    except RecursionError:
        raise Malformed("malformed_json", "The JSON body is nested too deeply.") from None


def _quotable(data: bytes | Raw) -> Any:
    """Decode refused JSON so that its error can quote it. Return UNSET if it is too large or malformed."""
    if len(data) <= _QUOTABLE_BYTES:
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return msgspec.json.decode(replace_invalid_escapes(bytes(data)))
    return msgspec.UNSET


def _has_nul(data: bytes) -> bool:
    return data.rfind(rb"\u0000") >= 0  # in prose, three times as quick as searching forwards


def replace_invalid_escapes(data: bytes) -> bytes:
    """Replace the JSON escapes of NUL and of lone surrogates by that of U+FFFD."""

    def repaired(match: re.Match[bytes]) -> bytes:
        first = match.start()
        while data.endswith(b"\\", 0, first):
            first -= 1
        if (match.start() - first) % 2:  # an escaped backslash, then letters
            return match[0][:6] + (_REPLACEMENT if match[1] else b"")
        return match[0] if match[1] else _REPLACEMENT

    return _ESCAPE.sub(repaired, data)


class Submitted(msgspec.Struct, gc=False):
    """A document as it was sent. `label`, `category` and `body` are common mistakes, read to report them."""

    id: str | int | float | None = None
    text: str | None = None
    html: str | None = None
    title: str | None = None
    url: str | None = None
    labels: Raw = ABSENT  # decoded only when documents are added; a job ignores it
    date: str | None = None
    metadata: Raw = ABSENT
    label: Raw = ABSENT
    category: Raw = ABSENT
    body: Raw = ABSENT
    labelled_by: Any = None


class ValidDocument(msgspec.Struct, gc=False):
    """A valid document. Absent parts are empty, and at most one of `text` and `html` is set."""

    id: str
    text: str = ""
    html: bytes = b""  # in UTF-8, as it is hashed, stored and parsed
    title: str = ""
    url: str = ""
    date: float | None = None
    metadata: bytes | None = None
    labels: Raw = ABSENT
    id_is_hash: bool = False  # it came without an id, and was given its `content_hash`
    labelled_by: Any = None  # who gave the labels, as in an exported file; only `llm` has an effect

    @property
    def has_content(self) -> bool:
        return bool(self.text or self.html or self.title or self.url)

    @property
    def needs_fetch(self) -> bool:
        """Whether the document has only a URL."""
        return bool(self.url) and not (self.text or self.html or self.title)

    def content_hash(self) -> str:
        """Hash the content, title and URL. The hash is stored as the default id, so it must never change."""
        content = b"\0".join((self.title.encode(), self.url.encode(), self.html, self.text.encode()))
        return hashlib.sha256(content).hexdigest()[:32]


_submitted = msgspec.json.Decoder(Submitted)
_labels = msgspec.json.Decoder(list[str | int | float] | str | int | float | None)


def parse(raw: bytes | Raw) -> ValidDocument:
    """Validate one JSON document, or raise `Invalid`. A missing id is derived from the content."""
    if len(raw) > limits.DOCUMENT_BYTES:
        raise too_large(len(raw))
    try:
        given = _submitted.decode(raw)
        if given.metadata:
            msgspec.json.decode(given.metadata)  # it is copied into results unparsed, so check it here
    except msgspec.ValidationError as error:
        raise explain(error, Submitted, _quotable(raw), "invalid_document", whole="A document") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if bytes(raw).startswith(_UNREADABLE):
            raise Invalid("invalid_document", msgspec.json.decode(bytes(raw)[1:])) from None
        raise Invalid("invalid_document", f"The document is not valid JSON: {error}.") from None
    if given.label or given.category or given.body:
        miss = next(name for name in NEAR_MISSES if getattr(given, name))
        raise Invalid("invalid_document", f"A document has no `{miss}`. Did you mean `{NEAR_MISSES[miss]}`?")
    text = _present(given.text)
    document = ValidDocument(
        _name(given.id),
        text,
        b"" if text else _present(given.html).encode(),
        _present(given.title),
        (given.url or "").strip(),
        _timestamp(given.date) if given.date else None,
        bytes(given.metadata) if given.metadata else None,
        given.labels,
        labelled_by=given.labelled_by,
    )
    if not document.id:
        if document.has_content:
            document.id, document.id_is_hash = document.content_hash(), True
    elif len(document.id.encode()) > limits.ID_BYTES:
        raise Invalid("invalid_document", f"An `id` holds at most {limits.ID_BYTES:,} bytes.")
    return document


def encode(document: object) -> bytes:
    """Encode a document as JSON, with lone surrogates and NUL replaced."""
    try:
        encoded = msgspec.json.encode(document)
    except UnicodeEncodeError:  # a lone surrogate, which only the standard library will write
        return replace_invalid_escapes(json.dumps(document, default=msgspec.to_builtins).encode())
    return replace_invalid_escapes(encoded) if _has_nul(encoded) else encoded


def unreadable(reason: str) -> bytes:
    """Return a placeholder for an input line that is not a document, so that the line keeps its position.

    `parse` raises `Invalid` for the placeholder, with `reason` as the message.
    """
    return _UNREADABLE + msgspec.json.encode(reason)


def recover_id_and_metadata(raw: bytes) -> ValidDocument:
    """Recover the id and metadata of an invalid document, so that its error can be matched to it."""
    document = ValidDocument(hashlib.sha256(raw).hexdigest()[:32])
    try:
        fields: Any = msgspec.json.decode(raw, type=dict[str, Any])
        if isinstance(fields.get("id"), str | int | float):
            document.id = _name(fields["id"])[: limits.ID_BYTES]
        if "metadata" in fields and len(raw) <= limits.DOCUMENT_BYTES:
            document.metadata = msgspec.json.encode(fields["metadata"])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    return document


def labels_of(document: ValidDocument) -> list[str] | None:
    """Validate and return a document's labels. None means that it gives none, while `[]` removes them."""
    try:
        given = _labels.decode(document.labels) if document.labels else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Invalid("invalid_document", '`labels` must be a list of names, such as ["sport"].') from None
    if given is None:
        return None
    labels = [normalize_label(_name(label)) for label in (given if isinstance(given, list) else [given])]
    if problem := next(filter(None, map(label_problem, labels)), None):
        raise Invalid("invalid_document", problem)
    return [label for label in labels if label]


def normalize_label(label: str) -> str:
    """Trim a label, and collapse its runs of white space."""
    return " ".join(label.split())


def too_large(size: int) -> Invalid:
    """Build the error for a document of too many bytes."""
    return Invalid(
        "document_too_large", f"The document has {size:,} bytes; the limit is {limits.DOCUMENT_BYTES:,}."
    )


def empty() -> Invalid:
    """Build the error for a document without content."""
    return Invalid("empty_document", "The document has no `text`, `html`, `title` or `url`.")


def _present(text: str | None) -> str:
    return text if text and not text.isspace() else ""


def _name(value: str | float | None) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # spreadsheets and data frames write 7 as 7.0
    return "" if value is None else str(value)


def _timestamp(date: str) -> float:
    try:
        parsed = datetime.fromisoformat(date)
        return parsed.replace(microsecond=0, tzinfo=parsed.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise Invalid(
            "invalid_document", f"`date` is ISO 8601, such as 2027-01-02, not {date[:40]!r}."
        ) from None
