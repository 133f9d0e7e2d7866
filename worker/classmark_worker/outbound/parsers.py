"""What a confined process does with a fetched PDF or feed. Each gives JSON."""

from classmark.errors import ClassmarkError, TooLarge
from classmark.messages import validation
from classmark.readers import feed_entries
from classmark.readers.source import Budget

EXPANDED_BYTES = 32 << 20


def pdf(body: bytes) -> bytes:
    from classmark.readers.pdf import text_of

    return _encoded(text_of(body, "The PDF", Budget(EXPANDED_BYTES))[0], "PDF")


def feed(body: bytes, url: str, content_type: str) -> bytes:
    try:
        return _encoded(feed_entries(body, url, content_type), "feed")
    except ClassmarkError as error:
        raise ClassmarkError(error.code, error.detail.replace(url, "The answer")) from None


def _encoded(parsed: object, kind: str) -> bytes:
    if len(encoded := validation.encode(parsed)) > EXPANDED_BYTES:
        raise TooLarge("file_too_large", f"The {kind} expands past {EXPANDED_BYTES:,} bytes.")
    return encoded
